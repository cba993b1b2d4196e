#include "doors/launcher/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <list>

#include "base/clock.hpp"
#include "base/daemon.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/packet.hpp"
#include "process/control_socket.hpp"
#include "process/signal_inbox.hpp"

// Each packet is one number: first 0, with the request's file and the streams, then signals. The answer is a
// wait status.
namespace blastwall::launcher {
namespace {

/// The forks run outside the sandbox's caps. Further requests wait.
constexpr std::size_t kMostRequests = 256;
constexpr std::chrono::seconds kPatienceAtEnd{3};
constexpr int kPauseAtEndMillis = 100;
/// It blocks a call in every agent.
constexpr int kUnreadable = 2;

bool send_number(const Fd& socket, int number, std::initializer_list<int> attached = {}) {
  return send_packet(socket.get(), std::as_bytes(std::span{&number, 1}), attached);
}

std::optional<int> receive_number(const Fd& socket, Attachments* attached = nullptr) {
  int number = 0;
  if (!receive_packet(socket.get(), std::as_writable_bytes(std::span{&number, 1}), attached)) return {};
  return number;
}

bool is_passed_on(int signal) {
  return contains(std::array{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH}, signal);
}

Strings words_in(std::string_view text) {
  Strings words;
  for (std::size_t end = 0; (end = text.find('\0')) != kNowhere; text.remove_prefix(end + 1))
    words.emplace_back(text.substr(0, end));
  return words;
}

struct Request {
  Fd requester;
  pid_t server = 0;
  Fd server_handle;
};

class ReceiverLoop {
 public:
  ReceiverLoop(Fd listener, Fd lifeline, const Receiver::Duties& duties)
      : listener_{std::move(listener)}, lifeline_{std::move(lifeline)}, duties_{duties} {}

  void run() {
    while (lifeline_) turn(-1);
    listener_.reset();
    duties_.close();
    std::erase_if(requests_, [](const Request& request) { return request.server == 0; });
    for (const auto end = Clock::now() + kPatienceAtEnd; !requests_.empty() && Clock::now() < end;)
      turn(kPauseAtEndMillis);
    for (const Request& request : requests_) kill(request.server, SIGKILL);
  }

 private:
  void turn(int patience) {
    std::vector<pollfd> events{{lifeline_.get(), POLLIN, 0},
                               {requests_.size() < kMostRequests ? listener_.get() : -1, POLLIN, 0}};
    for (const Request& request : requests_) {
      events.push_back({request.requester.get(), POLLIN, 0});
      events.push_back({request.server_handle.get(), POLLIN, 0});
    }
    if (poll(events.data(), events.size(), patience) <= 0) return;
    auto event = events.begin() + 2;
    for (Request& request : requests_) {
      if ((event++)->revents != 0) hear(request);
      if ((event++)->revents != 0) answer(request);
    }
    std::erase_if(requests_,
                  [](const Request& request) { return !request.requester && request.server == 0; });
    if (Fd requester{events[1].revents != 0 ? accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1})
      requests_.push_back({std::move(requester)});
    if (events[0].revents != 0) lifeline_.reset();
  }

  void hear(Request& request) {
    Attachments attached;
    const std::optional<int> number = receive_number(request.requester, &attached);
    if (number && request.server != 0) {
      if (is_passed_on(*number)) kill(request.server, *number);
      return;
    }
    if (number && attached[3] && begin(request, attached)) return;
    if (request.server != 0 && duties_.ends_with_requester()) kill(request.server, SIGKILL);
    request.requester.reset();
  }

  bool begin(Request& request, const Attachments& attached) {
    const pid_t server = fork();
    if (server == 0) _exit(serve(attached));
    if (server < 0) return false;
    request.server_handle = Fd{syscall(SYS_pidfd_open, server, 0)};
    if (request.server_handle) {
      request.server = server;
      return true;
    }
    kill(server, SIGKILL);
    waitpid(server, nullptr, 0);
    return false;
  }

  int serve(const Attachments& attached) const noexcept {
    struct stat status{};
    const bool is_file = fstat(attached[0].get(), &status) == 0 && S_ISREG(status.st_mode);
    const Strings words = words_in(is_file ? read_all(attached[0], "", kMaxCallBytes).value_or("") : "");
    for (int stream = 0; stream < 3; ++stream) dup2(attached.at(stream + 1).get(), stream);
    syscall(SYS_close_range, 3, ~0U, 0);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    return words.empty() ? kUnreadable : duties_.serve(words);
  }

  static void answer(Request& request) {
    int status = 0;
    waitpid(request.server, &status, 0);
    send_number(request.requester, status);
    request = {};
  }

  Fd listener_;
  Fd lifeline_;
  const Receiver::Duties& duties_;
  std::list<Request> requests_;
};

}  // namespace

Result<int> submit(const std::string& folder, const Strings& request) {
  std::string text;
  for (const std::string& word : request) text.append(word).push_back('\0');
  BW_TRY(const Fd file, memory_file(text));
  const SignalInbox signals{true};
  const Fd socket = ControlSocket{folder}.connect();
  if (!socket || !send_number(socket, 0, {file.get(), STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}))
    return fail(errno, "reach", "the launcher");
  for (std::array<pollfd, 2> events{{{socket.get(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
       events[0].revents == 0;) {
    poll(events.data(), events.size(), -1);
    while (const auto signal = signals.take()) send_number(socket, static_cast<int>(signal->ssi_signo));
  }
  const std::optional<int> status = receive_number(socket);
  if (!status) return fail("the launcher has gone; start the agent again");
  return *status;
}

Result<Receiver> Receiver::start(const std::string& folder, const Duties& duties) {
  const ControlSocket socket{folder};
  BW_TRY(Fd listener, socket.lock().and_then([&](const Fd& lock) { return socket.listen(lock); }));
  SocketPair lifeline = make_channel();
  if (!lifeline.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child process, Child::fork([&] {
           detach_from_caller("blastwall-calls", {listener.get(), lifeline.theirs.get()});
           ReceiverLoop{std::move(listener), std::move(lifeline.theirs), duties}.run();
           _exit(0);
         }));
  return Receiver{std::move(process), std::move(lifeline.ours)};
}

Receiver::~Receiver() {
  if (!lifeline_) return;
  shutdown(lifeline_.get(), SHUT_RDWR);
  process_.wait();
}

}  // namespace blastwall::launcher
