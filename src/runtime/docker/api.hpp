#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/fd.hpp"
#include "base/json.hpp"
#include "net/local_api.hpp"

// The Engine API on a Unix socket. All that an engine says is untrusted.
namespace blastwall::docker {

/// 0 for a value of another type.
[[nodiscard]] std::uint64_t number_of(const Json& value);
/// Short and printable.
[[nodiscard]] std::string shown(std::string_view text);
[[nodiscard]] std::string in_url(std::string_view text);

struct Request {
  std::string method = "GET";
  std::string path;
  std::string body;
  std::chrono::seconds patience{60};
  std::function<bool()> is_cancelled;
  /// Takes the body of a success line by line, and each line renews the patience.
  std::function<Result<>(std::string_view)> on_line;
};

using Reply = net::ApiReply;
[[nodiscard]] std::string complaint_in(const Reply& reply);

class Api {
 public:
  /// Agrees on a version.
  [[nodiscard]] static Result<Api> reach(const std::string& socket);

  /// Any status is a reply.
  [[nodiscard]] Result<Reply> send(const Request& request) const;
  /// The body of a success. Otherwise the failure is "can't <purpose>: ...", with the status as its kind.
  [[nodiscard]] Result<Json> ask(const Request& request, std::string_view purpose) const;
  /// The connection, with the reply still to be read.
  [[nodiscard]] Result<Fd> begin(const Request& request) const;

  [[nodiscard]] const std::string& socket() const { return socket_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] bool is_podman() const { return is_podman_; }

 private:
  std::string socket_;
  std::string version_;
  bool is_podman_ = false;
};

}  // namespace blastwall::docker
