#include "egress/proxy.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "base/process.hpp"
#include "egress/connection.hpp"
#include "egress/statuses.hpp"
#include "net/authority.hpp"
#include "net/http.hpp"
#include "net/roots.hpp"
#include "net/workers.hpp"

namespace blastwall::egress {
namespace {

constexpr std::size_t kMostConnections = 4096;
/// For what a program sent just before it ended.
constexpr std::chrono::milliseconds kGrace{200};

/// Each connection needs two descriptors, and for a moment a few more.
std::size_t make_room_for_connections() {
  constexpr rlim_t kSpare = 64;
  return std::min<std::size_t>(kMostConnections, (std::max(allow_descriptors(), 2 * kSpare) - kSpare) / 2);
}

}  // namespace

/// A policy with its secrets. A connection keeps the one that it began with.
struct Rules {
  std::shared_ptr<const Policy> policy;
  std::vector<HeldSecret> secrets;
};

struct Proxy::State {
  std::shared_ptr<const Rules> rules;
  Upstreams upstreams;
  net::TlsClient tls;
  std::unique_ptr<net::Authority> authority;
  std::vector<ProxyPort> proxy_ports;
  net::Workers workers;
};

Proxy::Proxy(const Policy& policy, Counters& counters, Audit audit, Witness witness, Widened widened)
    : policy_{policy},
      counters_{counters},
      checkpoint_{policy, counters, std::move(audit), std::move(witness)},
      widened_{std::move(widened)} {}

Proxy::~Proxy() = default;

Result<Trust> Proxy::prepare() {
  BW_TRY(std::vector<HeldSecret> secrets, read_secrets(policy_));
  BW_TRY(Upstreams upstreams, Upstreams::from_environment());
  BW_TRY(const net::Roots roots, net::users_roots());
  std::unique_ptr<net::Authority> authority;
  if (opens_tls(policy_)) {
    BW_TRY(authority, net::Authority::make());
  }
  const std::string own = authority ? authority->certificate_pem() : "";
  // NOLINTNEXTLINE(modernize-make-unique): its members can't be moved.
  state_.reset(
      new State{std::make_shared<Rules>(Rules{{std::shared_ptr<void>{}, &policy_}, std::move(secrets)}),
                std::move(upstreams), net::TlsClient{roots.all}, std::move(authority),
                proxy_ports_of(policy_), net::Workers{make_room_for_connections()}});
  return Trust{own + roots.all, own + roots.added};
}

void Proxy::serve(const Entrances& entrances) {
  const auto accept_from = [&](std::size_t index) {
    auto client =
        std::make_shared<Fd>(accept4(entrances.listeners[index].get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!*client) return false;
    if (auto policy = widened_ ? widened_() : nullptr; policy && policy != state_->rules->policy) {
      auto secrets = read_secrets(*policy).value_or(state_->rules->secrets);
      state_->rules = std::make_shared<Rules>(Rules{std::move(policy), std::move(secrets)});
    }
    const ProxyPort& proxy_port = state_->proxy_ports[index];
    const bool is_taken =
        state_->workers.run([this, rules = state_->rules, client, index, &proxy_port, &entrances] {
          const ProxyContext context{*rules->policy,    checkpoint_, rules->secrets,
                                     state_->upstreams, state_->tls, state_->authority.get()};
          if (!entrances.is_from_sandbox || entrances.is_from_sandbox(client->get(), index))
            serve_connection(context, std::move(*client), proxy_port);
        });
    if (!is_taken && !proxy_port.is_forward) {
      constexpr std::string_view kBusy = "blastwall: the proxy has all the connections that it can take\n";
      net::SocketStream{std::move(*client)}.send(net::plain_reply(kUnavailable, trim(kBusy), kBusy));
    }
    return true;
  };
  std::vector<pollfd> events;
  events.reserve(entrances.listeners.size() + 1);
  for (const Fd& listener : entrances.listeners) events.push_back({listener.get(), POLLIN, 0});
  events.push_back({entrances.lifeline, POLLIN, 0});
  for (bool is_last = false; !is_last;) {
    poll(events.data(), events.size(), -1);
    is_last = events.back().revents != 0;
    if (counters_.status != Status::running) break;
    for (std::size_t index = 0; index < entrances.listeners.size(); ++index) {
      if (events[index].revents == 0) continue;
      // Without a descriptor to spare, the listener would stay readable.
      if (!accept_from(index) && errno != EAGAIN) std::this_thread::sleep_for(std::chrono::milliseconds{10});
      while (is_last && accept_from(index)) {
      }
    }
  }
  if (counters_.status == Status::running) state_->workers.await_rest(net::in(kGrace));
  checkpoint_.close();
}

Result<> check_environment(const Policy& policy) {
  BW_CHECK(read_secrets(policy));
  BW_CHECK(Upstreams::from_environment());
  return {};
}

}  // namespace blastwall::egress
