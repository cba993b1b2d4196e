#include "net/http_server.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "base/oversize.hpp"
#include "base/socket_address.hpp"

namespace blastwall::net {
namespace {

constexpr std::chrono::seconds kPatienceWithReader{30};

std::string_view reason_for(int status) {
  constexpr auto kReasons =
      std::to_array<std::pair<int, std::string_view>>({{200, "OK"},
                                                       {201, "Created"},
                                                       {202, "Accepted"},
                                                       {204, "No Content"},
                                                       {400, "Bad Request"},
                                                       {401, "Unauthorized"},
                                                       {403, "Forbidden"},
                                                       {404, "Not Found"},
                                                       {405, "Method Not Allowed"},
                                                       {406, "Not Acceptable"},
                                                       {408, "Request Timeout"},
                                                       {409, "Conflict"},
                                                       {413, "Content Too Large"},
                                                       {415, "Unsupported Media Type"},
                                                       {429, "Too Many Requests"},
                                                       {431, "Request Header Fields Too Large"},
                                                       {500, "Internal Server Error"},
                                                       {503, "Service Unavailable"}});
  const auto* found = std::ranges::find(kReasons, status, &std::pair<int, std::string_view>::first);
  return found == kReasons.end() ? "" : found->second;
}

tl::unexpected<Failure> refusal(int status, std::string why) {
  return fail(std::move(why), HttpStatus{status});
}

tl::unexpected<Failure> too_large(const HttpServerOptions& options) {
  return refusal(413, "the body is " + larger_than(options.max_body_bytes));
}

Result<> check_incoming(const Head& head, const HttpServerOptions& options) {
  const auto host = parse_authority(head.value("host"));
  if (!host || head.count("host") != 1) return refusal(400, "the request needs one valid Host");
  if (!host->host.is_loopback() && !contains(options.hosts, "*") && !contains(options.hosts, host->host.name))
    return refusal(403, "the request's Host is not this server");
  if (head.count("origin") > 0) {
    const std::string_view text = head.value("origin");
    const std::size_t slashes = text.find("://");
    const auto origin = parse_authority(slashes == std::string_view::npos ? "" : text.substr(slashes + 3));
    if (!origin || head.count("origin") > 1 || (!origin->host.is_loopback() && *origin != *host))
      return refusal(403, "requests from that Origin are refused");
  }
  if (options.admit) BW_CHECK(options.admit(head));
  const std::string_view digits = head.value("content-length");
  std::uint64_t length = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), length);
  if (length > options.max_body_bytes) return too_large(options);
  return {};
}

/// A failure without a status means that the client has gone.
Result<std::string> read_request(Stream& stream, HttpParser& parser, const HttpServerOptions& options) {
  std::string body;
  Result<> health;
  const HttpParser::OnBody on_body = [&](std::string_view part) {
    if (body.size() + part.size() > options.max_body_bytes) health = too_large(options);
    if (health) body += part;
  };
  const Stream::Consumer feed = [&](std::string_view input) {
    const auto used = parser.feed(input, on_body);
    if (!used && health) health = tl::unexpected(used.error());
    return used.value_or(0);
  };
  const auto read_until = [&](bool (HttpParser::*is_there)() const) -> Result<> {
    const Flow flow = stream.take_until(in(options.request_patience), feed,
                                        [&] { return !health || (parser.*is_there)(); });
    if (flow == Flow::moved) return health;
    return refusal(flow == Flow::waiting ? 408 : 0, "the request took too long to arrive");
  };
  BW_CHECK(read_until(&HttpParser::has_head));
  BW_CHECK(check_incoming(parser.head(), options));
  if (!parser.is_done() && contains(parser.head().tokens("expect"), "100-continue"))
    stream.send("HTTP/1.1 100 Continue\r\n\r\n");
  BW_CHECK(read_until(&HttpParser::is_done));
  return body;
}

}  // namespace

Exchange::Exchange(Stream& stream, Head its_head, std::string its_body, bool keeps_alive)
    : head{std::move(its_head)}, body{std::move(its_body)}, stream_{stream}, keeps_alive_{keeps_alive} {}

std::string_view Exchange::path() const {
  return std::string_view{head.target}.substr(0, head.target.find('?'));
}

std::string Exchange::head_text(int status, std::vector<Field> fields) {
  has_begun_ = true;
  // No value may start a field of its own.
  for (Field& field : fields) field.value = printable(field.value);
  fields.push_back({"X-Content-Type-Options", "nosniff"});
  if (status == 401) fields.push_back({"WWW-Authenticate", "Bearer"});
  if (!keeps_alive_ || head.is_version_1_0) fields.push_back({"Connection", "close"});
  return Head{.status = status, .reason = std::string{reason_for(status)}, .fields = std::move(fields)}
      .text();
}

bool Exchange::send(std::string_view data) {
  if (is_broken_) return false;
  stream_.send(data);
  is_broken_ = !stream_.drain(in(kPatienceWithReader));
  return !is_broken_;
}

void Exchange::reply(int status, std::vector<Field> fields, std::string_view content) {
  if (status != 204) fields.push_back({"Content-Length", std::to_string(content.size())});
  send(concat(head_text(status, std::move(fields)), head.method == "HEAD" ? "" : content));
}

void Exchange::refuse(int status, std::string_view why) {
  reply(status, {{"Content-Type", "text/plain; charset=utf-8"}}, concat(why, "\n"));
}

void Exchange::begin(int status, std::vector<Field> fields) {
  is_chunked_ = !head.is_version_1_0 && head.method != "HEAD";
  if (is_chunked_) fields.push_back({"Transfer-Encoding", "chunked"});
  send(head_text(status, std::move(fields)));
}

bool Exchange::write(std::string_view part) {
  if (head.method == "HEAD") return false;
  return is_chunked_ && !part.empty() ? send(as_chunk(part)) : send(part);
}

bool Exchange::has_client_left() const {
  pollfd event{stream_.fd(), POLLRDHUP, 0};
  return is_broken_ || poll(&event, 1, 0) > 0;
}

bool Exchange::finish() {
  if (is_chunked_) send(as_chunk(""));
  return keeps_alive_ && !head.is_version_1_0 && !is_broken_;
}

struct HttpServer::State : std::enable_shared_from_this<State> {
  HttpServerOptions options;
  Handler handler;
  Fd listener;
  std::thread acceptor;
  std::mutex mutex;
  std::condition_variable has_fewer;
  std::set<int> connections;
  std::atomic<bool> is_stopping = false;

  void refuse(Stream& stream, int status, std::string_view why) const {
    Exchange exchange{stream, {}, {}, false};
    options.refuse(exchange, status, why);
  }

  bool serve_request(Stream& stream) const {
    if (!stream.has_unread() && !await({{stream, true}}, in(options.idle_patience))) return false;
    HttpParser parser{HttpParser::Kind::request};
    auto body = read_request(stream, parser, options);
    if (!body) {
      if (body.error().http_status() != 0) refuse(stream, body.error().http_status(), body.error().message);
      return false;
    }
    Exchange exchange{stream, std::move(parser.head()), std::move(*body), parser.keeps_alive()};
    try {
      handler(exchange);
    } catch (const std::exception&) {
      if (exchange.has_begun()) return false;  // Without its last chunk, it can't pass for a whole reply.
    }
    if (!exchange.has_begun()) options.refuse(exchange, 500, "the server failed to answer");
    return exchange.finish();
  }

  void serve(SocketStream& stream) {
    while (!is_stopping && serve_request(stream)) {
    }
    stream.take_leave();
    const std::scoped_lock lock{mutex};
    connections.erase(stream.fd());
    has_fewer.notify_all();
  }

  bool adopt(const std::shared_ptr<SocketStream>& stream) {
    const std::scoped_lock lock{mutex};
    if (connections.size() >= options.max_connections) return false;
    try {
      std::thread{[self = shared_from_this(), stream] { self->serve(*stream); }}.detach();
    } catch (const std::system_error&) {
      return false;
    }
    connections.insert(stream->fd());
    return true;
  }

  void accept_all() {
    while (!is_stopping) {
      Fd socket{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (!socket) {
        std::this_thread::sleep_for(std::chrono::milliseconds{5});  // Descriptors may have run out.
        continue;
      }
      const auto stream = std::make_shared<SocketStream>(std::move(socket));
      if (!adopt(stream)) refuse(*stream, 503, "there are too many connections");
    }
  }
};

Result<std::unique_ptr<HttpServer>> HttpServer::start(HttpServerOptions options, Handler handler) {
  SocketAddress place{options.address, options.port};
  socklen_t size = place.size();
  Fd listener{socket(place.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const int on = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), &place.any, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), &place.any, &size) != 0) {
    const int cause = errno;
    return fail(cause, "listen at", Endpoint{Host::of(options.address), options.port}.text());
  }
  options.port = place.port();
  if (!options.refuse) options.refuse = &Exchange::refuse;
  options.hosts.push_back(options.address.text());
  const auto state = std::make_shared<State>();
  state->options = std::move(options);
  state->handler = std::move(handler);
  state->listener = std::move(listener);
  state->acceptor = std::thread{&State::accept_all, state.get()};
  return std::unique_ptr<HttpServer>{new HttpServer{state}};
}

HttpServer::~HttpServer() {
  state_->is_stopping = true;
  shutdown(state_->listener.get(), SHUT_RDWR);
  state_->acceptor.join();
  state_->listener.reset();
  std::unique_lock lock{state_->mutex};
  for (const int connection : state_->connections) shutdown(connection, SHUT_RD);
  state_->has_fewer.wait(lock, [&] { return state_->connections.empty(); });
}

Endpoint HttpServer::endpoint() const { return {Host::of(state_->options.address), state_->options.port}; }

Result<HttpServerOptions> options_to_listen_at(std::string_view place) {
  const std::size_t colon = place.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  const std::string_view port = has_host ? place.substr(colon + 1) : place;
  const auto host = parse_host(has_host ? place.substr(0, colon) : "localhost");
  if (!host || (!host->address && !host->is_loopback()) || (port != "0" && port_in(port) == 0))
    return fail(concat("can't listen at \"", shorten(place, 80), "\"; expected PORT or ADDRESS:PORT"));
  return HttpServerOptions{.address = host->address.value_or(kLoopback4), .port = port_in(port)};
}

}  // namespace blastwall::net
