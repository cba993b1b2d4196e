#include "runtime/e2b/lease.hpp"
#include "runtime/e2b/relay.hpp"
#include "runtime/machines/machine_runtime.hpp"
#include "runtime/registry.hpp"

namespace blastwall::e2b {
namespace {

class Sandbox final : public machines::Machine {
 public:
  Sandbox(std::unique_ptr<Lease> lease, std::unique_ptr<Relay> relay)
      : lease_{std::move(lease)}, relay_{std::move(relay)} {}

  int link() const override { return relay_->link(); }
  bool is_billed() const override { return true; }

  void tend() override {
    lease_->charge();
    relay_->check_pulse();
  }

  std::string last_words() override {
    Strings words{relay_->cause(), lease_->trouble()};
    std::erase(words, "");
    return join(words, "; ");
  }

 private:
  std::unique_ptr<Lease> lease_;
  std::unique_ptr<Relay> relay_;
};

std::string dollars(std::uint64_t micros) {
  std::string text = std::to_string(static_cast<double>(micros) / kMillion);
  text.erase(std::max(text.find_last_not_of('0') + 1, text.find('.') + 3));
  return "$" + text;
}

class Hosted final : public machines::Backend {
 public:
  machines::Traits traits(const Policy& /*policy*/) const override {
    return {.runtime = RuntimeName::e2b, .copies_files = true};
  }

  Result<std::unique_ptr<machines::Machine>> start(const machines::Order& order) const override {
    BW_TRY(const Account account, Account::from_environment());
    BW_CHECK(check_architecture(machines::guest_program()));
    if (order.counters.cost_micros >= order.caps.cost_micros)
      return fail("the run has reached its cap on cost", Fault::no_money_left);
    std::stop_source cancelled;
    const std::jthread watcher{[&](const std::stop_token& done) {
      while (pause_for(std::chrono::milliseconds{100}, done)) {
        if (order.is_cancelled()) cancelled.request_stop();
      }
    }};
    BW_TRY(auto lease, Lease::take(account, order, cancelled.get_token()));
    BW_TRY(auto relay, Relay::start(lease->daemon(), machines::guest_program(), cancelled.get_token()));
    return std::make_unique<Sandbox>(std::move(lease), std::move(relay));
  }

  std::vector<Capability> probe(const Policy& policy) const override {
    using State = Capability::State;
    if (const Result<> fits = check_architecture(machines::guest_program()); !fits)
      return {{"architecture", State::missing, fits.error().message}};
    const Result<Account> account = Account::from_environment();
    if (!account) return {{"account", State::missing, account.error().message}};
    Service api{account->api_url, {{"X-API-Key", account->key}}, {account->key}};
    const auto listed =
        api.ask({.method = "GET", .path = "/v2/sandboxes?limit=1", .patience = std::chrono::seconds{10}});
    if (!listed)
      return {{"account", State::missing, listed.error().message,
               "check E2B_API_KEY, E2B_DOMAIN and the network"}};
    return {{"account", State::enforced, account->api_url + " accepts the key"},
            {"network", State::enforced, "off at E2B; allowed hosts are reached through this host's proxy"},
            {"cost", State::enforced,
             concat("template ", printable(template_of(policy)), " is charged at ",
                    dollars(policy.tuning.e2b_hourly_cost_micros), " an hour, idle time included")}};
  }
};

}  // namespace

const Runtime& runtime() {
  static const Hosted backend;
  static const machines::MachineRuntime instance{backend};
  return instance;
}

}  // namespace blastwall::e2b
