#include "net/local_api.hpp"

#include <cerrno>

#include "base/text.hpp"

namespace blastwall::net {

void send_request(Stream& api, std::string method, std::string target, const std::string& body) {
  const Head head{.method = std::move(method),
                  .target = std::move(target),
                  .fields = {{"Host", "localhost"},
                             {"User-Agent", "blastwall"},
                             {"Content-Type", "application/json"},
                             {"Content-Length", std::to_string(body.size())}}};
  api.send(head.text() + body);
}

Result<ApiReply> read_reply(Stream& api, std::size_t largest_body,
                            const std::function<Result<>(ApiReply&)>& meanwhile) {
  constexpr std::chrono::milliseconds kTick{50};
  HttpParser parser{HttpParser::Kind::reply};
  ApiReply reply;
  bool is_garbled = false;
  const auto consume = [&](std::string_view input) {
    const auto used = parser.feed(input, [&](std::string_view part) { reply.body += part; });
    is_garbled = !used;
    return used.value_or(0);
  };
  while (true) {
    api.flush();
    const Flow flow = api.take(consume);
    if (is_garbled) return fail("doesn't speak HTTP", Errno{EPROTO});
    if (reply.body.size() > largest_body)
      return fail(concat("sent a reply of more than ", std::to_string(largest_body), " bytes"),
                  Errno{EMSGSIZE});
    if (parser.has_head() && reply.head.status == 0) reply.head = parser.head();
    if (parser.is_done() || (flow == Flow::ended && parser.finish())) return reply;
    if (flow == Flow::broken || flow == Flow::ended) return fail("cut the connection", Errno{EPIPE});
    BW_CHECK(meanwhile(reply));
    if (flow == Flow::waiting) static_cast<void>(await({{api, true}}, in(kTick)));
  }
}

}  // namespace blastwall::net
