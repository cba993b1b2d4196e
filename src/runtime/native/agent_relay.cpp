#include "runtime/native/agent_relay.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <optional>

#include "base/blocked_signals.hpp"
#include "base/files.hpp"

// The messages are those of draft-miller-ssh-agent, and a log-in is that of RFC 4252, section 7.
namespace blastwall::native {
namespace {

constexpr char kListKeys = 11;
constexpr char kSignRequest = 13;
constexpr char kExtension = 27;
constexpr std::string_view kUserAuthRequest = "\x32";
constexpr std::string_view kAgentFailure{"\0\0\0\1\5", 5};
constexpr std::size_t kLongestAgentMessage = std::size_t{256} << 10;
constexpr std::size_t kMostAgentClients = 128;

/// Removes a string from the front: four bytes of length, and then that many.
std::optional<std::string_view> take_string(std::string_view& bytes) {
  std::size_t size = 0;
  for (const unsigned char byte : bytes.substr(0, 4)) size = size << 8U | byte;
  if (bytes.size() < 4 || bytes.size() - 4 < size) return std::nullopt;
  const std::string_view text = bytes.substr(4, size);
  bytes.remove_prefix(4 + size);
  return text;
}

bool take_byte(std::string_view& bytes, std::string_view wanted) {
  if (!bytes.starts_with(wanted)) return false;
  bytes.remove_prefix(1);
  return true;
}

bool is_login(std::string_view data) {
  constexpr std::size_t kLongestSessionId = 64;
  const auto session = take_string(data);
  if (!session || session->size() > kLongestSessionId || !take_byte(data, kUserAuthRequest) ||
      !take_string(data) || take_string(data) != "ssh-connection")
    return false;
  const auto method = take_string(data);
  if (!take_byte(data, "\1") || !take_string(data) || !take_string(data)) return false;
  return (method == "publickey" || (method == "publickey-hostbound-v00@openssh.com" && take_string(data))) &&
         data.empty();
}

bool may_reach_agent(std::string_view request) {
  if (request.empty()) return false;
  const char kind = request[0];
  request.remove_prefix(1);
  if (kind == kSignRequest) return take_string(request) && is_login(take_string(request).value_or(""));
  // This tells the agent which server asks, for keys that the user has limited to some.
  if (kind == kExtension) return take_string(request) == "session-bind@openssh.com";
  return kind == kListKeys;
}

/// Binds or connects a new socket. It is closed, with errno set, if that fails.
Fd local_socket(const std::string& path, int (*join)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  if (path.empty() || path.size() >= sizeof address.sun_path) return {};
  path.copy(address.sun_path, path.size());
  Fd made{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  return made && join(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0
             ? std::move(made)
             : Fd{};
}

/// One connection from the sandbox. Nothing here waits: a peer that doesn't read is dropped.
struct AgentClient {
  Fd inside;
  Fd agent;
  std::string requests;
  std::string answer;
  bool awaits_answer = false;

  int awaited() const { return awaits_answer ? agent.get() : inside.get(); }

  /// False if the connection is over.
  bool read_more() {
    std::array<char, 4096> buffer;
    std::string& input = awaits_answer ? answer : requests;
    const ssize_t size = read(awaited(), buffer.data(), buffer.size());
    if (size <= 0 || input.size() > kLongestAgentMessage) return false;
    input.append(buffer.data(), static_cast<std::size_t>(size));
    if (std::string_view rest = answer; take_string(rest)) {
      if (!send_whole(inside, std::exchange(answer, {}))) return false;
      awaits_answer = false;
    }
    return pass_requests();
  }

  bool pass_requests() {
    while (!awaits_answer) {
      std::string_view rest = requests;
      const auto request = take_string(rest);
      if (!request) break;
      const std::string whole = requests.substr(0, requests.size() - rest.size());
      awaits_answer = may_reach_agent(*request);
      requests.erase(0, whole.size());
      if (!(awaits_answer ? send_whole(agent, whole) : send_whole(inside, kAgentFailure))) return false;
    }
    return true;
  }

  static bool send_whole(const Fd& to, std::string_view bytes) {
    return std::cmp_equal(send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
  }
};

}  // namespace

Result<std::unique_ptr<AgentRelay>> AgentRelay::listen(const std::string& path, Upstream upstream) {
  unlink(path.c_str());  // An earlier sandbox of the run has left it.
  Fd listener = local_socket(path, bind);
  if (!listener || ::listen(listener.get(), SOMAXCONN) != 0) return fail(errno, "listen at", path);
  BW_TRY(Pipe stop, make_pipe());
  return std::unique_ptr<AgentRelay>{
      new AgentRelay{std::move(listener), std::move(stop), std::move(upstream)}};
}

AgentRelay::~AgentRelay() {
  if (thread_.joinable() && write_all(stop_.writing.get(), "x")) thread_.join();
}

void AgentRelay::start() {
  const BlockedSignals blocked;  // They are for the supervisor.
  thread_ = std::thread{[this] { serve(); }};
}

void AgentRelay::serve() const {
  std::vector<AgentClient> clients;
  while (true) {
    std::vector<pollfd> events{{stop_.reading.get(), POLLIN, 0},
                               {clients.size() < kMostAgentClients ? listener_.get() : -1, POLLIN, 0}};
    for (const AgentClient& client : clients) events.push_back({client.awaited(), POLLIN, 0});
    poll(events.data(), events.size(), -1);
    if (events[0].revents != 0) return;
    for (std::size_t index = 0; index < clients.size(); ++index) {
      if (events[index + 2].revents != 0 && !clients[index].read_more()) clients[index].inside.reset();
    }
    std::erase_if(clients, [](const AgentClient& client) { return !client.inside; });
    if (events[1].revents == 0) continue;
    Fd inside{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    Fd agent = inside ? local_socket(upstream_(), connect) : Fd{};
    if (agent) clients.push_back({std::move(inside), std::move(agent)});
  }
}

}  // namespace blastwall::native
