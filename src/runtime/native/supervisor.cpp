#include "runtime/native/supervisor.hpp"

#include <sys/wait.h>

#include "base/files.hpp"

namespace blastwall::native {

using wall::Message;

namespace {

void wake_if_needed(ProxyProcess* proxy, const wall::FileBroker* files) {
  if (proxy == nullptr || !proxy->is_needed()) return;
  const auto wake = [&] { proxy->wake(); };
  files != nullptr ? files->pause_during(wake) : wake();
}

}  // namespace

Supervisor::Supervisor(const Launch& launch, StreamRelay& streams, Publisher& publisher)
    : marks_{launch.run.marks},
      stands_in_{launch.stands_in},
      streams_{streams},
      publisher_{publisher},
      signals_{launch.stands_in},
      terminal_{launch.streams,
                {streams.sources()[0].is_terminal, streams.sources()[1].is_terminal,
                 streams.sources()[2].is_terminal}},
      wants_keys_{stands_in_ && terminal_.is_interactive() && terminal_.is_foreground()} {
  // A server may never end, so this can't wait for the call's notes.
  for (const std::string& notice : publisher_.take_notices())
    static_cast<void>(write_all(launch.streams.error, concat("blastwall: ", notice, "\n")));
}

std::optional<Message> Supervisor::serve(const Fd& channel, const wall::FileBroker* files,
                                         ProxyProcess* proxy) {
  channel_ = channel.get();
  std::vector<pollfd> events;
  while (true) {
    events = {{channel_, POLLIN, 0}, {signals_.fd(), POLLIN, 0}};
    streams_.add_events(events);
    terminal_.add_events(events);
    publisher_.add_events(events);
    if (proxy != nullptr) proxy->add_events(events);
    if (marks_.poll_resuming(events) < 0) continue;
    while (const auto signal = events[1].revents != 0 ? signals_.take() : std::nullopt) on_signal(*signal);
    streams_.pump();
    terminal_.pump();
    publisher_.pump(channel_);
    wake_if_needed(proxy, files);
    if (events[0].revents == 0) continue;

    Attachments attached;
    const auto message = wall::receive_message(channel_, &attached);
    if (message && message->kind == Message::Kind::terminal) {
      terminal_.connect(std::move(attached[0]));
      if (wants_keys_) terminal_.attach();
    } else if (message && message->kind == Message::Kind::listener && files != nullptr) {
      files->listen_on(attached);
    } else if (message && message->kind == Message::Kind::suspended) {
      on_suspended(message->value);
    } else if (message && message->kind == Message::Kind::connected) {
      publisher_.on_connected(std::move(attached[0]));
    } else {
      last_attached_ = std::move(attached);
      on_last(message);
      return message;
    }
  }
}

void Supervisor::on_last(const std::optional<Message>& message) {
  terminal_.drain();
  const bool died_of_sigint = message && message->kind == Message::Kind::ended &&
                              WIFSIGNALED(message->value) && WTERMSIG(message->value) == SIGINT;
  const bool was_typed = terminal_.was_typed(VINTR);
  terminal_.detach();
  // A raw terminal sends no signal, yet the script that called us must learn of Ctrl-C too.
  if (died_of_sigint && was_typed && stands_in_) kill(0, SIGINT);
  was_interrupted_ = died_of_sigint && (was_typed || was_interrupted_);
}

std::vector<Leftover> Supervisor::take_leftovers() {
  std::vector<Leftover> leftovers = streams_.take_leftovers();
  if (Fd master = terminal_.disconnect()) leftovers.push_back({std::move(master)});
  return leftovers;
}

void Supervisor::on_signal(const signalfd_siginfo& signal) {
  const auto number = static_cast<int>(signal.ssi_signo);
  if (number == SIGCONT) return resume();
  if (number == SIGWINCH) terminal_.copy_size();
  if (number == SIGWINCH && terminal_.is_attached()) return;  // The sandbox's terminal sends its own.
  was_asked_to_stop_ |= number == SIGTSTP;
  was_interrupted_ |= number == SIGINT && signal.ssi_code == SI_KERNEL;
  // These are the ones that a terminal, a shell or `timeout` sends to a whole job.
  const bool is_for_job = contains(std::array{SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP, SIGWINCH}, number);
  send(is_for_job ? Message::Kind::signal_group : Message::Kind::signal_program, number);
}

void Supervisor::on_suspended(int signal) {
  const bool needs_terminal = terminal_.exists() && (signal == SIGTTIN || signal == SIGTTOU);
  wants_keys_ |= needs_terminal;
  if (needs_terminal && terminal_.attach()) return resume();
  // With no terminal and no request, whoever stopped the program from inside will continue it.
  if (!terminal_.exists() && !was_asked_to_stop_) return;
  was_asked_to_stop_ = false;
  terminal_.drain();
  const bool was_typed = terminal_.was_typed(VSUSP);
  terminal_.detach();
  if (stands_in_ && stop_self(signal, was_typed && signal == SIGTSTP))
    return;                                                       // SIGCONT will resume the program.
  if (needs_terminal) send(Message::Kind::signal_group, SIGHUP);  // No terminal will come.
  resume();
}

void Supervisor::resume() {
  wants_keys_ |= stands_in_ && terminal_.is_interactive();
  send(Message::Kind::resume, wants_keys_ && terminal_.attach() ? 1 : 0);
}

}  // namespace blastwall::native
