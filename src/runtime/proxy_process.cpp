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

Fd next_listener(int channel) {
  Attachments attached;
  if (!wall::receive_message(channel, &attached)) _exit(0);
  return std::move(attached[0]);
}

}  // namespace

struct ProxyProcess::Setup {
  Entrances entrances;
  std::size_t proxy_ports = 0;
  bool is_awaited = true;
  bool lasts = false;

  [[noreturn]] void become_proxy(const Launch& launch, int channel) noexcept {
    detach_from_caller("blastwall-proxy", {channel});
    const auto mark = launch.run.marks.mark(getpid(), ProcessMarks::Role::helper);
    prctl(PR_SET_DUMPABLE, 0);  // A core dump would hold the secrets.
    if (is_awaited) {
      const Result<Trust> trust = launch.gateway->prepare(lasts);
      if (!trust) {
        send_texts(channel, Message::Kind::refused, trust.error().message, "");
        _exit(1);
      }
      send_texts(channel, Message::Kind::go, trust->all_roots, trust->added_roots);
    }
    entrances.lifeline = channel;
    while (entrances.listeners.size() < proxy_ports) entrances.listeners.push_back(next_listener(channel));
    if (entrances.redirections != nullptr) entrances.redirect_port = next_listener(channel);
    if (entrances.redirections != nullptr && proxy_ports > 0) entrances.name_server = next_listener(channel);
    launch.gateway->serve(entrances);
    _exit(0);
  }
};

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start(const Launch& launch,
                                                          const Admission& is_from_sandbox) {
  return start(launch, Setup{{.is_from_sandbox = is_from_sandbox}, proxy_ports_of(launch.run.policy).size()});
}

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start_for_wall(const Launch& launch,
                                                                   const wall::Spec& spec,
                                                                   wall::ProxyPorts& ports) {
  BW_TRY(const std::shared_ptr<Redirections> redirections, Redirections::make());
  if (spec.has_namespaces) ports.all = proxy_ports_of(launch.run.policy);
  // An overlay's sandbox ends whenever it is idle, and the next gets what has been allowed since.
  const bool lasts = spec.lasts && spec.layers.empty();
  BW_TRY(auto proxy, start(launch, Setup{{.redirections = redirections.get()},
                                         ports.all.size(),
                                         lasts || spec.policy.has_proxy(),
                                         lasts}));
  proxy->redirections_ = redirections;
  ports.redirections = redirections.get();
  if (spec.has_namespaces) {
    ports.proxy = proxy->channel_.get();
    ports.redirect_port = {kNameServer, ports.all[0].port};
    return proxy;
  }
  const Fd listener = listen_at(kLoopback4, 0);
  SocketAddress place;
  socklen_t size = sizeof place;
  struct stat status{};
  if (!listener || getsockname(listener.get(), &place.any, &size) != 0 ||
      fstat(listener.get(), &status) != 0 || !proxy->hand_over(listener))
    return fail(errno, "listen for", "the egress proxy");
  ports.redirect_port = {kLoopback4, place.port()};
  ports.redirect_inode = status.st_ino;
  return proxy;
}

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start(const Launch& launch, Setup setup) {
  SocketPair channel = make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child process, Child::fork([&] { setup.become_proxy(launch, channel.theirs.get()); }));
  channel.theirs.reset();
  std::unique_ptr<ProxyProcess> proxy{new ProxyProcess{std::move(process), std::move(channel.ours)}};
  if (!setup.is_awaited) return proxy;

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

}  // namespace blastwall
