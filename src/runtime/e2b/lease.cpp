#include "runtime/e2b/lease.hpp"

#include <cmath>

#include "base/base64.hpp"
#include "base/json.hpp"

namespace blastwall::e2b {
namespace {

using std::chrono::seconds;

constexpr int kNotFound = 404;
constexpr seconds kPatienceWithDeleting{5};

/// The run's time left, up to a minute. Renewing takes time too, so near the end it is a little more, but
/// still within the run's whole time.
seconds term_for(const Caps& caps, const Counters& counters) {
  const std::uint64_t micros =
      std::max(left_of(caps.exec_micros, counters.exec_micros), std::min(caps.exec_micros, 10 * kMillion));
  return seconds{std::clamp<std::uint64_t>(micros / kMillion, 2, 60)};
}

std::string order_for(const machines::Order& order) {
  return to_line({{"templateID", template_of(order.policy)},
                  {"timeout", term_for(order.caps, order.counters).count()},
                  {"autoPause", false},
                  {"allow_internet_access", false},
                  {"network", {{"allowPublicTraffic", false}}},
                  {"metadata", {{"blastwall_run", order.policy.run_id}}}});
}

std::string remedy_for(int status, const Policy& policy) {
  if (status == 401 || status == 403) return "; check E2B_API_KEY and its team";
  if (status == 400 || status == kNotFound)
    return concat("; check that your team has the template ", printable(shorten(template_of(policy), 100)),
                  ", or name another with --image");
  if (status == 0) return "; check the network, E2B_DOMAIN and E2B_API_URL";
  return status >= 500 ? "; try again later" : "";
}

}  // namespace

std::string template_of(const Policy& policy) { return policy.image.empty() ? "base" : policy.image; }

Result<std::unique_ptr<Lease>> Lease::take(const Account& account, const machines::Order& order,
                                           const std::stop_token& stop) {
  Service api{account.api_url, {{"X-API-Key", account.key}}, {account.key}};
  const Clock::time_point began = Clock::now();
  // Sandboxes of this version of the API always have a token.
  const Result<std::string> reply =
      api.ask({.path = "/v2/sandboxes", .body = order_for(order), .stop = stop});
  if (!reply)
    return fail(concat("can't create a sandbox: ", reply.error().message,
                       remedy_for(reply.error().http_status(), order.policy)));
  const Json made = parse_json(*reply).value_or(Json{});
  const std::string id{text_at(made, "sandboxID")};
  if (!is_sandbox_id(id))
    return fail(
        concat("the reply of ", account.api_url, " has no usable sandbox id; check that it is E2B's API"));

  std::unique_ptr<Lease> lease{new Lease{api, id, order, began}};
  const std::string token{text_at(made, "envdAccessToken")};
  if (!is_credential(token))
    return fail("the sandbox has no access token, so anyone could use it; build its template again");
  const Result<std::string> url = account.daemon_url(id, text_at(made, "domain"));
  if (!url) return fail(api.quote(url.error().message));
  lease->daemon_ = {*url,
                    {{"E2b-Sandbox-Id", id},
                     {"E2b-Sandbox-Port", kDaemonPort},
                     {"X-Access-Token", token},
                     {"Authorization", "Basic " + to_base64("root:")},
                     {"Connect-Protocol-Version", "1"}},
                    {account.key, token}};
  return lease;
}

Lease::Lease(Service api, std::string_view id, const machines::Order& order, Clock::time_point began)
    : api_{std::move(api)},
      path_{concat("/sandboxes/", id)},
      counters_{order.counters},
      caps_{order.caps},
      hourly_cost_micros_{order.policy.tuning.e2b_hourly_cost_micros},
      began_{began},
      expiry_{Clock::now() + term_for(caps_, counters_)},
      renewer_{[this](const std::stop_token& stop) { keep_renewing(stop); }} {}

Lease::~Lease() {
  renewer_.request_stop();
  renewer_.join();
  const Result<std::string> deleted =
      api_.ask({.method = "DELETE", .path = path_, .is_repeatable = true, .patience = kPatienceWithDeleting});
  const bool is_gone = deleted || deleted.error().http_status() == kNotFound;
  charge_until(is_gone ? Clock::now() : std::max(Clock::now(), expiry_));
}

void Lease::keep_renewing(const std::stop_token& stop) {
  while (pause_for(std::max<Clock::duration>((expiry_ - Clock::now()) / 3, std::chrono::milliseconds{500}),
                   stop)) {
    charge();
    const seconds term = term_for(caps_, counters_);
    const Clock::time_point asked = Clock::now();
    const Result<std::string> renewed = api_.ask({.path = path_ + "/timeout",
                                                  .body = to_line({{"timeout", term.count()}}),
                                                  .is_repeatable = true,
                                                  .patience = seconds{10},
                                                  .stop = stop});
    if (renewed) expiry_ = asked + term;
    const std::scoped_lock lock{mutex_};
    trouble_ = renewed ? "" : "the sandbox's time could not be extended: " + renewed.error().message;
    if (!renewed && renewed.error().http_status() == kNotFound) return;
  }
}

void Lease::charge_until(Clock::time_point time) {
  constexpr double kBeyondAnyCap = 1e18;
  const std::chrono::duration<double, std::ratio<3600>> hours = time - began_;
  const auto due = static_cast<std::uint64_t>(
      std::min(std::ceil(hours.count() * static_cast<double>(hourly_cost_micros_)), kBeyondAnyCap));
  const std::scoped_lock lock{mutex_};
  counters_.cost_micros += left_of(due, charged_micros_);
  charged_micros_ = std::max(charged_micros_, due);
}

std::string Lease::trouble() const {
  const std::scoped_lock lock{mutex_};
  return trouble_;
}

}  // namespace blastwall::e2b
