#include "runtime/proxy_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cerrno>

#include <csignal>
#include "base/files.hpp"
#include "base/loopback.hpp"
#include "base/socket_address.hpp"
#include "process/daemon.hpp"
#include "wall/enter/message.hpp"

namespace blastwall {
namespace {

using wall::Message;

constexpr int kPatienceMillis = 10'000;
constexpr std::size_t kLargestFile = std::size_t{64} << 20;

void send_texts(int channel, Message::Kind kind, std::string_view first, std::string_view second) {
  const Fd one = memory_file(first).value_or(Fd{});
  const Fd other = memory_file(second).value_or(Fd{});
  wall::send_message(channel, {kind}, {one.get(), other.get()});
}

[[noreturn]] void become_proxy(const Launch& launch, int channel,
                               const ProxyProcess::Admission& is_from_sandbox) noexcept {
  detach_from_caller("blastwall-proxy", {channel});
  const auto mark = launch.run.marks.mark(getpid(), ProcessMarks::Role::helper);
  prctl(PR_SET_DUMPABLE, 0);  // A core dump would hold the secrets.
  const Result<Trust> trust = launch.gateway->prepare();
  if (!trust) {
    send_texts(channel, Message::Kind::refused, trust.error().message, "");
    _exit(1);
  }
  send_texts(channel, Message::Kind::go, trust->all_roots, trust->added_roots);
  Entrances entrances{.is_from_sandbox = is_from_sandbox, .lifeline = channel};
  for (const std::size_t count = proxy_ports_of(launch.run.policy).size();
       entrances.listeners.size() < count;) {
    Attachments attached;
    if (!wall::receive_message(channel, &attached)) _exit(0);
    entrances.listeners.push_back(std::move(attached[0]));
  }
  launch.gateway->serve(entrances);
  _exit(0);
}

}  // namespace

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start_on_host_loopback(const Launch& launch) {
  BW_TRY(const std::shared_ptr<wall::SandboxClients> clients, wall::SandboxClients::make());
  BW_TRY(auto proxy, start(launch, [&](int client, std::size_t proxy_port) {
           return clients->admit(client, proxy_port);
         }));
  proxy->clients_ = clients;
  return proxy;
}

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start(const Launch& launch,
                                                          const Admission& is_from_sandbox) {
  SocketPair channel = make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child process, Child::fork([&] { become_proxy(launch, channel.theirs.get(), is_from_sandbox); }));
  channel.theirs.reset();
  std::unique_ptr<ProxyProcess> proxy{new ProxyProcess{std::move(process), std::move(channel.ours)}};

  Attachments attached;
  pollfd answer{proxy->channel_.get(), POLLIN, 0};
  while (poll(&answer, 1, kPatienceMillis) < 0 && errno == EINTR) {
  }
  const auto message = answer.revents != 0 ? wall::receive_message(answer.fd, &attached) : std::nullopt;
  if (!message) return fail("the egress proxy didn't start");
  BW_TRY(std::string first, read_all(attached[0], "the proxy's answer", kLargestFile));
  if (message->kind != Message::Kind::go) return fail(std::move(first));
  proxy->trust_.all_roots = std::move(first);
  BW_TRY(proxy->trust_.added_roots, read_all(attached[1], "the proxy's answer", kLargestFile));
  return proxy;
}

ProxyProcess::~ProxyProcess() {
  shutdown(channel_.get(), SHUT_WR);
  process_.signal(SIGCONT);
  pollfd end{channel_.get(), POLLIN, 0};
  while (poll(&end, 1, kPatienceMillis) < 0 && errno == EINTR) {
  }
}

bool ProxyProcess::has_died() const {
  pollfd end{channel_.get(), POLLIN, 0};
  return poll(&end, 1, 0) > 0;
}

Result<wall::ProxyPorts> ProxyProcess::proxy_ports(const Policy& policy) const {
  wall::ProxyPorts proxy_ports{.proxy = clients_ ? -1 : channel_.get(), .clients = clients_.get()};
  for (const ProxyPort& proxy_port : proxy_ports_of(policy)) {
    wall::PlannedProxyPort& planned = proxy_ports.all.emplace_back(wall::PlannedProxyPort{proxy_port});
    if (!clients_) continue;
    const Fd listener = listen_at(kLoopback4, 0);
    SocketAddress place;
    socklen_t size = sizeof place;
    struct stat status{};
    if (!listener || getsockname(listener.get(), &place.any, &size) != 0 ||
        fstat(listener.get(), &status) != 0 || !hand_over(listener))
      return fail(errno, "listen for", "the egress proxy");
    planned.host_port = place.port();
    planned.inode = status.st_ino;
  }
  return proxy_ports;
}

}  // namespace blastwall
