#pragma once

#include "wall/enter/message.hpp"
#include "wall/plan/plan.hpp"

// Nothing here allocates.
namespace blastwall::wall {

/// A sandbox's processes have their channel here, the program's streams at 0 to 2, and nothing else
/// inherited.
inline constexpr int kChannel = 3;

/// Opens a task's streams, and sends the master of a new terminal through `channel`. False, with errno set,
/// if it can't.
[[nodiscard]] bool open_streams(const Task& task, int channel, std::array<Fd, 3>& streams) noexcept;
/// Starts a session with these streams and this channel in their places, and closes all else but `kept`,
/// which moves to a new number.
void begin_session(std::array<Fd, 3> streams, int channel, bool has_terminal, Fd& kept) noexcept;

/// Puts the calling process, and all that it starts, under Landlock and seccomp.
struct Confinement {
  const Plan& plan;
  Fd rules;
  SocketPair for_listener = plan.filtering.needs_broker() ? make_channel() : SocketPair{};

  void apply() const noexcept;
  /// For the parent of the process that applied it.
  [[nodiscard]] Fd take_listener() noexcept;
};

/// A program, as the leader of its session sees it.
class Job {
 public:
  /// With no confinement, this process is confined already.
  Job(const ReadyTask& task, const Confinement* confinement) noexcept;

  pid_t pid() const noexcept { return program_; }
  /// Passes on a signal, or lets the program go on.
  void obey(const Message& order) noexcept;
  void report_suspension(int signal) noexcept;
  /// Makes this process the foreground job, so that its exit sends no SIGHUP to background processes.
  void take_terminal_back() const noexcept;

 private:
  int terminal_ = -1;
  pid_t program_ = 0;
  bool is_suspension_reported_ = false;  ///< One report for each order, so the channel can't be flooded.
};

/// Readable when a child has ended or stopped. SIGCHLD must be blocked.
[[nodiscard]] Fd watch_children() noexcept;
[[nodiscard]] bool take_child_event(const Fd& events) noexcept;

}  // namespace blastwall::wall
