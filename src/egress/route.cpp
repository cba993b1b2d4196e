#include "egress/route.hpp"

#include <cerrno>

#include "egress/statuses.hpp"
#include "net/dial.hpp"
#include "policy/lodging.hpp"

namespace blastwall::egress {
namespace {

/// Behind an upstream proxy the host often has no resolver for outside names.
constexpr std::chrono::seconds kPatienceWithResolver{1};

tl::unexpected<Failure> unreachable(const Checkpoint& checkpoint, const Endpoint& endpoint,
                                    const Failure& cause) {
  std::string text = concat(endpoint.text(), " can't be reached: ", cause.message);
  checkpoint.note_connection(endpoint, text);
  return fail(std::move(text), HttpStatus{cause.error_number() == ETIMEDOUT ? kGatewayTimeout : kBadGateway});
}

}  // namespace

Route::Route(const ProxyContext& context, const Endpoint& endpoint, Use use)
    : context_{context},
      endpoint_{endpoint},
      use_{use},
      secrets_{context.secrets, endpoint},
      is_limited_{blastwall::is_limited(context.policy, endpoint)} {}

Result<std::unique_ptr<Route>> Route::plan(const ProxyContext& context, const Endpoint& endpoint, Use use) {
  BW_CHECK(context.checkpoint.heed(refusal_for_program(context.policy, endpoint), endpoint));
  std::unique_ptr<Route> route{new Route{context, endpoint, use}};
  BW_CHECK(route->find_addresses());
  return route;
}

Result<std::unique_ptr<Route>> Route::twin() const {
  BW_TRY(std::unique_ptr<Route> route, plan(context_, endpoint_, use_));
  route->proven_host_ = proven_host_;
  return route;
}

Result<> Route::find_addresses() {
  if (const auto pinned = pinned_address(context_.policy, endpoint_.host)) {
    addresses_ = {*pinned};
    return {};
  }
  upstream_ = context_.upstreams.proxy_for(endpoint_, use_ == Use::plain_request);
  const auto found =
      net::addresses_of(endpoint_.host, net::in(upstream_ != nullptr ? kPatienceWithResolver : kPatience));
  if (!found)
    return upstream_ != nullptr ? Result<>{} : unreachable(context_.checkpoint, endpoint_, found.error());
  addresses_ = *found;
  if (endpoint_.host.address) return {};
  std::optional<Refusal> objection;
  const auto is_refused = [&](const Address& address) {
    std::optional<Refusal> refusal = refusal_of_address(context_.policy, endpoint_, address);
    if (!objection) objection = refusal;
    return refusal.has_value();
  };
  std::erase_if(addresses_, is_refused);
  // An upstream proxy picks the address itself, so there all must be allowed.
  if (!addresses_.empty() && upstream_ == nullptr) return {};
  addresses_ = *found;
  return context_.checkpoint.heed(objection, endpoint_);
}

bool Route::is_to_model() const {
  const Policy& policy = context_.policy;
  return policy.switches.llm && (is_metered_host(endpoint_.host) ||
                                 (policy.lodging && any_covers(policy.lodging->model_hosts, endpoint_)));
}

bool Route::is_pinned_or_local() const {
  return endpoint_.host.is_loopback() || pinned_address(context_.policy, endpoint_.host).has_value();
}

const UpstreamProxy* Route::relay() const {
  const bool relays =
      use_ == Use::plain_request && upstream_ != nullptr && upstream_->kind != UpstreamProxy::Kind::socks;
  return relays ? upstream_ : nullptr;
}

Result<net::Stream*> Route::connect() {
  const bool is_new = layers_.empty();
  const Result<> added = add_layers();
  if (added && is_new) context_.checkpoint.note_connection(endpoint_);
  if (added) return &connection();
  disconnect();
  return unreachable(context_.checkpoint, endpoint_, added.error());
}

Result<> Route::add_layers() {
  const net::Deadline deadline = net::in(kPatience);
  if (layers_.empty() && upstream_ == nullptr) {
    BW_TRY(Fd socket, net::dial(addresses_, endpoint_.port, deadline));
    layers_.push_back(std::make_unique<net::SocketStream>(std::move(socket)));
  } else if (layers_.empty()) {
    auto socket = net::addresses_of(upstream_->endpoint.host, deadline).and_then([&](const auto& addresses) {
      return net::dial(addresses, upstream_->endpoint.port, deadline);
    });
    if (!socket) return fail("the upstream proxy is away: " + socket.error().message, socket.error().kind);
    layers_.push_back(std::make_unique<net::SocketStream>(std::move(*socket)));
    if (upstream_->kind == UpstreamProxy::Kind::https) BW_CHECK(add_tls(upstream_->endpoint.host, deadline));
    if (relay() == nullptr) BW_CHECK(upstream_->open_tunnel(connection(), endpoint_, deadline));
  }
  if (!proven_host_ || std::exchange(has_tls_, true)) return {};
  return add_tls(*proven_host_, deadline);
}

Result<> Route::add_tls(const Host& host, net::Deadline deadline) {
  BW_TRY(auto layer, context_.tls.connect(connection(), host, deadline));
  layers_.push_back(std::move(layer));
  return {};
}

bool Route::reuse() {
  if (!layers_.empty() && connection().take([](std::string_view) { return 0; }) != net::Flow::waiting)
    disconnect();
  return std::exchange(has_served_, true);
}

void Route::disconnect() {
  while (!layers_.empty()) layers_.pop_back();
  has_tls_ = has_served_ = false;
}

}  // namespace blastwall::egress
