#include "wall/broker/caller.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"

namespace blastwall::wall {
namespace {

constexpr int kMostLinks = 40;
constexpr std::size_t kMostThreads = 32;
constexpr int kRestartsCall = 512;  // The kernel's ERESTARTSYS.

std::nullopt_t failing(int error) {
  errno = error;
  return std::nullopt;
}

Fd copy_of(const Fd& file) { return Fd{fcntl(file.get(), F_DUPFD_CLOEXEC, 0)}; }

bool is_same_place(const Fd& one, const Fd& other) {
  const auto first = status_at(one, "");
  const auto second = status_at(other, "");
  return first && second && first->stx_mnt_id == second->stx_mnt_id && first->stx_ino == second->stx_ino;
}

std::optional<std::string> link_text(const Fd& folder, const char* name) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = readlinkat(folder.get(), name, text.data(), text.size());
  if (size < 0) return std::nullopt;
  return std::string{text.data(), static_cast<std::size_t>(size)};
}

std::string_view value_of(std::string_view status, std::string_view label) {
  const std::size_t start = status.find(label);
  if (start == kNowhere) return {};
  status.remove_prefix(start + label.size());
  return trim(status.substr(0, status.find('\n')));
}

std::uint64_t number_in(std::string_view text, int base) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

/// The folders, and the last name with the slashes after it.
std::pair<std::string_view, std::string_view> cut_last(std::string_view path) {
  const std::size_t last = path.find_last_not_of('/');
  if (last == kNowhere) return {path, "."};
  const std::size_t start = path.rfind('/', last) + 1;
  return {path.substr(0, start), path.substr(start)};
}

std::string without_slashes(std::string_view name) { return std::string{name.substr(0, name.find('/'))}; }

/// The child of this process from which another descends, or 0. For a program, that is its init.
std::uint64_t child_above(std::uint64_t process) {
  for (std::uint64_t parent = 0; process > 1; process = parent) {
    parent = fact_of_process(process, kParentField);
    if (std::cmp_equal(parent, getpid())) return process;
  }
  return 0;
}

}  // namespace

std::uint64_t fact_of_process(std::uint64_t process, int field) {
  std::array<char, 1024> buffer;
  return stat_field(read_at(Fd{}, concat("/proc/", std::to_string(process), "/stat").c_str(), buffer), field);
}

bool is_in_sandbox_of(const TrappedCall& call, std::uint64_t process) {
  const std::uint64_t init = child_above(process);
  return init != 0 && init != process && init == child_above(call.thread());
}

std::optional<struct statx> status_at(const Fd& folder, const char* name) {
  struct statx status{};
  if (statx(folder.get(), name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
            STATX_TYPE | STATX_MODE | STATX_NLINK | STATX_INO | STATX_BTIME | STATX_MNT_ID, &status) != 0)
    return std::nullopt;
  return status;
}

template <class Attempt>
auto Callers::with_thread(const Attempt& attempt) {
  if (const auto known = threads_.find(call_->thread()); known != threads_.end()) {
    if (auto result = attempt(known->second)) return result;
    threads_.erase(known);
  }
  if (threads_.size() == kMostThreads) threads_.clear();
  Thread& thread = threads_[call_->thread()];
  thread.folder = Fd{open(ShortText{}.add("/proc/").add(call_->thread()).c_str(), O_PATH | O_CLOEXEC)};
  return attempt(thread);
}

std::string_view Callers::status() {
  const ssize_t size = with_thread([&](Thread& thread) {
    if (!thread.status) thread.status = Fd{openat(thread.folder.get(), "status", O_RDONLY | O_CLOEXEC)};
    return std::max<ssize_t>(pread(thread.status.get(), status_.data(), status_.size(), 0), 0);
  });
  return {status_.data(), static_cast<std::size_t>(size)};
}

mode_t Callers::umask() {
  const std::string_view mask = value_of(status(), "\nUmask:");
  return mask.empty() ? S_IRWXG | S_IRWXO : static_cast<mode_t>(number_in(mask, 8));
}

int Callers::interruption() {
  const std::string_view text = status();
  const auto signals = [&](std::string_view label) { return number_in(value_of(text, label), 16); };
  const std::uint64_t unblocked = ~signals("\nSigBlk:");
  if ((signals("\nSigPnd:") & unblocked) != 0) return kRestartsCall;
  if ((signals("\nShdPnd:") & unblocked) == 0) return 0;
  // If another thread takes the signal, the kernel would hand its own code to the program.
  return value_of(text, "\nThreads:") == "1" ? kRestartsCall : EINTR;
}

/// No program can change its root.
const Fd& Callers::root() {
  if (root_) return root_;
  root_ =
      with_thread([](Thread& thread) { return Fd{openat(thread.folder.get(), "root", O_PATH | O_CLOEXEC)}; });
  own_descriptors_ = Fd{open("/proc/thread-self/fd", O_PATH | O_CLOEXEC)};
  root_path_ = link_text(own_descriptors_, std::to_string(root_.get()).c_str()).value_or("");
  if (root_path_ == "/") root_path_.clear();
  if (!call_->is_waiting()) root_.reset();
  return root_;
}

Fd Callers::descriptor(int number) {
  constexpr unsigned kOfThread = O_EXCL;  // PIDFD_THREAD, since Linux 6.9.
  Fd file = with_thread([&](Thread& thread) {
    if (number == AT_FDCWD) return Fd{openat(thread.folder.get(), "cwd", O_PATH | O_CLOEXEC)};
    if (!thread.process) thread.process = Fd{syscall(SYS_pidfd_open, call_->thread(), kOfThread)};
    if (Fd borrowed{syscall(SYS_pidfd_getfd, thread.process.get(), number, 0)}) return borrowed;
    return Fd{openat(thread.folder.get(), ShortText{}.add("fd/").add(number).c_str(), O_PATH | O_CLOEXEC)};
  });
  if (!file && errno == ENOENT) errno = EBADF;
  return file;
}

/// Not open for an absolute path.
Fd Callers::start_of(int folder, std::string_view path) {
  return path.starts_with('/') ? Fd{} : descriptor(folder);
}

Fd Callers::find_folder(Fd start, std::string_view path, int& links_left) {
  if (path.empty()) return start;
  const bool is_absolute = path.starts_with('/');
  if (path.find("..") == kNowhere) {
    const std::string beneath = concat(is_absolute ? "." : "", path);
    Fd folder =
        open_without_links((is_absolute ? root() : start).get(), beneath.c_str(), O_PATH | O_DIRECTORY);
    if (folder || errno != ELOOP) return folder;
  }
  Fd folder = is_absolute ? copy_of(root()) : std::move(start);
  for (const std::string_view name : split(path, '/')) {
    std::optional<Place> next = find(std::move(folder), name, true, links_left);
    if (next && !next->is(S_IFDIR)) errno = next->status ? ENOTDIR : ENOENT;
    if (!next || !next->is(S_IFDIR)) return {};
    folder = std::move(next->file);
  }
  return folder;
}

std::optional<Place> Callers::find(Fd start, std::string_view path, bool follows, int& links_left) {
  const auto [folders, last] = cut_last(path);
  Place place{find_folder(std::move(start), folders, links_left), without_slashes(last)};
  if (!place.folder) return std::nullopt;
  if (place.name == ".." && is_same_place(place.folder, root())) place.name = ".";
  const bool wants_folder = last.ends_with('/');
  place.file = Fd{openat(place.folder.get(), place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  if (place.file) place.status = status_at(place.file, "");
  if (!place.status && errno != ENOENT) return std::nullopt;
  std::optional<Place> found = std::move(place);
  if (found->is(S_IFLNK) && (follows || wants_folder)) {
    if (--links_left < 0) return failing(ELOOP);
    struct statfs system{};
    if (fstatfs(found->file.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
      found = follow_in_proc(std::move(*found), links_left);
    } else {
      const auto target = link_text(found->file, "");
      found = target ? find(std::move(found->folder), *target, true, links_left) : std::nullopt;
    }
  }
  if (found && wants_folder && !found->is(S_IFDIR)) return failing(found->status ? ENOTDIR : ENOENT);
  return found;
}

std::optional<Place> Callers::follow_in_proc(Place link, int& links_left) {
  const std::string_view facts = status();
  const auto id = [&](std::string_view label) {
    const std::string_view ids = value_of(facts, label);
    return std::string{ids.substr(ids.rfind('\t') + 1)};
  };
  const std::string process = id("\nNStgid:");
  if (link.name == "self") return find(std::move(link.folder), process, true, links_left);
  if (link.name == "thread-self")
    return find(std::move(link.folder), concat(process, "/task/", id("\nNSpid:")), true, links_left);
  const std::string path = path_of(link.folder).value_or("");
  if (path == "/proc") {
    const auto target = link_text(link.file, "");
    return target ? find(std::move(link.folder), *target, true, links_left) : std::nullopt;
  }
  // The host's /proc also has the user's other processes, whose files are closed to a program.
  if (!has_namespaces_ && !is_within(path, "/proc/" + process) &&
      !(path.starts_with("/proc/") && is_in_sandbox_of(*call_, number_after(path, "/proc/"))))
    return failing(EACCES);
  Place place{.file = Fd{openat(link.folder.get(), link.name.c_str(), O_PATH | O_CLOEXEC)}};
  if (place.file) place.status = status_at(place.file, "");
  return place.status ? std::optional{std::move(place)} : std::nullopt;
}

std::optional<Place> Callers::find_name(int folder, std::string_view path) {
  const auto [folders, last] = cut_last(path);
  const std::string name = without_slashes(last);
  if (path.empty() || name == "." || name == "..") return failing(EINVAL);
  int links_left = kMostLinks;
  Place place{find_folder(start_of(folder, path), folders, links_left), std::string{last}};
  if (!place.folder) return std::nullopt;
  place.status = status_at(place.folder, name.c_str());
  return place.status || errno == ENOENT ? std::optional{std::move(place)} : std::nullopt;
}

std::optional<Place> Callers::find_file(int folder, std::string_view path, bool follows) {
  Fd start = start_of(folder, path);
  if (!start && !path.starts_with('/')) return std::nullopt;
  int links_left = kMostLinks;
  if (!path.empty()) return find(std::move(start), path, follows, links_left);
  Place place{.file = std::move(start)};
  place.status = status_at(place.file, "");
  return place.status ? std::optional{std::move(place)} : std::nullopt;
}

std::optional<std::string> Callers::path_of(const Fd& file) {
  root();
  auto path = link_text(own_descriptors_, ShortText{}.add(file.get()).c_str());
  if (!path) return errno == ENAMETOOLONG ? path_of_deep(file) : std::nullopt;
  if (!path->starts_with(root_path_)) return path->starts_with('/') ? failing(EXDEV) : path;
  return *path == root_path_ ? "/" : std::move(path->erase(0, root_path_.size()));
}

/// The kernel gives no path that is longer than PATH_MAX, so the last names are looked for in their parents.
std::optional<std::string> Callers::path_of_deep(const Fd& folder) {
  std::string tail;
  for (Fd inner = copy_of(folder); tail.size() < kLongestPath;) {
    const auto own = status_at(inner, "");
    Fd parent = open_folder_at(inner, "..");
    std::string name;
    for_each_entry(parent, [&](const char* entry) {
      const auto status = own && name.empty() ? status_at(parent, entry) : std::nullopt;
      if (status && status->stx_ino == own->stx_ino && status->stx_mnt_id == own->stx_mnt_id) name = entry;
    });
    if (name.empty()) break;
    tail.insert(0, "/" + name);
    if (link_text(own_descriptors_, ShortText{}.add(parent.get()).c_str()))
      return path_of(parent).value_or("") + tail;
    inner = std::move(parent);
  }
  return failing(ENAMETOOLONG);
}

std::optional<std::string> Callers::path_of(const Place& place) {
  const std::string name = without_slashes(place.name);
  if (!place.folder || name == "." || name == "..") return path_of(place.file);
  const auto folder = path_of(place.folder);
  if (folder && folder->size() + name.size() >= kLongestPath) return failing(ENAMETOOLONG);
  return folder ? std::optional{join_path(*folder, name)} : std::nullopt;
}

}  // namespace blastwall::wall
