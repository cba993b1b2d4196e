#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "base/host.hpp"
#include "base/text.hpp"
#include "net/http.hpp"
#include "net/stream.hpp"

namespace blastwall::net {

/// One request, read whole, and the way to answer it: either `reply`, or `begin` and any number of `write`s.
class Exchange {
 public:
  Exchange(Stream& stream, Head its_head, std::string its_body, bool keeps_alive);

  const Head head;
  const std::string body;

  /// The target without its query.
  [[nodiscard]] std::string_view path() const;
  void reply(int status, std::vector<Field> fields = {}, std::string_view content = {});
  /// In plain text.
  void refuse(int status, std::string_view why);
  void begin(int status, std::vector<Field> fields);
  /// Waits until the part is sent. False if the client has left or doesn't read.
  bool write(std::string_view part);
  /// Also true once the server is stopping. It doesn't wait.
  [[nodiscard]] bool has_client_left() const;
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// For the server: ends a reply that has begun, and says whether the connection can take another request.
  bool finish();

 private:
  std::string head_text(int status, std::vector<Field> fields);
  bool send(std::string_view data);

  Stream& stream_;
  bool keeps_alive_;
  bool has_begun_ = false;
  bool is_chunked_ = false;
  bool is_broken_ = false;
};

struct HttpServerOptions {
  Address address = kLoopback4;
  std::uint16_t port = 0;  ///< 0 takes a free one.
  /// What `Host` may name besides the loopback. `*` is any: safe only if requests carry a credential.
  Strings hosts;
  std::size_t max_body_bytes = std::size_t{16} << 20;
  std::size_t max_connections = 512;
  std::chrono::milliseconds request_patience{30'000};  ///< For its head, and again for its body.
  std::chrono::milliseconds idle_patience{120'000};
  /// May refuse a request by its head, before the body is read. The failure's kind is the status.
  std::function<Result<>(const Head&)> admit;
  /// Answers for the server itself: a request that is refused, or one whose handler failed. Plain text if
  /// empty.
  std::function<void(Exchange&, int status, std::string_view why)> refuse;
};

/// HTTP/1.1 with a thread for each connection. It refuses a foreign `Host`, and an `Origin` that is neither
/// the loopback nor the request's own host, so that a web page can't reach it.
class HttpServer {
 public:
  /// Called on several threads at once. One that throws, or doesn't answer, gives 500.
  using Handler = std::function<void(Exchange&)>;

  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> start(HttpServerOptions options, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Stops listening and reading, and waits for the handlers, whose replies are still sent.
  ~HttpServer();

  [[nodiscard]] Endpoint endpoint() const;

 private:
  struct State;
  explicit HttpServer(std::shared_ptr<State> state) : state_{std::move(state)} {}

  std::shared_ptr<State> state_;
};

/// PORT, which means the loopback, or HOST:PORT with an address or `localhost`. Port 0 takes a free one.
[[nodiscard]] Result<HttpServerOptions> options_to_listen_at(std::string_view place);

}  // namespace blastwall::net
