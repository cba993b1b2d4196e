#include "net/http_client.hpp"

#include <cerrno>

#include "support/canned_server.hpp"
#include "support/session.hpp"

namespace blastwall::net {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kOpenHead = "HTTP/1.1 200 OK\r\n\r\n";

class HttpClient : public testing::Test {
 protected:
  static int failure_of(const HttpRequest& request) {
    const auto reply = fetch(request);
    return reply ? -1 : reply.error().error_number();
  }

  CannedServer server;
};

TEST_F(HttpClient, SendsWhatItIsGivenAndReturnsAnyStatus) {
  server.play([](const auto& send) {
    send(
        "HTTP/1.1 103 Early\r\nLink: x\r\n\r\nHTTP/1.1 404 No\r\nX-Note:  a: b \r\nTransfer-Encoding: "
        "chunked\r\n\r\n"
        "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n");
  });
  const std::string body{"a\0b", 3};
  const HttpReply reply = fetch({"PUT", server.url() + "/p?q=1", {{"X-Mine", "1"}}, body}).value();
  EXPECT_EQ(reply.status, 404);
  EXPECT_EQ(reply.body, "abc");
  EXPECT_EQ(reply.header("x-note"), "a: b");
  EXPECT_EQ(reply.header("link"), "");
  EXPECT_THAT(server.requests().at(0),
              AllOf(StartsWith("PUT /p?q=1 "), HasSubstr("X-Mine: 1\r\n"), EndsWith(body)));
}

TEST_F(HttpClient, FollowsNoRedirect) {
  server.play([&](const auto& send) { send("HTTP/1.1 307 -\r\nLocation: " + server.url() + "/b\r\n\r\n"); });
  EXPECT_EQ(fetch({.url = server.url()}).value().status, 307);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(HttpClient, RefusesOtherSchemesAndSplitHeads) {
  const Scratch scratch;
  server.answer("");
  EXPECT_FALSE(fetch({.url = "file://" + scratch.write("ws/a", "text")}));
  EXPECT_FALSE(fetch({.url = "gopher" + server.url().substr(4)}));
  EXPECT_FALSE(fetch({.url = server.url() + "/a\r\nX: y"}));
  EXPECT_FALSE(fetch({.method = "GET / HTTP/1.1\r\nX:", .url = server.url()}));
  EXPECT_FALSE(fetch({.url = server.url(), .headers = {{"A", "b\r\nX: y"}}}));
  EXPECT_THAT(server.requests(), testing::IsEmpty());
}

TEST_F(HttpClient, EndsADrippingReplyAtTheDeadline) {
  server.drip(kOpenHead, " ");
  EXPECT_EQ(failure_of({.url = server.url(), .deadline = Clock::now() + std::chrono::milliseconds{100}}),
            ETIMEDOUT);
  EXPECT_EQ(failure_of({.url = server.url(), .deadline = Clock::now() - std::chrono::seconds{1}}), ETIMEDOUT);
}

TEST_F(HttpClient, BoundsAnEndlessHeadOrBody) {
  server.drip(kOpenHead, "0123456789");
  EXPECT_EQ(failure_of({.url = server.url(), .max_body_bytes = 50}), EMSGSIZE);
  server.drip("HTTP/1.1 200 OK\r\n", "X: " + std::string(8000, 'x') + "\r\n");
  EXPECT_EQ(failure_of({.url = server.url()}), EMSGSIZE);
}

TEST_F(HttpClient, StreamsUntilACallbackCancels) {
  server.drip(kOpenHead, "x");
  std::string seen;
  const auto on_head = [&](const HttpReply& head) { return !(seen += std::to_string(head.status)).empty(); };
  const auto on_body = [&](std::string_view part) { return (seen += part).size() < 8; };
  EXPECT_EQ(failure_of({.url = server.url(), .max_body_bytes = 1, .on_head = on_head, .on_body = on_body}),
            ECANCELED);
  EXPECT_THAT(seen, StartsWith("200xxxxx"));
  EXPECT_EQ(failure_of({.url = server.url(), .on_head = [](const HttpReply&) { return false; }}), ECANCELED);
}

TEST_F(HttpClient, IsCancelledFromAnotherThread) {
  std::stop_source source;
  server.play([&](const auto& send) {
    send(kOpenHead);
    source.request_stop();
    while (send(" ")) std::this_thread::sleep_for(std::chrono::milliseconds{2});
  });
  EXPECT_EQ(failure_of({.url = server.url(), .stop = source.get_token()}), ECANCELED);
}

TEST_F(HttpClient, UsesTheUsersProxyExceptForLoopback) {
  CannedServer proxy;
  proxy.answer("by proxy");
  server.answer("direct");
  const ScopedVariable used{"http_proxy", proxy.url()};
  const ScopedVariable exceptions{"no_proxy", "other.invalid"};
  EXPECT_EQ(fetch({.url = "http://far.invalid/a"}).value().body, "by proxy");
  EXPECT_EQ(fetch({.url = server.url()}).value().body, "direct");
}

}  // namespace
}  // namespace blastwall::net
