#include "runtime/firecracker/api.hpp"

#include <cerrno>

#include "base/json.hpp"
#include "base/text.hpp"
#include "net/http.hpp"

namespace blastwall::firecracker {
namespace {

constexpr std::size_t kLongestReply = 16384;
constexpr std::chrono::milliseconds kPause{50};

std::string refusal(const std::string& path, const std::string& reply) {
  const Json body = parse_json(reply).value_or(Json{});
  const auto fault = body.find("fault_message");
  const std::string cause = fault != body.end() && fault->is_string() ? fault->get<std::string>() : reply;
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
  net::Head request{.method = "PUT", .target = path};
  request.set("Host", "localhost");
  request.set("Content-Type", "application/json");
  request.set("Content-Length", std::to_string(body.size()));
  api.send(request.text() + body);

  net::HttpParser parser{net::HttpParser::Kind::reply};
  std::string reply;
  bool is_garbled = false;
  const auto consume = [&](std::string_view input) {
    const auto used = parser.feed(input, [&](std::string_view part) { reply += part; });
    is_garbled = !used || reply.size() > kLongestReply;
    return used.value_or(0);
  };
  const auto is_over = [&] { return is_garbled || parser.is_done(); };
  while (!is_over()) {
    api.flush();
    const net::Flow flow = api.take_until(net::in(kPause), consume, is_over);
    if (is_over()) break;
    if (flow != net::Flow::waiting) return fail("Firecracker didn't answer " + path, Errno{EPIPE});
    BW_CHECK(wait());
  }
  if (is_garbled) return fail(concat("the answer to ", path, " is not Firecracker's"));
  return parser.head().status / 100 == 2 ? Result<>{} : fail(refusal(path, reply));
}

}  // namespace blastwall::firecracker
