#include "wall/caps/process_list.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/proc_reading.hpp"

namespace blastwall::wall {

ProcessList::ProcessList(bool has_pid_namespace) noexcept
    : has_pid_namespace_{has_pid_namespace},
      proc_{open_folder_at(Fd{}, "/proc")},
      is_ready_{proc_ && (has_pid_namespace || (prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
                                                access("/proc/thread-self/children", R_OK) == 0))} {}

void ProcessList::add(pid_t process) noexcept {
  if (count_ < listed_.size()) listed_[count_++] = process;
}

void ProcessList::add_children_of(pid_t process) noexcept {
  for_each_child(folder_of(process), [&](pid_t child) { add(child); });
}

std::span<const pid_t> ProcessList::list() noexcept {
  count_ = 0;
  if (has_pid_namespace_) {
    for_each_entry(proc_, [&](const char* name) {
      if (const auto process = static_cast<pid_t>(number_after(name, "")); process > 1) add(process);
    });
  } else {
    add_children_of(getpid());
    for (std::size_t index = 0; index < count_; ++index) add_children_of(listed_[index]);
  }
  return std::span{listed_}.first(count_);
}

Fd ProcessList::folder_of(pid_t process) const noexcept {
  return open_folder_at(proc_, ShortText{}.add(process).c_str());
}

bool ProcessList::includes(pid_t process) const noexcept {
  for (const pid_t self = getpid(); process > 1 && process != self;) {
    std::array<char, 1024> buffer;
    process = static_cast<pid_t>(stat_field(read_at(folder_of(process), "stat", buffer), kParentField));
    if (process == self) return true;
  }
  return false;
}

bool ProcessList::includes_group(pid_t group) noexcept {
  return group != getpgrp() &&
         std::ranges::any_of(list(), [&](pid_t process) { return getpgid(process) == group; });
}

bool ProcessList::has_any_running() noexcept {
  return std::ranges::any_of(list(), [&](pid_t process) {
    std::array<char, 1024> buffer;
    const char state = process_state(read_at(folder_of(process), "stat", buffer));
    return state == 'R' || state == 'D';
  });
}

void ProcessList::kill_all() noexcept {
  if (has_pid_namespace_) kill(-1, SIGKILL);
  do {
    if (has_pid_namespace_) continue;
    // Only children are killed, because other ids could be reused. Orphans become children for the next
    // round.
    count_ = 0;
    add_children_of(getpid());
    for (const pid_t child : std::span{listed_}.first(count_)) {
      if (const pid_t group = getpgid(child); group > 1 && group != getpgrp()) kill(-group, SIGKILL);
      kill(child, SIGKILL);
    }
    while (waitpid(-1, nullptr, __WALL | WNOHANG) > 0) {
    }
    if (count_ > 0) usleep(200);
  } while (waitpid(-1, nullptr, has_pid_namespace_ ? __WALL : __WALL | WNOHANG) >= 0);
}

}  // namespace blastwall::wall
