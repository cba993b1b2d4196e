#include "wall/enter/job.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>

#include "wall/enter/landlock.hpp"

namespace blastwall::wall {
namespace {

/// The program gets a terminal of its own, so it can neither type into the user's nor listen to it unasked.
Fd open_terminal(const TerminalSetup& setup, int channel) {
  const Fd master{open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  const int unlocked = 0;
  if (!master || ioctl(master.get(), TIOCSPTLCK, &unlocked) != 0) return {};
  Fd terminal{ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)};
  const bool is_ready = terminal && tcsetattr(terminal.get(), TCSANOW, &setup.settings) == 0 &&
                        ioctl(terminal.get(), TIOCSWINSZ, &setup.size) == 0 &&
                        send_message(channel, {Message::Kind::terminal}, {master.get()});
  return is_ready ? std::move(terminal) : Fd{};
}

/// Copies to a number above the streams and the channel, so that a later dup3 can't overwrite it.
Fd copy_out_of_the_way(int fd) { return Fd{fcntl(fd, F_DUPFD_CLOEXEC, kChannel + 2)}; }

Fd open_stream(const StreamSource& source, const Fd& terminal) {
  if (source.path.empty()) return copy_out_of_the_way(source.is_terminal ? terminal.get() : source.fd);
  Fd file{open(source.path.c_str(), source.flags | O_CLOEXEC)};
  return file && (source.offset == 0 || lseek(file.get(), source.offset, SEEK_SET) >= 0) ? std::move(file)
                                                                                         : Fd{};
}

[[noreturn, gnu::noinline]] void become_program(const ReadyTask& ready, int terminal,
                                                const Confinement* confinement) {
  require(kChannel, Step::spawn, setpgid(0, 0) == 0);
  if (ready.task.terminal && ready.task.terminal->starts_in_foreground) tcsetpgrp(terminal, getpid());
  if (confinement != nullptr) confinement->apply();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  environ = const_cast<char**>(ready.environment.data());  // The program is looked for on its own PATH.
  execvp(ready.argv[0], ready.argv.data());
  send_message(kChannel, {Message::Kind::not_started, errno});
  _exit(1);
}

[[gnu::noinline]] pid_t start_program(const ReadyTask& task, int terminal, const Confinement* confinement) {
  const pid_t program = vfork();  // NOLINT(bugprone-unsafe-functions): fork would run the caller's handlers.
  if (program == 0) become_program(task, terminal, confinement);
  require(kChannel, Step::spawn, program > 0);
  return program;
}

}  // namespace

bool open_streams(const Task& task, int channel, std::array<Fd, 3>& streams) noexcept {
  const Fd terminal = task.terminal ? open_terminal(*task.terminal, channel) : Fd{};
  if (task.terminal && !terminal) return false;
  for (std::size_t place = 0; place < streams.size(); ++place) {
    streams[place] = open_stream(task.streams[place], terminal);
    if (!streams[place]) return false;
  }
  return true;
}

void begin_session(std::array<Fd, 3> streams, int channel, bool has_terminal, Fd& kept) noexcept {
  require(channel, Step::streams, setsid() >= 0);
  const bool keeps = static_cast<bool>(kept);
  std::array<int, kChannel + 2> copies{streams[0].release(), streams[1].release(), streams[2].release(),
                                       channel, keeps ? kept.release() : channel};
  for (int& copy : copies) require(channel, Step::streams, (copy = copy_out_of_the_way(copy).release()) >= 0);
  for (int place = 0; place <= kChannel + 1; ++place) {
    require(copies[kChannel], Step::streams,
            dup3(copies[place], place, place >= kChannel ? O_CLOEXEC : 0) >= 0);
  }
  require(kChannel, Step::streams, syscall(SYS_close_range, kChannel + (keeps ? 2 : 1), ~0U, 0) == 0);
  if (keeps) kept = Fd{kChannel + 1};
  const auto takes_control = [](int stream) { return ioctl(stream, TIOCSCTTY, 0) == 0; };
  require(kChannel, Step::streams, !has_terminal || std::ranges::any_of(std::array{0, 1, 2}, takes_control));
}

void Confinement::apply() const noexcept {
  const bool needs_listener = plan.filtering.needs_broker();
  require(kChannel, Step::landlock, plan.lacks_landlock || enforce_landlock(rules));
  require(kChannel, Step::seccomp, !needs_listener || for_listener.theirs);
  const Fd listener = needs_listener ? load_filter_with_listener(plan.filter) : Fd{};
  // A process can have one seccomp listener, and an outer filter may hold it. Brokered calls then fail.
  const bool can_do_without = !plan.filtering.depends_on_broker();
  require(kChannel, Step::seccomp, listener || (can_do_without && load_filter(plan.filter)));
  if (needs_listener) send_message(for_listener.theirs.get(), {Message::Kind::listener}, {listener.get()});
}

Fd Confinement::take_listener() noexcept {
  for_listener.theirs.reset();
  Attachments attached;
  if (!for_listener.ours || !receive_message(for_listener.ours.get(), &attached)) return {};
  return std::move(attached[0]);
}

Job::Job(const ReadyTask& task, const Confinement* confinement) noexcept {
  for (int stream = 2; stream >= 0; --stream) {
    if (task.task.streams[stream].is_terminal) terminal_ = stream;
  }
  program_ = start_program(task, terminal_, confinement);
}

void Job::obey(const Message& order) noexcept {
  const pid_t group = getpgid(program_);
  if (group <= 1) return;
  is_suspension_reported_ = false;
  if (order.kind == Message::Kind::resume) {
    if (terminal_ >= 0) tcsetpgrp(terminal_, order.value != 0 ? group : getpid());
    kill(-group, SIGCONT);
  } else if (order.kind == Message::Kind::signal_group || order.kind == Message::Kind::signal_program) {
    kill(order.kind == Message::Kind::signal_group && group != getpgrp() ? -group : program_, order.value);
  }
}

void Job::report_suspension(int signal) noexcept {
  if (!std::exchange(is_suspension_reported_, true))
    send_message(kChannel, {Message::Kind::suspended, signal});
}

void Job::take_terminal_back() const noexcept {
  if (terminal_ >= 0) tcsetpgrp(terminal_, getpid());
}

Fd watch_children() noexcept {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  return Fd{signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK)};
}

bool take_child_event(const Fd& events) noexcept {
  signalfd_siginfo signal;
  return read(events.get(), &signal, sizeof signal) > 0;
}

}  // namespace blastwall::wall
