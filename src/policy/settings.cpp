#include "policy/settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/path.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kTransaction = "transaction";

constexpr auto kSettings = std::to_array<Setting>({
    {"tier", TierField{}},
    {"runtime", RuntimeField{}},
    {"image", ImageField{}},
    {"isolation", IsolationField{}},
    {"enabled", SwitchField{&Switches::enabled}},
    {"force_enforce", SwitchField{&Switches::enforce}},
    {"policy_tenant_override", SwitchField{&Switches::tenant_override}},
    {"fs_enabled", SwitchField{&Switches::fs}},
    {"whitelist_enabled", SwitchField{&Switches::whitelist}},
    {"tripwires_enabled", SwitchField{&Switches::tripwires}},
    {"caps_enabled", SwitchField{&Switches::caps}},
    {"egress_enabled", SwitchField{&Switches::egress}},
    {"llm", SwitchField{&Switches::llm}},
    {"sign", SwitchField{&Switches::sign}},
    {"ssh_agent", SwitchField{&Switches::ssh_agent}},
    {"provenance_enabled", SwitchField{&Switches::provenance}},
    {"judge_enabled", SwitchField{&Switches::judge}},
    {kTransaction, SwitchField{&Switches::transaction}},
    {"transaction_snapshot", SwitchField{&Switches::snapshot}},
    {"max_tool_calls", CapField{&Caps::tool_calls, Unit::count}},
    {"max_exec_seconds", CapField{&Caps::exec_micros, Unit::millionths}},
    {"max_bytes_written", CapField{&Caps::bytes_written, Unit::bytes}},
    {"max_cost_usd", CapField{&Caps::cost_micros, Unit::millionths}},
    {"max_memory", CapField{&Caps::memory_bytes, Unit::bytes, false}},
    {"max_processes", CapField{&Caps::processes, Unit::count, false}},
    {"max_idle_seconds", TuningField{&Tuning::idle_micros, Unit::millionths}},
    {"history_max_bytes", TuningField{&Tuning::history_bytes, Unit::bytes}},
    {"history_max_days", TuningField{&Tuning::history_days, Unit::count}},
    {"cache_max_bytes", TuningField{&Tuning::cache_bytes, Unit::bytes}},
    {"cache_max_days", TuningField{&Tuning::cache_days, Unit::count}},
    {"vm_mem_mb", TuningField{&Tuning::vm_mem_mb, Unit::count}},
    {"vm_vcpus", TuningField{&Tuning::vm_vcpus, Unit::count}},
    {"vm_boot_timeout_seconds", TuningField{&Tuning::vm_boot_timeout_micros, Unit::millionths}},
    {"vm_per_call", SwitchField{&Switches::vm_per_call}},
    {"e2b_usd_per_hour", TuningField{&Tuning::e2b_hourly_cost_micros, Unit::millionths}},
    {"judge_provider", JudgeField{&JudgeModel::provider}},
    {"judge_url", JudgeField{&JudgeModel::url}},
    {"judge_model", JudgeField{&JudgeModel::model}},
    {"judge_timeout_seconds", TuningField{&Tuning::judge_timeout_micros, Unit::millionths}},
    {"judge_circuit_threshold", TuningField{&Tuning::judge_circuit_threshold, Unit::count}},
    {"judge_circuit_cooldown_seconds", TuningField{&Tuning::judge_circuit_cooldown_micros, Unit::millionths}},
});

tl::unexpected<Failure> unreadable(const Given& value, std::string_view expected) {
  return fail(concat(value.origin, ": can't read \"", shorten(value.text, 80), "\"; expected ", expected));
}

/// What a size's suffix multiplies by, or 0.
double size_factor(std::string_view suffix) {
  if (suffix.empty() || suffix == "b") return 1;
  const auto power = std::string_view{"kmgt"}.find(suffix[0]);
  if (power == std::string_view::npos || !is_one_of(suffix.substr(1), {"", "b", "ib"})) return 0;
  return static_cast<double>(std::uint64_t{1} << (10 * (power + 1)));
}

struct Applier {
  const Given& value;
  Policy& policy;

  Result<> operator()(SwitchField field) const {
    const std::string text = lowercase(trim(value.text));
    const bool is_on = is_one_of(text, {"true", "1", "yes", "on"});
    if (!is_on && !is_one_of(text, {"false", "0", "no", "off"})) return unreadable(value, "true or false");
    policy.switches.*field.member = is_on;
    return {};
  }
  Result<> operator()(CapField field) const {
    BW_TRY(policy.caps.*field.member, read_number(value, field.unit));
    if (!field.may_be_zero && policy.caps.*field.member == 0) return unreadable(value, "more than 0");
    return {};
  }
  Result<> operator()(TuningField field) const {
    BW_TRY(policy.tuning.*field.member, read_number(value, field.unit));
    return {};
  }
  Result<> operator()(JudgeField field) const {
    policy.judge.*field.member = trim(value.text);
    return {};
  }
  Result<> operator()(ImageField) const {
    policy.image = trim(value.text);
    return {};
  }
  Result<> operator()(TierField) const {
    BW_TRY(const std::size_t index, choose(value, kTierNames));
    policy.tier = static_cast<Tier>(index);
    return {};
  }
  Result<> operator()(IsolationField) const {
    BW_TRY(const std::size_t index, choose(value, kIsolationNames));
    policy.isolation = static_cast<Isolation>(index);
    return {};
  }
  Result<> operator()(RuntimeField) const {
    policy.runtimes.clear();
    for (const std::string_view name : split(value.text, ',')) {
      BW_TRY(const std::size_t index, choose({std::string{name}, value.origin}, kRuntimeNames));
      policy.runtimes.emplace_back(kRuntimes[index]);
    }
    if (policy.runtimes.empty()) return unreadable(value, "the name of a runtime");
    return {};
  }
};

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c != to[i - 1])}));
    }
  }
  return row.back();
}

}  // namespace

Result<std::uint64_t> read_number(const Given& value, Unit unit) {
  constexpr double kLargest = 9e15;  // A double holds every whole number up to here.
  const std::string text = lowercase(trim(value.text));
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view suffix = trim(std::string_view{text}.substr(end - text.data()));
  double factor = unit == Unit::millionths ? kMillion : 1;
  if (!suffix.empty()) factor = unit == Unit::bytes ? size_factor(suffix) : 0;
  const bool is_whole_enough = factor > 1 || number == std::floor(number);
  if (error == std::errc{} && factor > 0 && number >= 0 && is_whole_enough) {
    if (number * factor > kLargest) return unreadable(value, "a smaller number");
    const auto whole = static_cast<std::uint64_t>(number * factor);
    return whole + (number * factor - static_cast<double>(whole) >= 0.5 ? 1 : 0);  // llround would load libm.
  }
  if (unit == Unit::bytes) return unreadable(value, "a size such as 4096, 512K, 100M or 10G");
  return unreadable(value, unit == Unit::count ? "a whole number, 0 or more" : "a number, 0 or more");
}

std::span<const Setting> all_settings() { return kSettings; }

const Setting* find_setting(std::string_view name) {
  const auto found = std::ranges::find(kSettings, name, &Setting::name);
  return found == kSettings.end() ? nullptr : &*found;
}

Result<> apply_setting(const Setting& setting, const Given& value, Policy& policy) {
  return std::visit(Applier{value, policy}, setting.field);
}

std::optional<Given> from_environment(const Setting& setting) {
  const std::string suffix = uppercase(setting.name);
  Strings names{"BLASTWALL_" + suffix, "ATOM_SANDBOX_" + suffix};
  if (setting.name == kTransaction) {
    names = {"BLASTWALL_TRANSACTION", "BLASTWALL_DMM_LEVEL5_ENABLED", "ATOM_DMM_LEVEL5_ENABLED"};
  }
  for (const std::string& name : names) {
    if (std::string text = variable(name); !text.empty()) return Given{std::move(text), name};
  }
  return std::nullopt;
}

Result<std::size_t> choose(const Given& value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lowercase(trim(value.text)), lowercase);
  if (found != choices.end()) return found - choices.begin();
  return unreadable(value, "one of " + join(Strings{choices.begin(), choices.end()}, ", "));
}

std::string suggestion(std::string_view misspelt, const Strings& names) {
  const auto distance = [&](const std::string& name) { return edit_distance(misspelt.substr(0, 100), name); };
  const auto closest = std::ranges::min_element(names, {}, distance);
  if (closest == names.end() || distance(*closest) > 1 + misspelt.size() / 4) return {};
  return concat("; did you mean ", *closest, "?");
}

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string home_folder() {
  if (std::string home = variable("HOME"); home.starts_with('/')) return home;
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &account, buffer.data(), buffer.size(), &found);
  return found != nullptr && found->pw_dir[0] == '/' ? found->pw_dir : "/";
}

Result<std::string> state_folder() {
  std::string folder = variable("BLASTWALL_STATE_DIR");
  if (folder.empty()) {
    const std::string base = variable("XDG_STATE_HOME");
    folder = join_path(base.starts_with('/') ? base : "~/.local/state", "blastwall");
  }
  folder = expand_home(folder, home_folder());
  if (folder.starts_with('/')) return resolve_path(folder);
  BW_TRY(const std::string cwd, current_folder());
  return resolve_path(join_path(cwd, folder));
}

Result<std::string> current_folder() {
  std::array<char, PATH_MAX> path;
  if (getcwd(path.data(), path.size()) == nullptr) return fail(errno, "find", "the current folder");
  return path.data();
}

}  // namespace blastwall
