#include "doors/http/server.hpp"

#include "doors/http/handlers.hpp"
#include "doors/http/metrics.hpp"
#include "service/service.hpp"

namespace blastwall::http {
namespace {

using service::Caller;
using service::Role;

constexpr std::string_view kOpenApi =
#include "openapi.inc"
    ;

Result<> health(Request& request) { return request.reply({{"status", "ok"}}); }
Result<> openapi(Request& request) { return request.reply_text("application/json", kOpenApi); }
Result<> metrics(Request& request) {
  return request.reply_text("text/plain; version=0.0.4; charset=utf-8", request.metrics.text());
}

struct Route {
  std::string_view method;
  std::string_view path;
  Role least;
  std::string_view name;
  Result<> (*handle)(Request&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/healthz", Role::nobody, "health", health},
    {"GET", "/readyz", Role::nobody, "ready", ready},
    {"GET", "/openapi.json", Role::nobody, "openapi", openapi},
    {"GET", "/metrics", Role::server_operator, "metrics", metrics},
    {"GET", "/v1/whoami", Role::run, "whoami", whoami},
    {"POST", "/v1/runs/{id}/check", Role::run, "check", check},
    {"POST", "/v1/runs/{id}/exec", Role::run, "exec", exec},
    {"POST", "/v1/runs", Role::tenant, "create_run", create_run},
    {"GET", "/v1/runs", Role::tenant, "list_runs", list_runs},
    {"GET", "/v1/runs/{id}", Role::run, "show_run", show_run},
    {"POST", "/v1/runs/{id}/end", Role::tenant, "end_run", end_run},
    {"POST", "/v1/runs/{id}/kill", Role::tenant, "kill_run", kill_run},
    {"GET", "/v1/runs/{id}/diff", Role::tenant, "diff", diff},
    {"POST", "/v1/runs/{id}/commit", Role::tenant, "commit", commit},
    {"POST", "/v1/runs/{id}/rollback", Role::tenant, "rollback", rollback},
    {"POST", "/v1/runs/{id}/undo", Role::tenant, "undo", undo},
    {"POST", "/v1/runs/{id}/redo", Role::tenant, "redo", redo},
    {"POST", "/v1/runs/{id}/allow", Role::tenant, "allow", allow},
    {"POST", "/v1/runs/{id}/resume", Role::tenant, "resume", resume},
    {"GET", "/v1/runs/{id}/log", Role::tenant, "list_log", list_log},
    {"GET", "/v1/runs/{id}/summary", Role::tenant, "summarize_log", summarize_log},
    {"GET", "/v1/runs/{id}/otlp", Role::tenant, "export_log", export_log},
    {"GET", "/v1/runs/{id}/learn", Role::server_operator, "learn", learn},
    {"POST", "/v1/provenance/wrap", Role::run, "provenance_wrap", provenance_wrap},
    {"POST", "/v1/provenance/trusted", Role::run, "provenance_trusted", provenance_trusted},
    {"GET", "/v1/audit", Role::tenant, "list_audit", list_audit},
    {"GET", "/v1/audit/verify", Role::server_operator, "verify_audit", verify_audit},
    {"GET", "/v1/report", Role::tenant, "report", report},
    {"GET", "/v1/rates", Role::tenant, "rates", rates},
    {"GET", "/v1/proposals", Role::tenant, "list_proposals", list_proposals},
    {"GET", "/v1/proposals/{id}", Role::tenant, "show_proposal", show_proposal},
    {"POST", "/v1/proposals/{id}/approve", Role::tenant, "approve_proposal", approve_proposal},
    {"POST", "/v1/proposals/{id}/deny", Role::tenant, "deny_proposal", deny_proposal},
    {"POST", "/v1/tokens", Role::server_operator, "create_token", create_token},
    {"GET", "/v1/tokens", Role::server_operator, "list_tokens", list_tokens},
    {"POST", "/v1/tokens/{id}/revoke", Role::server_operator, "revoke_token", revoke_token},
    {"POST", "/v1/session", Role::nobody, "redeem_ticket", redeem_ticket},
    {"GET", "/", Role::nobody, "dashboard", dashboard},
    {"GET", "/dashboard/{id}", Role::nobody, "dashboard", dashboard},
});

/// The path's {id}, which is empty if the pattern has none.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  constexpr std::string_view kId = "{id}";
  const std::size_t start = pattern.find('{');
  if (start == std::string_view::npos)
    return pattern == path ? std::optional{std::string_view{}} : std::nullopt;
  if (!path.starts_with(pattern.substr(0, start))) return std::nullopt;
  const std::string_view id = path.substr(start, path.find('/', start) - start);
  if (id.empty() || path.substr(start + id.size()) != pattern.substr(start + kId.size())) return std::nullopt;
  return id;
}

/// What the dashboard never does, and would let its token outlive `blastwall ui` or run a program.
bool needs_service(const Route& route) {
  return is_one_of(route.name, {"create_run", "check", "exec"}) || route.path.starts_with("/v1/tokens");
}

IdKind kind_of_id(const Route& route) {
  if (route.path.starts_with("/v1/proposals/")) return IdKind::proposal;
  return route.path.starts_with("/v1/tokens/") ? IdKind::token : IdKind::run;
}

class Router {
 public:
  Router(service::Service& service, bool opens_metrics) : service_{service}, opens_metrics_{opens_metrics} {}

  /// A stranger can't make the server hold a large body.
  Result<> admit(const net::Head& head) const {
    constexpr std::size_t kDigitsOfSmall = 4;
    if (head.value("content-length").size() <= kDigitsOfSmall && head.count("transfer-encoding") == 0)
      return {};
    const Result<Caller> caller = identify(head);
    if (!caller) return fail(caller.error().message, HttpStatus{status_of(caller.error())});
    return {};
  }

  void turn_away(net::Exchange& exchange, int status, std::string_view why,
                 std::vector<net::Field> fields = {}) {
    send_json(exchange, status, error_body(status, why), std::move(fields));
    metrics_.count_request("none", status, {});
  }

  void answer(net::Exchange& exchange) {
    const std::string_view method =
        exchange.head.method == "HEAD" ? std::string_view{"GET"} : exchange.head.method;
    const std::string_view path = exchange.path();
    Strings allowed;
    for (const Route& route : kRoutes) {
      const auto id = match(route.path, path);
      if (id && route.method == method)
        return follow(route, {exchange, service_, metrics_, {}, lowercase(*id)});
      if (id) allowed.emplace_back(route.method == "GET" ? "GET, HEAD" : route.method);
    }
    if (allowed.empty()) return turn_away(exchange, 404, "there is no such path; /openapi.json lists them");
    turn_away(exchange, 405, "this path takes " + join(allowed, ", "), {{"Allow", join(allowed, ", ")}});
  }

 private:
  Result<Caller> identify(const net::Head& head) const {
    constexpr std::string_view kScheme = "bearer ";
    const std::string_view value = head.value("authorization");
    if (head.count("authorization") != 1 || lowercase(value.substr(0, kScheme.size())) != kScheme)
      return fail("send one token, as `Authorization: Bearer TOKEN`", Fault::unknown_caller);
    return service_.tokens().identify(trim(value.substr(kScheme.size())));
  }

  Result<> handle(const Route& route, Request& request) const {
    const net::Head& head = request.exchange.head;
    // The metrics name nobody, so a scraper on the server's own host needs no token.
    const bool is_open = route.least == Role::nobody || (route.handle == metrics && opens_metrics_);
    if (!is_open) {
      BW_TRY(request.caller, identify(head));
      if (request.caller.role < route.least)
        return fail(concat("a ", name_of(request.caller.role), "'s token can't do this"), Fault::forbidden);
      if (request.caller.is_local && needs_service(route))
        return fail("`blastwall ui` can't do this; use `blastwall serve`", Fault::forbidden);
      BW_TRY(request.id, service_.whole_id(request.caller, kind_of_id(route), request.id));
    }
    const std::string_view type = head.value("content-type");
    if (!request.exchange.body.empty() &&
        lowercase(trim(type.substr(0, type.find(';')))) != "application/json")
      return fail("send the body as `Content-Type: application/json`", HttpStatus{415});
    return route.handle(request);
  }

  void follow(const Route& route, Request request) {
    const auto start = Clock::now();
    const Result<> done = handle(route, request);
    if (!done && request.status == 0) {
      request.status = status_of(done.error());
      send_json(request.exchange, request.status, error_body(request.status, done.error().message));
    }
    metrics_.count_request(route.name, request.status, Clock::now() - start);
  }

  service::Service& service_;
  bool opens_metrics_;
  Metrics metrics_;
};

}  // namespace

bool is_private(const Address& listened_at) {
  return listened_at.is_loopback() && !is_one_of(listened_at.text(), {"0.0.0.0", "::"});
}

Result<std::unique_ptr<net::HttpServer>> start_server(net::HttpServerOptions options,
                                                      service::Service& service) {
  const auto router =
      std::make_shared<Router>(service, is_private(options.address) && service.tokens().tickets() == nullptr);
  options.admit = [router](const net::Head& head) { return router->admit(head); };
  options.refuse = [router](net::Exchange& exchange, int status, std::string_view why) {
    router->turn_away(exchange, status, why);
  };
  return net::HttpServer::start(std::move(options),
                                [router](net::Exchange& exchange) { router->answer(exchange); });
}

}  // namespace blastwall::http
