#include "process/marks.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>
#include <vector>

#include "base/proc_reading.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

using Role = ProcessMarks::Role;

constexpr int kRoleBits = 2;
constexpr int kPidBits = 22;
constexpr off_t kMarksInNamespace = off_t{1} << (kPidBits + kRoleBits);

constexpr std::chrono::seconds kPatienceWithStopped{1};
/// Removing a hosted machine can take this long.
constexpr std::chrono::seconds kPatienceWithBusy{60};

/// Where the marks of this process's pid namespace begin.
off_t first_offset() {
  struct stat pid_namespace{};
  stat("/proc/self/ns/pid", &pid_namespace);
  return (off_t{1} << 60) + static_cast<std::uint32_t>(pid_namespace.st_ino) * kMarksInNamespace;
}

bool set_lock(int file, off_t offset, short type) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  return fcntl(file, F_OFD_SETLK, &range) == 0;
}

/// The offset of any one mark in the range, or -1.
off_t any_mark(const Fd& file, off_t begin, off_t end) {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = begin, .l_len = end - begin};
  const bool is_found = begin < end && fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
  return is_found && range.l_start >= begin && range.l_len == 1 ? range.l_start : -1;
}

struct Marked {
  pid_t pid;
  Role role;
  Fd handle;

  bool signal(int number) const {
    return syscall(SYS_pidfd_send_signal, handle.get(), number, nullptr, 0) == 0;
  }
};

std::vector<Marked> marked_in(const std::string& path) {
  const Fd file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  const off_t first = first_offset();
  std::vector<Marked> found;
  for (std::vector ranges{std::pair{first, first + kMarksInNamespace}}; !ranges.empty();) {
    const auto [begin, end] = ranges.back();
    ranges.pop_back();
    const off_t offset = any_mark(file, begin, end);
    if (offset < 0) continue;
    ranges.insert(ranges.end(), {{begin, offset}, {offset + 1, end}});
    const auto pid = static_cast<pid_t>((offset - first) >> kRoleBits);
    Fd handle{syscall(SYS_pidfd_open, pid, 0)};
    // If the mark is still there, the handle is of the process that it names.
    if (handle && any_mark(file, offset, offset + 1) == offset)
      found.push_back({pid, static_cast<Role>(offset % (1 << kRoleBits)), std::move(handle)});
  }
  return found;
}

Fd proc_folder(pid_t process) {
  return open_folder_at(Fd{}, concat("/proc/", std::to_string(process)).c_str());
}

char state_of(pid_t process) {
  std::array<char, 1024> buffer;
  return process_state(read_at(proc_folder(process), "stat", buffer));
}

/// While init is stopped it reaps nothing, so its children's ids stay theirs. Their orphans become its
/// children for the next round. A program whose first thread has exited looks dead and is not, so its threads
/// are counted.
bool kill_descendants(const Marked& init) {
  constexpr int kGroupField = 5;
  constexpr int kThreadsField = 20;
  const Fd folder = proc_folder(init.pid);
  if (!init.signal(SIGSTOP)) return false;
  const pid_t its_group = getpgid(init.pid);
  std::vector<pid_t> before;
  for (const auto deadline = Clock::now() + kHelperPatience; Clock::now() < deadline;) {
    std::vector<pid_t> children;
    bool has_living = false;
    for_each_child(folder, [&](pid_t child) {
      std::array<char, 1024> buffer;
      const std::string_view stat = read_at(proc_folder(child), "stat", buffer);
      const auto group = static_cast<pid_t>(stat_field(stat, kGroupField));
      if (group > 1 && group != its_group) kill(-group, SIGKILL);
      kill(child, SIGKILL);
      has_living |= process_state(stat) != 'Z' || stat_field(stat, kThreadsField) > 1;
      children.push_back(child);
    });
    // A child that died during this round may have left orphans that the round missed.
    if (!has_living && children == before) return true;
    before = std::move(children);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return false;
}

}  // namespace

ProcessMarks::Mark ProcessMarks::mark(pid_t process, Role role) const {
  Fd file{open(file_.c_str(), O_RDONLY | O_CLOEXEC)};
  const off_t offset = first_offset() + (off_t{process} << kRoleBits) + static_cast<int>(role);
  if (!set_lock(file.get(), offset, F_RDLCK)) return nullptr;
  // Closing is not enough, because a fork may hold the descriptor too.
  return {nullptr, [held = file.release(), offset](void*) {
            set_lock(held, offset, F_UNLCK);
            close(held);
          }};
}

void ProcessMarks::resume() const {
  for (const Marked& process : marked_in(file_)) {
    if (state_of(process.pid) == 'T') process.signal(SIGCONT);
  }
}

int ProcessMarks::poll_resuming(std::span<pollfd> events) const {
  while (true) {
    const int count = poll(events.data(), events.size(), kHelperPatience.count());
    if (count != 0) return count;
    resume();
  }
}

bool ProcessMarks::force_end(Clock::time_point since) const {
  const auto waited = Clock::now() - since;
  for (const Marked& process : marked_in(file_)) {
    if (process.role == Role::helper) {
      const bool is_stopped = contains(std::string_view{"Tt"}, state_of(process.pid));
      process.signal(waited > (is_stopped ? kPatienceWithStopped : kPatienceWithBusy) ? SIGKILL : SIGCONT);
    } else {
      // If programs are left, init must live on: they would get out of reach without it.
      process.signal(process.role == Role::pid_namespace || kill_descendants(process) ? SIGKILL : SIGCONT);
    }
  }
  return waited < kPatienceWithBusy + kPatienceWithStopped;
}

}  // namespace blastwall
