#include "wall/broker/read_calls.hpp"

#include <linux/magic.h>
#include <poll.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "policy/logins/installations.hpp"
#include "wall/broker/shared_memory.hpp"

namespace blastwall::wall {
namespace {

constexpr std::size_t kMostCopies = 64;
constexpr int kTerminalField = 7;

/// Landlock closes the memory and the environment of the processes outside. The broker could open them.
bool may_read_in_proc(const TrappedCall& call, const std::string& path) {
  const std::string_view name = file_name(path);
  if (is_one_of(name,
                {"stat", "status", "statm", "cmdline", "comm", "cgroup", "limits", "mounts", "mountinfo"}))
    return true;
  if (!path.starts_with("/proc/")) return false;
  const std::uint64_t process = number_after(path, "/proc/");
  if (process == 0 || process == call.fact("status", "\nTgid:")) return true;
  return name != "mem" && is_in_sandbox_of(call, process);
}

bool is_in_proc(const Site& site) {
  struct statfs system{};
  return site.status->stx_dev_major == 0 &&
         (fstatfs(site.file.get(), &system) != 0 || system.f_type == PROC_SUPER_MAGIC);
}

/// A pipe, a file in memory or the like, which the program holds already.
bool has_no_path(const Site& site) {
  return !site.folder &&
         (!site.path.starts_with('/') || (site.path.starts_with("/memfd:") && site.status->stx_nlink == 0));
}

bool is_dev_tty(const Site& site) {
  return site.is(S_IFCHR) && site.status->stx_rdev_major == 5 && site.status->stx_rdev_minor == 0;
}

/// /dev/tty would give the broker its own terminal.
Fd open_terminal_of(const TrappedCall& call, int flags) {
  constexpr unsigned kPseudoTerminals = 136;
  const dev_t terminal = fact_of_process(call.thread(), kTerminalField);
  const bool is_ours = terminal == fact_of_process(getpid(), kTerminalField);
  errno = ENXIO;
  if (terminal == 0 || (!is_ours && major(terminal) != kPseudoTerminals)) return {};
  const std::string path = is_ours ? "/dev/tty" : "/dev/pts/" + std::to_string(minor(terminal));
  return reopen(Fd{::open(path.c_str(), O_PATH | O_CLOEXEC)}, flags);
}

/// Also if it has been and gone.
bool has_met_writer(const Fd& fifo) {
  pollfd event{fifo.get(), POLLIN, 0};
  if (poll(&event, 1, 0) > 0) return true;
  // An empty fifo has its end at once, unless it has a writer.
  const Result<Pipe> spare = make_pipe();
  return spare && tee(fifo.get(), spare->writing.get(), 1, SPLICE_F_NONBLOCK) != 0;
}

/// One of the numbers whose fstat comes to the broker, or -1.
int number_for_copy(const TrappedCall& call) {
  const auto is_taken = [&](int number) {
    return link_status(concat("/proc/", std::to_string(call.thread()), "/fd/", std::to_string(number)));
  };
  // Some programs close their input and expect that number. One with many files could take ours meanwhile.
  if (!is_taken(STDIN_FILENO) || is_taken(kFirstCopyNumber - 1)) return -1;
  for (int number = kFirstCopyNumber + kCopyNumbers - 1; number >= kFirstCopyNumber; --number) {
    if (!is_taken(number)) return number;
  }
  return -1;
}

}  // namespace

Answer ReadCalls::open(const TrappedCall& call, int folder, std::size_t path_at, int flags, mode_t mode) {
  if (auto reader = readers_.extract(call.thread()); reader && reader.mapped().call == call.id())
    return await_writer(call, std::move(reader.mapped().fifo), flags);
  PathText text;
  if (!call.read_text(path_at, text)) return Answer::failure(errno);
  if (text.view().empty()) return Answer::failure(ENOENT);
  // These flags give nothing to read, and no other thread can change them.
  const bool gives_no_content = (flags & (O_PATH | O_DIRECTORY)) != 0;
  if (!gives_no_content && text.view().starts_with("/dev/shm/")) {
    std::optional<Answer> shared = use_shared_memory(plan_, call);
    if (shared && shared->kind != Answer::Kind::proceed) return std::move(*shared);
  }
  const bool must_create = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
  auto place = callers_.find_file(folder, text.view(), (flags & O_NOFOLLOW) == 0 && !must_create);
  auto path = place ? callers_.path_of(*place) : std::nullopt;
  if (!path) return gives_no_content ? Answer::proceed() : Answer::failure(errno);
  const Site site{std::move(*place), std::move(*path)};
  if (auto answer = site.status && !site.is(S_IFLNK) ? open_covered(call, site, flags) : std::nullopt)
    return std::move(*answer);
  if (gives_no_content) return Answer::proceed();
  return site.status && must_create ? Answer::failure(EEXIST) : open_granted(call, site, flags, mode);
}

/// Nothing if the program may have the file itself.
std::optional<Answer> ReadCalls::open_covered(const TrappedCall& call, const Site& site, int flags) {
  if (contains(plan_.blank_files, site.path))
    return hand_copy(call, site, memory_file(blank_settings(site.path)).value_or(Fd{}), flags);
  if (is_removed_secret(site)) return Answer::failure(EACCES);
  if (!guard_.may_need_cover(site.path)) return std::nullopt;
  struct stat found{};
  if (fstat(site.file.get(), &found) != 0) return Answer::failure(errno);
  if (auto answer = guarded_.open_to_read(site.path, flags))
    return answer->descriptor ? hand_copy(call, site, std::move(answer->descriptor), flags)
                              : std::move(answer);
  if (!site.is(S_IFREG) || !is_in_kept_mount(site)) return std::nullopt;
  // The guard has looked by the path, from which a person's save may have taken the file.
  if (const auto judged = link_status(site.path);
      site.folder && (judged ? judged->st_ino != found.st_ino : errno == ENOENT))
    return Answer{Answer::Kind::later};
  // An editor may be about to fill it.
  if (found.st_size == 0 && secret_name_of(file_name(site.path)) == SecretName::assignments)
    return hand_copy(call, site, memory_file("").value_or(Fd{}), flags);
  return std::nullopt;
}

bool ReadCalls::is_in_kept_mount(const Site& site) const {
  const Mount* mount = plan_.view.mount_at(site.path);
  return mount != nullptr && mount->is_kept;
}

bool ReadCalls::is_removed_secret(const Site& site) const {
  constexpr std::string_view kMark = " (deleted)";
  return !site.folder && site.path.ends_with(kMark) && is_in_kept_mount(site) &&
         !file_name(site.path).starts_with('#') &&
         guard_.may_need_cover(site.path.substr(0, site.path.size() - kMark.size()));
}

Answer ReadCalls::open_granted(const TrappedCall& call, const Site& site, int flags, mode_t mode) {
  const bool closes_on_exec = (flags & O_CLOEXEC) != 0;
  if (!site.status && (flags & O_CREAT) == 0) return Answer::failure(ENOENT);
  if (site.is(S_IFLNK)) return Answer::failure(ELOOP);
  if (site.is(S_IFDIR) && (flags & (O_CREAT | O_TRUNC)) != 0) return Answer::failure(EISDIR);
  const Grant* grant = grant_for(site);
  const bool changes = !site.status || (site.is(S_IFREG) && (flags & O_TRUNC) != 0);
  const bool is_allowed = changes ? grant != nullptr && grant->writes
                                  : grant != nullptr || has_no_path(site) || is_own_terminal(call, site);
  if (!is_allowed ||
      (site.is(S_IFREG) && !has_no_path(site) && is_in_proc(site) && !may_read_in_proc(call, site.path)))
    return Answer::failure(EACCES);
  if (changes && !call.is_waiting()) return Answer::failure(ESRCH);
  if (!site.status) {
    Fd made{openat(site.folder.get(), site.name.c_str(), flags | O_EXCL | O_CLOEXEC, mode)};
    // Someone else has just made it.
    if (!made && errno == EEXIST) return {Answer::Kind::later};
    return Answer::handing(std::move(made), closes_on_exec);
  }
  if (changes && truncate(path_through_proc(site.file).c_str(), 0) != 0) return Answer::failure(errno);
  // A fifo, a device or a lease must not hold up other calls.
  Fd file =
      is_dev_tty(site) ? open_terminal_of(call, flags | O_NONBLOCK) : reopen(site.file, flags | O_NONBLOCK);
  if ((flags & O_NONBLOCK) != 0) return Answer::handing(std::move(file), closes_on_exec);
  if (!file) return errno == EWOULDBLOCK ? Answer{Answer::Kind::later} : Answer::failure(errno);
  fcntl(file.get(), F_SETFL, flags);
  return site.is(S_IFIFO) && !has_no_path(site) ? await_writer(call, std::move(file), flags)
                                                : Answer::handing(std::move(file), closes_on_exec);
}

/// The nearest rule above it that lets it be read. Null if there is none.
const Grant* ReadCalls::grant_for(const Site& site) const {
  for (std::string_view path = site.path; path.starts_with('/'); path = parent_path(path)) {
    const auto grant = plan_.grants.find(path);
    if (grant != plan_.grants.end() && (grant->second.reads_files || site.is(S_IFDIR))) return &grant->second;
    if (path == "/") break;
  }
  return nullptr;
}

/// As /dev/stdin leads to it. A descriptor alone proves nothing, since O_PATH gives one for any terminal.
bool ReadCalls::is_own_terminal(const TrappedCall& call, const Site& site) {
  if (!site.is(S_IFCHR) || !site.path.starts_with("/dev/pts/")) return false;
  // Before Linux 6.9, the broker gets every descriptor with O_PATH.
  const bool is_controlling = fact_of_process(call.thread(), kTerminalField) ==
                              makedev(site.status->stx_rdev_major, site.status->stx_rdev_minor);
  return std::ranges::any_of(std::array{0, 1, 2}, [&](int stream) {
    const auto held = callers_.find_file(stream, "", false);
    return held && FileId::of(*held->status) == FileId::of(*site.status) &&
           (is_controlling || isatty(held->file.get()) != 0);
  });
}

Answer ReadCalls::await_writer(const TrappedCall& call, Fd fifo, int flags) {
  if (has_met_writer(fifo)) return Answer::handing(std::move(fifo), (flags & O_CLOEXEC) != 0);
  if (!call.is_waiting()) return Answer::failure(ESRCH);
  if (const int error = callers_.interruption()) return Answer::failure(error);
  readers_[call.thread()] = {call.id(), std::move(fifo)};
  return {Answer::Kind::later};
}

Answer ReadCalls::hand_copy(const TrappedCall& call, const Site& site, Fd copy, int flags) {
  Answer answer = Answer::handing(std::move(copy), (flags & O_CLOEXEC) != 0);
  const auto made = status_at(answer.descriptor, "");
  struct stat shown{};
  if (!answer.descriptor || !made || fstat(site.file.get(), &shown) != 0) return answer;
  if (copies_.size() == kMostCopies) copies_.pop_back();
  copies_.push_front({FileId::of(*made), shown});
  answer.number = number_for_copy(call);
  return answer;
}

Answer ReadCalls::describe(const TrappedCall& call) {
  const bool has_path = call.number() == SYS_newfstatat;
  PathText text;
  if (has_path &&
      ((call.integer(3) & AT_EMPTY_PATH) == 0 || (call.read_text(1, text) && !text.view().empty())))
    return Answer::proceed();
  const auto held = callers_.find_file(call.integer(0), "", false);
  const auto copy = held ? std::ranges::find(copies_, FileId::of(*held->status), &Copy::file) : copies_.end();
  struct stat own{};
  if (copy == copies_.end() || fstat(held->file.get(), &own) != 0) return Answer::proceed();
  copy->shown.st_size = own.st_size;
  copy->shown.st_blocks = own.st_blocks;
  return call.write(has_path ? 2 : 1, &copy->shown, sizeof copy->shown) ? Answer{} : Answer::proceed();
}

}  // namespace blastwall::wall
