#pragma once

#include <functional>

#include "net/http.hpp"
#include "net/stream.hpp"

// JSON over HTTP on a socket that the caller has connected, as container engines and Firecracker offer it.
namespace blastwall::net {

struct ApiReply {
  Head head;  ///< Its status is 0 until it has come.
  std::string body;

  [[nodiscard]] bool is_success() const { return head.status / 100 == 2; }
};

/// Queues a request.
void send_request(Stream& api, std::string method, std::string target, const std::string& body);
/// `meanwhile` is called after each piece of the reply and several times a second, and its failure ends the
/// wait. It may take from the body. Other failures have the errno EPROTO, EMSGSIZE or EPIPE, and complete
/// "the server".
[[nodiscard]] Result<ApiReply> read_reply(Stream& api, std::size_t largest_body,
                                          const std::function<Result<>(ApiReply&)>& meanwhile);

}  // namespace blastwall::net
