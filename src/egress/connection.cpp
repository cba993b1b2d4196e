#include "egress/connection.hpp"

#include "egress/opening.hpp"
#include "egress/relay.hpp"
#include "egress/requests.hpp"
#include "egress/socks.hpp"
#include "egress/statuses.hpp"

namespace blastwall::egress {
namespace {

using net::Flow;

/// A fatal "access denied".
constexpr std::string_view kTlsRefusal{"\x15\x03\x03\x00\x02\x02\x31", 7};

class Connection {
 public:
  Connection(const ProxyContext& context, net::Stream& client) : context_{context}, client_{client} {}

  Sequel serve(const ProxyPort& proxy_port) {
    if (proxy_port.is_forward) return forward({Host::of(proxy_port.address), proxy_port.port});
    const std::string first = next_message([](std::string_view) -> std::size_t { return 1; }, false);
    if (first.empty()) {
      send_failure(client_, {"no request arrived within 10 seconds", HttpStatus{kRequestTimeout}});
      return Sequel::close;
    }
    Sequel sequel = Sequel::close;
    if (first[0] == socks::kVersion) {
      answer_socks();
    } else {
      sequel = serve_proxy_requests(context_, client_, route_);
    }
    return route_ ? serve_tunnel() : sequel;
  }

  Sequel serve(const Endpoint& endpoint) {
    return open_route(endpoint, Route::Use::tunnel) ? serve_tunnel() : Sequel::abort;
  }

 private:
  /// Empty if it doesn't come.
  std::string next_message(std::size_t (*size_of)(std::string_view), bool consumes = true) {
    std::string message;
    const auto consume = [&](std::string_view input) {
      message = input.substr(0, size_of(input));
      return consumes ? message.size() : 0;
    };
    client_.take_until(net::in(kPatience), consume, [&] { return !message.empty(); });
    return message;
  }

  Result<> open_route(const Endpoint& endpoint, Route::Use use) {
    BW_TRY(std::unique_ptr<Route> route, Route::plan(context_, endpoint, use));
    BW_CHECK(route->connect());
    route_ = std::move(route);
    return {};
  }

  /// The host's server may listen on only one of the two addresses of `localhost`.
  Sequel forward(const Endpoint& endpoint) {
    const bool is_localhost = endpoint.host.address == kLoopback4 || endpoint.host.address == kLoopback6;
    const Endpoint other{Host::of(endpoint.host.address == kLoopback4 ? kLoopback6 : kLoopback4),
                         endpoint.port};
    const bool is_open =
        open_route(endpoint, Route::Use::forward) ||
        (is_localhost && !refusal_for_tool(context_.policy, other) && open_route(other, Route::Use::forward));
    if (!is_open) return Sequel::abort;
    return route_->must_be_read() ? serve_tunnel() : relay_the_rest();
  }

  void answer_socks() {
    const std::string greeting = next_message(socks::greeting_size);
    const bool is_welcome = greeting.find(socks::kNoAuthentication, 2) != std::string::npos;
    client_.send(std::string{socks::kVersion, is_welcome ? socks::kNoAuthentication : socks::kNoMethod});
    if (!is_welcome) return;
    const Result<Endpoint> endpoint = socks::read_request(next_message(socks::message_size));
    if (!endpoint)
      return client_.send(socks::reply_with(static_cast<socks::Code>(endpoint.error().socks_code())));
    const Result<> opened = open_route(*endpoint, Route::Use::tunnel);
    if (opened) return client_.send(socks::reply_with(socks::kDone));
    client_.send(socks::reply_with(opened.error().http_status() == kForbidden ? socks::kNotAllowed
                                                                              : socks::kUnreachable));
  }

  Sequel relay_the_rest() { return relay(client_, route_->connection(), {}) ? Sequel::close : Sequel::abort; }

  Sequel serve_tunnel() {
    const Result<Opening> opening = await_opening();
    const Endpoint& endpoint = route_->endpoint();
    if (!opening) {
      const bool may_pass =
          context_.checkpoint.heed(unreadable_host(opening.error().message), endpoint).has_value();
      return may_pass && !route_->must_be_read() ? relay_the_rest() : refuse_tls();
    }
    if (opening->kind == Opening::Kind::tls) return serve_tls(opening->server_name);
    if (opening->kind == Opening::Kind::undecided) return Sequel::close;
    if (opening->kind == Opening::Kind::http || route_->is_to_model())
      return serve_tunnelled_requests(context_, client_, *route_);
    if (route_->is_limited() &&
        !context_.checkpoint.heed(refusal_of_unread(endpoint, "is not HTTP"), endpoint))
      return Sequel::abort;
    return relay_the_rest();
  }

  /// In some protocols the server speaks first, so its bytes pass meanwhile. None of the client's do.
  Result<Opening> await_opening() {
    net::Stream& server = route_->connection();
    Result<Opening> opening = Opening{};
    std::optional<net::Deadline> deadline;
    bool has_server_ended = false;
    client_.reoffer();
    while (true) {
      const Flow from_client = client_.take([&](std::string_view input) {
        opening = read_opening(input);
        return 0;
      });
      if (!opening || opening->kind != Opening::Kind::undecided) return opening;
      if (from_client == Flow::moved && !deadline) deadline = net::in(kPatience);
      if (from_client == Flow::ended && !deadline) return Opening{Opening::Kind::other};
      if (from_client == Flow::ended || from_client == Flow::broken || client_.flush() == Flow::broken)
        return opening;
      const bool listens = !has_server_ended && !client_.has_unsent();
      const Flow from_server = listens ? server.take([&](std::string_view part) {
        client_.send(part);
        return part.size();
      })
                                       : Flow::waiting;
      if (from_server == Flow::ended || from_server == Flow::broken) {
        has_server_ended = true;
        client_.finish();
      }
      if (deadline && Clock::now() > *deadline) return opening;
      if (from_client == Flow::moved || from_server != Flow::waiting) continue;
      if (!net::await({{client_, true}, {server, listens}}, deadline.value_or(net::in(kLongestSilence))) &&
          has_server_ended)
        return opening;
    }
  }

  Sequel refuse_tls() {
    client_.send(kTlsRefusal);
    return Sequel::close;
  }

  Sequel serve_tls(const std::optional<Host>& server_name) {
    const Endpoint& endpoint = route_->endpoint();
    const bool is_forward = route_->use() == Route::Use::forward;
    if (!is_forward &&
        !context_.checkpoint.heed(refusal_of_claim(context_.policy, endpoint, server_name), endpoint))
      return refuse_tls();
    if (!route_->must_be_read()) return relay_the_rest();
    if (context_.authority == nullptr) return refuse_tls();
    // A forwarded port is known by its address, while its certificate may be for `localhost`.
    const bool is_by_name = is_forward && server_name && server_name->is_loopback();
    const Host& host = is_by_name ? *server_name : endpoint.host;
    const auto opened = net::accept_tls(client_, *context_.authority, host, net::in(kPatience));
    if (!opened) return Sequel::close;
    route_->secure(host);
    const Sequel sequel = serve_tunnelled_requests(context_, **opened, *route_);
    if (sequel == Sequel::close) (*opened)->finish();
    return sequel;
  }

  const ProxyContext& context_;
  net::Stream& client_;
  std::unique_ptr<Route> route_;
};

void serve_client(ProxyContext context, Fd socket, const auto& way) {
  context.client = socket.get();
  net::SocketStream client{std::move(socket)};
  if (Connection{context, client}.serve(way) == Sequel::abort) return client.abort();
  client.take_leave();
}

}  // namespace

void serve_connection(const ProxyContext& context, Fd socket, const ProxyPort& proxy_port) {
  serve_client(context, std::move(socket), proxy_port);
}

void serve_direct_connection(const ProxyContext& context, Fd socket, const Endpoint& endpoint) {
  serve_client(context, std::move(socket), endpoint);
}

}  // namespace blastwall::egress
