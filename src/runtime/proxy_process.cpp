#include "runtime/proxy_process.hpp"

#include <poll.h>
#include <sys/prctl.h>

#include <cerrno>

#include <csignal>
#include "base/daemon.hpp"
#include "base/files.hpp"
#include "base/loopback.hpp"
#include "base/socket_address.hpp"
#include "wall/broker/socket_copies.hpp"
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

}  // namespace

struct ProxyProcess::Setup {
  const Launch& launch;
  Entrances entrances;
  std::size_t proxy_ports = 0;
  bool lasts = false;
  bool prepares = false;
  Fd channel;

  bool lacks_listener() const {
    return entrances.listeners.size() < proxy_ports ||
           (entrances.redirections != nullptr &&
            (!entrances.redirect_port || (proxy_ports > 0 && !entrances.name_server)));
  }

  bool receive_listener() {
    Attachments attached;
    if (!wall::receive_message(channel.get(), &attached)) return false;
    if (entrances.listeners.size() < proxy_ports) {
      entrances.listeners.push_back(std::move(attached[0]));
    } else {
      (entrances.redirect_port ? entrances.name_server : entrances.redirect_port) = std::move(attached[0]);
    }
    return true;
  }

  std::vector<int> listeners() const {
    std::vector<int> numbers{entrances.redirect_port.get(), entrances.name_server.get()};
    for (const Fd& listener : entrances.listeners) numbers.push_back(listener.get());
    std::erase(numbers, -1);
    return numbers;
  }

  [[noreturn]] void become_proxy() noexcept {
    std::vector<int> kept = listeners();
    kept.push_back(channel.get());
    detach_from_caller("blastwall-proxy", std::move(kept));
    const auto mark = launch.run.marks.mark(getpid(), ProcessMarks::Role::helper);
    prctl(PR_SET_DUMPABLE, 0);  // A core dump would hold the secrets.
    if (prepares) {
      const Result<Trust> trust = launch.gateway->prepare(lasts);
      if (!trust) {
        send_texts(channel.get(), Message::Kind::refused, trust.error().message, "");
        _exit(1);
      }
      send_texts(channel.get(), Message::Kind::go, trust->all_roots, trust->added_roots);
    }
    entrances.lifeline = channel.get();
    while (lacks_listener()) {
      if (!receive_listener()) _exit(0);
    }
    launch.gateway->serve(entrances);
    _exit(0);
  }
};

ProxyProcess::ProxyProcess(std::unique_ptr<Setup> setup) : setup_{std::move(setup)} {
  SocketPair channel = make_channel();
  channel_ = std::move(channel.ours);
  setup_->channel = std::move(channel.theirs);
}

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start(const Launch& launch,
                                                          const Admission& is_from_sandbox) {
  std::unique_ptr<ProxyProcess> proxy{new ProxyProcess{std::make_unique<Setup>(
      Setup{launch, {.is_from_sandbox = is_from_sandbox}, proxy_ports_of(launch.run.policy).size()})}};
  BW_CHECK(proxy->start_prepared());
  return proxy;
}

Result<std::unique_ptr<ProxyProcess>> ProxyProcess::start_for_wall(const Launch& launch,
                                                                   const wall::Spec& spec,
                                                                   wall::ProxyPorts& ports) {
  BW_TRY(const std::shared_ptr<Redirections> redirections, Redirections::make());
  if (spec.has_namespaces) ports.all = proxy_ports_of(launch.run.policy);
  // An overlay's sandbox ends whenever it is idle, and the next gets what has been allowed since.
  const bool lasts = spec.lasts && spec.layers.empty();
  std::unique_ptr<ProxyProcess> proxy{new ProxyProcess{
      std::make_unique<Setup>(Setup{launch, {.redirections = redirections.get()}, ports.all.size(), lasts})}};
  if (lasts || spec.policy.has_proxy()) {
    BW_CHECK(proxy->start_prepared());
  } else if (spec.lasts || launch.call == 0) {
    BW_CHECK(proxy->fork());  // A daemon or a server has no moment at which it could do so later.
  }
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
  if (!listener || getsockname(listener.get(), &place.any, &size) != 0 || !proxy->hand_over(listener))
    return fail(errno, "listen for", "the egress proxy");
  ports.redirect_port = {kLoopback4, place.port()};
  ports.redirect_inode = wall::inode_of_socket(listener);
  return proxy;
}

Result<> ProxyProcess::fork() {
  const std::unique_ptr<Setup> setup = std::move(setup_);
  if (!channel_) return fail(errno, "make", "a socket pair");
  BW_TRY(Child process, Child::fork([&] { setup->become_proxy(); }));
  process_.emplace(std::move(process));
  return {};
}

void ProxyProcess::add_events(std::vector<pollfd>& events) const {
  if (!setup_) return;
  for (const int fd : setup_->lacks_listener() ? std::vector{setup_->channel.get()} : setup_->listeners())
    events.push_back({fd, POLLIN, 0});
}

bool ProxyProcess::is_needed() {
  while (setup_) {
    std::vector<pollfd> events;
    add_events(events);
    if (poll(events.data(), events.size(), 0) <= 0) return false;
    if (!setup_->lacks_listener() || !setup_->receive_listener()) return true;
  }
  return false;
}

// If it can't start, its listeners close, and the sandbox has no network.
void ProxyProcess::wake() { static_cast<void>(fork()); }

Result<> ProxyProcess::start_prepared() {
  setup_->prepares = true;
  BW_CHECK(fork());
  Attachments attached;
  pollfd answer{channel_.get(), POLLIN, 0};
  while (poll(&answer, 1, kPatienceMillis) < 0 && errno == EINTR) {
  }
  const auto message = answer.revents != 0 ? wall::receive_message(answer.fd, &attached) : std::nullopt;
  if (!message) return fail("the egress proxy didn't start");
  BW_TRY(std::string first, read_all(attached[0], "the proxy's answer", kLargestFile));
  if (message->kind != Message::Kind::go) return fail(std::move(first));
  trust_.all_roots = std::move(first);
  BW_TRY(trust_.added_roots, read_all(attached[1], "the proxy's answer", kLargestFile));
  return {};
}

ProxyProcess::~ProxyProcess() {
  if (!process_) return;
  shutdown(channel_.get(), SHUT_WR);
  process_->signal(SIGCONT);
  pollfd end{channel_.get(), POLLIN, 0};
  while (poll(&end, 1, kPatienceMillis) < 0 && errno == EINTR) {
  }
}

bool ProxyProcess::has_died() const {
  pollfd end{channel_.get(), POLLIN, 0};
  return poll(&end, 1, 0) > 0;
}

}  // namespace blastwall
