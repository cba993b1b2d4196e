#include "runtime/firecracker/api.hpp"

#include <cerrno>

#include "base/json.hpp"
#include "base/text.hpp"
#include "net/local_api.hpp"

namespace blastwall::firecracker {
namespace {

constexpr std::size_t kLongestReply = 16384;

std::string refusal(const std::string& path, const std::string& reply) {
  const Json body = parse_json(reply).value_or(Json{});
  const std::string& fault = text_at(body, "fault_message");
  const std::string& cause = fault.empty() ? reply : fault;
  const bool is_about_kvm = lowercase(cause).find("kvm") != std::string::npos;
  return concat("Firecracker refused ", path, ": ", printable(shorten(cause, 500)),
                is_about_kvm
                    ? "; it needs KVM: turn virtualisation on and join the group that owns /dev/kvm, "
                      "or name a fallback, as in --runtime firecracker,docker"
                    : "");
}

}  // namespace

Result<> put(net::Stream& api, const std::string& path, const std::string& body,
             const std::function<Result<>()>& wait) {
  net::send_request(api, "PUT", path, body);
  const auto reply =
      net::read_reply(api, kLongestReply, [&](const net::ApiReply& /*so_far*/) { return wait(); });
  if (reply) return reply->is_success() ? Result<>{} : fail(refusal(path, reply->body));
  const int error = reply.error().error_number();
  if (error == EPIPE) return fail("Firecracker didn't answer " + path, Errno{EPIPE});
  return error != 0 ? fail(concat("the answer to ", path, " is not Firecracker's"))
                    : tl::unexpected(reply.error());
}

}  // namespace blastwall::firecracker
