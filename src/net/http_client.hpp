#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"

// Requests that blastwall makes for itself, through libcurl, which is loaded on first use.
namespace blastwall::net {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpReply {
  int status = 0;
  HttpHeaders headers;  ///< Names are in lower case.
  std::string body;     ///< Empty if the request had `on_body`.

  /// The first value under this lower-case name, or empty.
  [[nodiscard]] std::string_view header(std::string_view name) const;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;  ///< http or https.
  HttpHeaders headers;
  std::string body;
  /// For all of it: looking up the name, connecting, and the reply's last byte.
  std::optional<Clock::time_point> deadline;
  std::size_t max_body_bytes = std::size_t{16} << 20;  ///< Of the reply, unless `on_body` takes it.

  // Each may return false to cancel. They are called on the calling thread, and must not throw.
  std::function<bool(const HttpReply&)> on_head;
  std::function<bool(std::string_view)> on_body;
  std::stop_token stop;  ///< Cancels from another thread, at once.
};

/// Any status is a reply, and a redirect is not followed. The failure's errno is ETIMEDOUT past the deadline,
/// ECANCELED if cancelled, and EMSGSIZE past a limit. The user's proxy variables apply, except to loopback,
/// and so do SSL_CERT_FILE and SSL_CERT_DIR. Safe to use from several threads.
[[nodiscard]] Result<HttpReply> fetch(const HttpRequest& request);

/// Keeps its connection alive between requests. For one thread at a time.
class HttpSession {
 public:
  /// As `net::fetch`. A request is never sent twice, even if the kept connection breaks. The failure's kind
  /// is ENOTCONN if nothing was sent, so that another try is safe.
  [[nodiscard]] Result<HttpReply> fetch(const HttpRequest& request);

 private:
  std::shared_ptr<void> connections_;
};

}  // namespace blastwall::net
