#include "egress/screening.hpp"

#include <semaphore>

#include "base/escaping.hpp"
#include "base/json.hpp"
#include "egress/ancestry.hpp"
#include "egress/approval.hpp"
#include "egress/closed_pulls.hpp"
#include "egress/statuses.hpp"
#include "gate/code_text.hpp"
#include "gate/deleting_requests.hpp"
#include "gate/harm.hpp"
#include "policy/logins/tool_settings.hpp"
#include "policy/outward_kinds.hpp"
#include "policy/url_rule.hpp"

namespace blastwall::egress {
namespace {

/// Git sends the commits first, and this holds tens of thousands.
constexpr std::size_t kMostHeldOfPush = std::size_t{8} << 20;
constexpr std::size_t kMostHeldOfForm = 65536;
constexpr std::ptrdiff_t kMostPushesHeld = 8;

/// How registries and forges take a release.
constexpr auto kPublishingRequests = std::to_array<std::string_view>({"PUT */-/package/*/dist-tags/*",
                                                                      "PUT */api/v1/crates/new",
                                                                      "PUT */v2/*/manifests/*",
                                                                      "PUT */api/v2/package",
                                                                      "PUT */maven-metadata.xml",
                                                                      "PUT *.pom",
                                                                      "PUT *.jar",
                                                                      "PUT *.aar",
                                                                      "PUT *.nupkg",
                                                                      "PUT *.whl",
                                                                      "PUT *.gem",
                                                                      "PUT */packages/generic/*",
                                                                      "POST */api/v1/gems",
                                                                      "POST /legacy",
                                                                      "POST */packages/pypi",
                                                                      "POST */api/charts",
                                                                      "POST */api/publish",
                                                                      "POST */api/v1/publisher/upload",
                                                                      "POST */repos/*/releases",
                                                                      "POST */projects/*/releases",
                                                                      "POST */packages/*/releases"});

/// How they withdraw or replace one, which a person approves as publishing.
constexpr auto kWithdrawals = std::to_array<std::string_view>(
    {"*/-rev/*", "*/dist-tags/*", "*/yank", "*/api/v2/package/*", "*/releases/assets/*"});

constexpr std::string_view kForcedUpdate = "forced update";

/// GitHub takes these changes to an issue or a pull request as a DELETE, though they lose nothing.
bool only_detaches(std::string_view path) {
  auto steps = split(path, '/');
  steps.erase(steps.begin(), std::ranges::find(steps, "repos"));
  return steps.size() > 5 && is_one_of(steps[3], {"issues", "pulls"}) &&
         is_one_of(steps[5], {"labels", "assignees", "requested_reviewers"});
}

bool has_text(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

bool names_method(std::string_view name) {
  // Servers take these signs for each other.
  std::string plain = lowercase(percent_decoded(name));
  std::ranges::replace_if(plain, [](char c) { return contains(std::string_view{"_.+ $"}, c); }, '-');
  return is_one_of(plain, {"-method", "httpmethod", "-httpmethod", "x-http-method", "x-http-method-override",
                           "x-method-override"});
}

void add_methods_in_query(std::string_view query, Strings& methods) {
  const std::string pairs = replace_all(query, ";", "&");
  for (const std::string_view pair : split(pairs, '&')) {
    const std::size_t equals = pair.find('=');
    if (equals != kNowhere && names_method(pair.substr(0, equals)))
      methods.push_back(percent_decoded(pair.substr(equals + 1)));
  }
}

/// The methods that some servers would take in place of the request's own.
Strings other_methods(const net::Head& head, std::string_view body) {
  Strings methods;
  for (const net::Field& field : head.fields) {
    if (names_method(field.name)) methods.push_back(field.value);
  }
  if (const std::size_t mark = head.target.find('?'); mark != kNowhere)
    add_methods_in_query(std::string_view{head.target}.substr(mark + 1), methods);
  const std::string type = lowercase(head.value("Content-Type"));
  if (has_text(type, "json")) {
    const Json fields = parse_json(body).value_or(Json{});
    if (!text_at(fields, "_method").empty()) methods.push_back(text_at(fields, "_method"));
  } else if (has_text(type, "multipart/")) {
    const std::size_t name = std::min(body.find("name=\"_method\""), body.find("name=_method"));
    if (const std::size_t gap = body.find("\r\n\r\n", name); gap != kNowhere)
      methods.emplace_back(body.substr(gap + 4, body.find('\r', gap + 4) - gap - 4));
  } else {
    add_methods_in_query(body, methods);
  }
  for (std::string& method : methods) method = uppercase(trim(method));
  return methods;
}

bool replaces_path(const net::Field& field) {
  return is_one_of(replace_all(lowercase(field.name), "_", "-"), {"x-original-url", "x-rewrite-url"});
}

class Screening {
 public:
  Screening(const ProxyContext& context, const Route& route, net::Stream& client, net::HttpParser& request,
            net::Head& outgoing)
      : context_{context}, route_{route}, client_{client}, request_{request}, outgoing_{outgoing} {}

  Result<HeldBody> run(const std::vector<const HeldSecret*>& used) {
    const bool is_lent = std::ranges::any_of(used, [](const HeldSecret* held) { return !held->is_agents; });
    if (!is_lent && !route_.is_limited()) return HeldBody{};
    path_ = lowercase(RequestPath{head_.target}.lax);
    if (path_.ends_with('/')) path_.pop_back();
    const std::string type = lowercase(outgoing_.value("Content-Type"));
    const bool is_push =
        !request_.is_done() && (path_.ends_with("/git-receive-pack") || has_text(type, "git-receive-pack"));
    // JSON of no known length may be a stream that waits for replies.
    const bool has_fields =
        type.empty() || has_text(type, "form") ||
        (request_.framing() == net::Framing::length &&
         (has_text(type, "json") || has_text(type, "xml") || has_text(type, "text/plain"))) ||
        has_text(concat(path_, " ", type), "graphql");
    if ((has_fields || has_text(path_, "/git/refs/")) && !route_.is_to_model())
      BW_CHECK(hold(kMostHeldOfForm));
    methods_ = other_methods(outgoing_, held_.bytes);
    if (route_.is_limited()) BW_CHECK(check_disguise());
    methods_.push_back(head_.method);
    if (!is_lent) return std::move(held_);
    if (is_push && !is_allowed(kOutwardHistory)) BW_CHECK(check_push());
    BW_CHECK(check_kind(std::ranges::any_of(used, &HeldSecret::is_for_registry)));
    return std::move(held_);
  }

 private:
  Result<> hold(std::size_t most) {
    if (request_.is_done()) return {};
    if (outgoing_.count("Expect") > 0) {
      outgoing_.erase("Expect");
      client_.send("HTTP/1.1 100 Continue\r\n\r\n");
      client_.drain(net::in(kPatience));
    }
    Result<std::size_t> used = 0;
    const auto consume = [&](std::string_view input) {
      return (used = request_.feed(input, [&](std::string_view part) { held_.bytes += part; })).value_or(0);
    };
    const auto has_enough = [&] { return !used || request_.is_done() || held_.bytes.size() >= most; };
    client_.take_until(net::in(kLongestSilence), consume, has_enough);
    if (used && has_enough()) return {};
    return fail("the request can't be read: " + (used ? "it ends within its body" : used.error().message),
                HttpStatus{kBadRequest});
  }

  Result<> check_disguise() const {
    const bool is_plain = std::ranges::count(methods_, head_.method) == std::ssize(methods_) &&
                          std::ranges::none_of(head_.fields, replaces_path) &&
                          !contains(head_.tokens("Upgrade"), "websocket");
    if (is_plain) return {};
    return context_.checkpoint.heed(
        refusal_of_unread(route_.endpoint(), "asks for another method, path or protocol than it shows"),
        route_.endpoint());
  }

  bool is_allowed(std::string_view rule) const {
    const auto action = context_.policy.actions.find(rule);
    return (action != context_.policy.actions.end() && action->second == Action::log) || was_approved(rule);
  }

  bool was_approved(std::string_view rule) const {
    return is_approved(context_.policy, rule, route_.endpoint().host, context_.client);
  }

  /// The gate may have known the deed by another kind, which is `or_approved`.
  Result<> object(std::string_view rule, std::string_view deed, std::string_view or_approved = {}) const {
    if (is_allowed(rule) || (!or_approved.empty() && was_approved(or_approved))) return {};
    return context_.checkpoint.heed(
        Refusal{std::string{rule},
                concat("a request to ", route_.endpoint().text(), " with the user's credential ", deed,
                       ", which no undo can take back"),
                concat("A person can allow that kind with `blastwall allow ", rule, "`.")},
        route_.endpoint());
  }

  Result<> check_push() {
    static std::counting_semaphore<> rooms{kMostPushesHeld};
    rooms.acquire();
    held_.room = {nullptr, [](void*) { rooms.release(); }};
    BW_CHECK(hold(kMostHeldOfPush));
    const std::optional<Push> push = read_push(held_.bytes);
    if (!push || head_.count("Content-Encoding") > 0)
      return object(kOutwardHistory, "is a push that can't be read, and may rewrite a branch");
    Ancestry ancestry{context_, route_, outgoing_, push->pack};
    for (const RefChange& change : push->changes) {
      const std::string ref = percent_encoded(shorten(change.ref, 100), "/-._");
      if (change.after.empty()) return object(kOutwardHistory, "deletes " + ref);
      if (change.before.empty() || change.before == change.after) continue;
      if (change.ref.starts_with("refs/tags/") || !ancestry.is_fast_forward(change))
        return object(kOutwardHistory, "rewrites " + ref);
    }
    return {};
  }

  bool is_like(std::string_view pattern) const {
    return std::ranges::any_of(methods_, [&](const std::string& method) {
      return matches_wildcard(pattern, concat(method, " ", path_));
    });
  }

  /// GraphQL takes the switch in the query or among its variables.
  bool says_force() const {
    return holds_any(replace_all(held_.bytes, " ", ""), R"(force:true "force":true)");
  }

  /// What the request names as its action, if that destroys something.
  std::optional<std::string> destroying_operation() const {
    const bool posts = !is_one_of(head_.method, {"GET", "HEAD", "OPTIONS"});
    // What is put at a path is content, whatever it says.
    WebRequest request{
        .target = outgoing_.target, .body = held_.bytes, .posts = posts && head_.method != "PUT"};
    for (const net::Field& field : outgoing_.fields)
      request.fields.push_back(concat(field.name, ": ", field.value));
    for (std::string& name : operations_in(request)) {
      if (harm_of(name) == Harm::destroys) return std::move(name);
      if (is_one_of(name, {"update_ref", "update_refs"}) && says_force()) return std::string{kForcedUpdate};
    }
    return std::nullopt;
  }

  Result<> check_kind(bool is_registrys_login) const {
    const std::string& body = held_.bytes;
    const bool is_registry = is_registrys_login || is_public_registry(route_.endpoint().host.name);
    const std::optional<std::string> operation = route_.is_to_model() ? std::nullopt : destroying_operation();
    if (is_like("DELETE */git/refs/*") || is_like("DELETE */repository/branches/*") ||
        operation == "delete_ref") {
      if (methods_ == Strings{"DELETE"} && is_branch_of_closed_pull(route_, outgoing_)) return {};
      return object(kOutwardHistory, "deletes a branch or a tag", kOutwardDelete);
    }
    if (operation == kForcedUpdate || ((is_like("PATCH */git/refs/*") || is_like("POST */git/refs/*")) &&
                                       member_at(parse_json(body).value_or(Json{}), "force") == true))
      return object(kOutwardHistory, "rewrites a branch or a tag", kOutwardDelete);
    // npm takes one version away with a PUT.
    if ((contains(methods_, "DELETE") && !only_detaches(path_)) || is_like("PUT */-rev/*") || operation ||
        contains(methods_, "PURGE") || contains(methods_, "BAN"))
      return object(kOutwardDelete, "deletes something",
                    is_registry || matches_any(kWithdrawals, path_) ? kOutwardPublish : "");
    const bool is_upload_to_registry =
        contains(methods_, "PUT") &&
        (is_registry || head_.value("npm-command") == "publish" || has_text(body, "\"dist-tags\""));
    const bool is_upload_of_wheel = has_text(body, "name=\":action\"") && has_text(body, "file_upload");
    if (is_upload_to_registry || is_upload_of_wheel ||
        std::ranges::any_of(kPublishingRequests, [&](std::string_view pattern) { return is_like(pattern); }))
      return object(kOutwardPublish, "publishes something");
    return {};
  }

  const ProxyContext& context_;
  const Route& route_;
  net::Stream& client_;
  net::HttpParser& request_;
  net::Head& outgoing_;
  const net::Head& head_ = request_.head();
  std::string path_;
  Strings methods_;
  HeldBody held_;
};

}  // namespace

Result<> check_url(const ProxyContext& context, const Route& route, net::Head& request) {
  if (!route.is_limited()) return {};
  const RequestPath path{request.target};
  if (context.checkpoint.enforces()) request.target = path.target;
  return context.checkpoint.heed(
      refusal_of_request(context.policy, route.endpoint(), route.is_secure(), request.method, path),
      route.endpoint());
}

Result<HeldBody> screen(const ProxyContext& context, const Route& route, net::Stream& client,
                        net::HttpParser& request, net::Head& outgoing,
                        const std::vector<const HeldSecret*>& used) {
  return Screening{context, route, client, request, outgoing}.run(used);
}

}  // namespace blastwall::egress
