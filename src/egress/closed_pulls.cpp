#include "egress/closed_pulls.hpp"

#include "base/escaping.hpp"
#include "base/json.hpp"
#include "egress/requests.hpp"
#include "policy/url_rule.hpp"

namespace blastwall::egress {
namespace {

Result<Json> ask_forge(const Route& route, net::Head head, std::string target) {
  constexpr std::size_t kLongestAnswer = std::size_t{4} << 20;
  head.method = "GET";
  head.target = std::move(target);
  for (const char* name : {"Transfer-Encoding", "Content-Length", "Expect", "Accept-Encoding"})
    head.erase(name);
  BW_TRY(const std::unique_ptr<Route> twin, route.twin());
  BW_TRY(net::Stream * server, twin->connect());
  server->send(head.text());
  net::HttpParser reply{net::HttpParser::Kind::reply};
  const auto body = server->drain(net::in(kPatience))
                        ? read_rest(*server, reply, kLongestAnswer, net::in(kPatience))
                        : std::nullopt;
  return parse_json(body.value_or(""));
}

}  // namespace

bool is_branch_of_closed_pull(const Route& route, const net::Head& deletion) {
  constexpr std::string_view kBranches = "/git/refs/heads/";
  const std::string path = percent_decoded(deletion.target);
  const std::size_t end = path.find(kBranches);
  if (end == kNowhere || path != RequestPath{deletion.target}.lax) return false;
  const std::string repository = percent_encoded(path.substr(0, end), "/-._");
  const std::string branch = percent_encoded(path.substr(end + kBranches.size()), "/-._");
  const auto steps = split(repository, '/');
  if (steps.size() < 3 || steps[steps.size() - 3] != "repos") return false;
  const Json ref = ask_forge(route, deletion, concat(repository, "/git/ref/heads/", branch)).value_or(Json{});
  // A repository may delete a merged branch by itself, and the client expects to hear that from the server.
  if (text_at(ref, "status") == "404") return true;
  const std::string& tip = text_at(ref, "object", "sha");
  if (tip.empty()) return false;
  const Json pulls =
      ask_forge(route, deletion,
                concat(repository, "/pulls?state=closed&head=", steps[steps.size() - 2], ":", branch))
          .value_or(Json{});
  return pulls.is_array() &&
         std::ranges::any_of(pulls, [&](const Json& pull) { return text_at(pull, "head", "sha") == tip; });
}

}  // namespace blastwall::egress
