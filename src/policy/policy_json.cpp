#include "policy/policy_json.hpp"

#include "policy/added_rule.hpp"
#include "policy/first_release.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr int kFormatVersion = 1;

/// A stored policy may lack these, and each key that is read with a default.
constexpr auto kOptionalSettings = std::to_array<std::string_view>(
    {"llm", "judge_provider", "judge_url", "judge_model", "image", "vm_per_call", "e2b_usd_per_hour",
     "history_max_bytes", "history_max_days", "cache_max_bytes", "cache_max_days", "sign", "ssh_agent"});

template <class T>
using Field = std::pair<const char*, T Policy::*>;

constexpr auto kTexts = std::to_array<Field<std::string>>({
    {"run_id", &Policy::run_id},
    {"tenant_id", &Policy::tenant_id},
    {"agent_id", &Policy::agent_id},
    {"workspace", &Policy::workspace},
    {"home", &Policy::home},
    {"state_dir", &Policy::state_dir},
    {"scratch", &Policy::scratch},
    {"policy_file", &Policy::policy_file},
});
constexpr auto kLists = std::to_array<Field<Strings>>({
    {"read", &Policy::read_roots},
    {"write", &Policy::write_roots},
    {"system", &Policy::system_roots},
    {"git_dirs", &Policy::git_dirs},
    {"tools", &Policy::tools},
    {"tenant_tools", &Policy::tenant_tools},
    {"env", &Policy::passed_variables},
    {"allow_hosts", &Policy::allowed_hosts},
    {"notices", &Policy::notices},
});
constexpr auto kMaps = std::to_array<Field<std::map<std::string, std::string>>>({
    {"aliases", &Policy::aliases},
    {"tool_kinds", &Policy::tool_kinds},
});

struct SettingValue {
  const Policy& policy;

  static Json number(std::uint64_t value, Unit unit) {
    if (unit != Unit::millionths) return value;
    return value % kMillion == 0 ? Json(value / kMillion) : Json(static_cast<double>(value) / kMillion);
  }
  Json operator()(SwitchField field) const { return policy.switches.*field.member; }
  Json operator()(CapField field) const { return number(policy.caps.*field.member, field.unit); }
  Json operator()(TuningField field) const { return number(policy.tuning.*field.member, field.unit); }
  Json operator()(JudgeField field) const { return policy.judge.*field.member; }
  Json operator()(ImageField) const { return policy.image; }
  Json operator()(TierField) const { return kTierNames[static_cast<std::size_t>(policy.tier)]; }
  Json operator()(IsolationField) const {
    return kIsolationNames[static_cast<std::size_t>(policy.isolation)];
  }
  Json operator()(RuntimeField) const {
    Strings names;
    for (const RuntimeName runtime : policy.runtimes) names.emplace_back(name_of(runtime));
    return join(names, ",");
  }
};

Json encode_rule(const AddedRule& rule) {
  Json stored = Json::object();
  for (const auto& [name, member] : kAddedRuleTexts) {
    if (!(rule.*member).empty()) stored[name] = rule.*member;
  }
  if (!rule.args.empty()) stored["args"] = rule.args;
  return stored;
}

AddedRule decode_rule(const Json& stored) {
  AddedRule rule{.args = stored.value("args", Strings{})};
  for (const auto& [name, member] : kAddedRuleTexts) rule.*member = stored.value(name, "");
  return rule;
}

/// `dump` takes ten times as long for the usual kinds.
std::string text_of(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "true" : "false";
  if (value.is_number_unsigned()) return std::to_string(value.get<std::uint64_t>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Result<Policy> decode(const Json& stored) {
  if (stored.at("version") != kFormatVersion) {
    return fail("the run's policy was stored by a later release; upgrade blastwall");
  }
  Policy policy;
  for (const auto& [name, member] : kTexts) stored.at(name).get_to(policy.*member);
  for (const auto& [name, member] : kLists) stored.at(name).get_to(policy.*member);
  for (const auto& [name, member] : kMaps) stored.at(name).get_to(policy.*member);
  for (const Setting& setting : all_settings()) {
    if (contains(kOptionalSettings, setting.name) && !stored.contains(setting.name)) continue;
    const Json& value = stored.at(setting.name);
    const Given given{text_of(value), std::string{setting.name}};
    BW_CHECK(apply_setting(setting, given, policy));
  }
  for (const auto& [rule, name] : stored.at("rules").items()) {
    BW_TRY(const std::size_t action, choose({name.get<std::string>(), rule}, kActionNames));
    policy.actions.emplace(rule, static_cast<Action>(action));
  }
  stored.at("publish").get_to(policy.published_ports);
  policy.pinned_addresses = stored.value("resolve", policy.pinned_addresses);
  policy.allowed_urls = stored.value("allow_urls", policy.allowed_urls);
  policy.hidden = stored.value("hide", policy.hidden);
  policy.notify = stored.value("notify", policy.notify);
  policy.devices = stored.value("devices", policy.devices);
  policy.caches = stored.value("caches", policy.caches);
  policy.login_hosts = stored.value("login_hosts", policy.login_hosts);
  policy.secrets = secrets_in(stored);
  for (const auto& [model, amounts] : stored.value("prices", Json::object_t{})) {
    for (const auto& [name, member] : kPriceParts) {
      BW_TRY(policy.prices[model].*member, read_number({amounts.at(name).dump(), model}, Unit::millionths));
    }
  }
  if (const auto agent = stored.find("agent_paths"); agent != stored.end())
    policy.agent = {agent->at("hook_program"), agent->at("folders"), agent->at("notes"),
                    agent->at("reference"), agent->value("launched", false)};
  for (const Json& rule : stored.at("add_rules")) policy.added_rules.push_back(decode_rule(rule));
  if (!stored.contains("allow_urls")) drop_dormant_hosts(policy);
  return policy;
}

}  // namespace

std::vector<Secret> secrets_in(const Json& stored) {
  std::vector<Secret> secrets;
  if (!stored.contains("secrets")) return secrets;
  for (const Json& secret : stored.at("secrets"))
    secrets.push_back({secret.at("variable"), secret.at("host")});
  return secrets;
}

Json policy_to_json(const Policy& policy) {
  Json stored = Json::object();
  stored["version"] = kFormatVersion;
  for (const auto& [name, member] : kTexts) stored[name] = policy.*member;
  for (const auto& [name, member] : kLists) stored[name] = policy.*member;
  for (const auto& [name, member] : kMaps) stored[name] = policy.*member;
  for (const Setting& setting : all_settings())
    stored[setting.name] = std::visit(SettingValue{policy}, setting.field);
  Json& rules = stored["rules"] = Json::object();
  for (const auto& [rule, action] : policy.actions)
    rules[rule] = kActionNames[static_cast<std::size_t>(action)];
  stored["allow_urls"] = policy.allowed_urls;
  stored["hide"] = policy.hidden;
  if (!policy.notify.empty()) stored["notify"] = policy.notify;
  stored["devices"] = policy.devices;
  stored["caches"] = policy.caches;
  stored["login_hosts"] = policy.login_hosts;
  stored["publish"] = policy.published_ports;
  stored["resolve"] = policy.pinned_addresses;
  Json& secrets = stored["secrets"] = Json::array();
  for (const Secret& secret : policy.secrets)
    secrets.push_back({{"variable", secret.variable}, {"host", secret.host}});
  Json& prices = stored["prices"] = Json::object();
  for (const auto& [model, price] : policy.prices) {
    for (const auto& [name, member] : kPriceParts)
      prices[model][name] = SettingValue::number(price.*member, Unit::millionths);
  }
  if (const auto& [program, folders, notes, reference, is_launched] = policy.agent; !folders.empty())
    stored["agent_paths"] = {{"hook_program", program},
                             {"folders", folders},
                             {"notes", notes},
                             {"reference", reference},
                             {"launched", is_launched}};
  Json& added = stored["add_rules"] = Json::array();
  for (const AddedRule& rule : policy.added_rules) added.push_back(encode_rule(rule));
  return stored;
}

Result<Policy> policy_from_json(const Json& stored) {
  try {
    return decode(stored);
  } catch (const Json::exception& error) {
    return fail(concat("the run's stored policy is damaged (", error.what(), "); start a new run"));
  }
}

}  // namespace blastwall
