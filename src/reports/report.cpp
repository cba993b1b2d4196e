#include "reports/report.hpp"

#include <map>
#include <set>

#include "base/text.hpp"
#include "store/statistics.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kDateLength = 10;
constexpr std::size_t kLongestName = 256;

struct Tally {
  std::uint64_t calls = 0;
  std::uint64_t violations = 0;
  std::uint64_t violating_calls = 0;
  std::uint64_t stopped = 0;
  std::uint64_t killed = 0;
  std::uint64_t would_stop = 0;
  std::uint64_t would_kill = 0;
  std::uint64_t also_found = 0;

  void add(const Tally& more) {
    calls += more.calls;
    violations += more.violations;
    violating_calls += more.violating_calls;
    stopped += more.stopped;
    killed += more.killed;
    would_stop += more.would_stop;
    would_kill += more.would_kill;
    also_found += more.also_found;
  }

  /// The calls of a run whose log is gone count on its first day, so a later day may have too few for a rate.
  Json to_json(std::uint64_t among) const {
    const bool has_rate = among > 0 && violating_calls <= among;
    return {
        {"calls", among},
        {"violations", violations},
        {"violating_calls", violating_calls},
        {"rate", has_rate ? Json(static_cast<double>(violating_calls) / static_cast<double>(among)) : Json()},
        {"stopped", stopped},
        {"killed", killed},
        {"would_stop", would_stop},
        {"would_kill", would_kill}};
  }
};

/// Of `size` rows like this one.
Tally tally_of(const Json& row, std::uint64_t size = 1) {
  const RowKind kind = kind_of_row(row);
  const bool is_enforced = row.at("enforced") == true;
  const auto all_if = [size](bool holds) { return holds ? size : 0; };
  return {.calls = all_if(kind == RowKind::denied_call),
          .violations = size,
          .violating_calls = all_if(kind != RowKind::connection && kind != RowKind::other),
          .stopped = all_if(is_enforced),
          .killed = all_if(row.at("killrun_triggered") == true),
          .would_stop = all_if(!is_enforced && row.at("decision") != "allowed"),
          .would_kill = all_if(row.at("metadata_json").contains("would_kill"))};
}

class Groups {
 public:
  explicit Groups(std::string_view key) : key_{key} {}

  void add(std::string_view name, const Tally& tally) {
    std::string kept = shorten(name, kLongestName);
    const bool has_room = named_.size() < kMostReportGroups || named_.contains(kept);
    (has_room ? named_[std::move(kept)] : rest_).add(tally);
  }

  /// Allowed calls are recorded by neither rule nor tool, so those rates are among `all_calls`.
  Json to_json(std::uint64_t all_calls) const {
    std::vector<const std::pair<const std::string, Tally>*> order;
    order.reserve(named_.size());
    for (const auto& group : named_) order.push_back(&group);
    if (key_ != "day") {
      std::ranges::sort(order, [](const auto* one, const auto* other) {
        return std::tie(other->second.violations, one->first) <
               std::tie(one->second.violations, other->first);
      });
    }
    Json list = Json::array();
    const auto append = [&](Json name, const Tally& tally) {
      Json group = tally.to_json(is_one_of(key_, {"rule", "tool"}) ? all_calls : tally.calls);
      group[std::string{key_}] = std::move(name);
      if (key_ == "rule") group["also_found"] = tally.also_found;
      list.push_back(std::move(group));
    };
    for (const auto* group : order) append(group->first, group->second);
    if (rest_.calls + rest_.violations + rest_.also_found > 0) append(nullptr, rest_);
    return list;
  }

 private:
  std::string_view key_;
  std::map<std::string, Tally> named_;
  Tally rest_;
};

class Report {
 public:
  explicit Report(const AuditSelection& selection) : selection_{selection} {}

  void add_runs(const Json& group) {
    runs_ += group.at("runs").get<std::uint64_t>();
    add(text_at(group, "tenant_id"), text_at(group, "period"), {.calls = group.at("tool_calls")});
  }

  void add_row(const Json& row) {
    if (row.at("violation_type") == kGrantType) return;
    const Tally tally = tally_of(row);
    const Json& metadata = row.at("metadata_json");
    const std::string rule = text_at(metadata, "rule");
    add(text_at(row, "tenant_id"), text_at(row, "timestamp"), tally);
    tools_.add(text_at(row, "tool_name"), tally);
    rules_.add(rule, tally);
    if (!metadata.contains("other_findings")) return;
    std::set<std::string> seen{rule};
    for (const Json& finding : metadata.at("other_findings")) {
      if (const auto [other, is_new] = seen.insert(text_at(finding, "rule")); is_new)
        rules_.add(*other, {.also_found = 1});
    }
    if (tally.would_stop > 0 && !metadata.contains("needs") &&
        is_one_of(text_at(row, "violation_type"), {"tripwire", "judge"}))
      ++may_kill_;
  }

  Json to_json() const {
    Json report = total_.to_json(total_.calls);
    report.update({{"version", 1},
                   {"run", or_null(selection_.run)},
                   {"tenant", or_null(selection_.tenant)},
                   {"since", or_null(selection_.since)},
                   {"runs", runs_},
                   {"may_kill", may_kill_}});
    report["by_rule"] = rules_.to_json(total_.calls);
    report["by_tool"] = tools_.to_json(total_.calls);
    report["by_tenant"] = tenants_.to_json(total_.calls);
    report["by_day"] = days_.to_json(total_.calls);
    return report;
  }

 private:
  void add(std::string_view tenant, std::string_view timestamp, const Tally& tally) {
    total_.add(tally);
    tenants_.add(tenant, tally);
    days_.add(timestamp.substr(0, kDateLength), tally);
  }

  const AuditSelection& selection_;
  Tally total_;
  std::uint64_t runs_ = 0;
  std::uint64_t may_kill_ = 0;  ///< Shadow rows of earlier releases, which don't say whether they would kill.
  Groups rules_{"rule"};
  Groups tools_{"tool"};
  Groups tenants_{"tenant"};
  Groups days_{"day"};
};

}  // namespace

Result<Json> violation_report(Store& store, AuditSelection selection) {
  BW_TRY(selection.since, start_of_whole_records(store, selection.since));
  Report report{selection};
  // The rows first: a live run has counted a call before it writes that call's row.
  BW_CHECK(each_selected_row(store, selection, [&](const Json& row) { report.add_row(row); }, true));
  BW_CHECK(store.archive());
  Statistics statistics{store.state_dir()};
  BW_CHECK(statistics.each_group_of_runs(filter_for(selection, true), kDateLength,
                                         [&](const Json& group) { report.add_runs(group); }));
  return report.to_json();
}

Result<Json> violation_rates(Statistics& statistics, const Filter& filter, std::string_view step) {
  struct Period {
    Tally tally;
    std::uint64_t stopped_calls = 0;
    std::uint64_t would_stop_calls = 0;
  };
  constexpr std::string_view kEpoch = "1970-01-01T00:00:00Z";
  std::size_t digits = kDateLength;
  if (step != "day") digits = step == "hour" ? kEpoch.find(':') : kEpoch.rfind(':');
  std::map<std::string, Period> periods;
  Groups rules{"rule"};
  std::uint64_t runs = 0;
  BW_CHECK(statistics.each_group_of_violations(filter, digits, [&](const Json& group) {
    if (group.at("violation_type") == kGrantType) return;
    const Tally tally = tally_of(group, group.at("size"));
    Period& period = periods[text_at(group, "period")];
    period.tally.add(tally);
    period.stopped_calls += std::min(tally.stopped, tally.violating_calls);
    period.would_stop_calls += std::min(tally.would_stop, tally.violating_calls);
    rules.add(text_at(group, "rule"), tally);
  }));
  BW_CHECK(statistics.each_group_of_runs(filter, digits, [&](const Json& group) {
    runs += group.at("runs").get<std::uint64_t>();
    periods[text_at(group, "period")].tally.add({.calls = group.at("tool_calls")});
  }));

  Tally total;
  Json list = Json::array();
  for (const auto& [start, period] : periods) {
    total.add(period.tally);
    list.push_back(period.tally.to_json(period.tally.calls));
    list.back().update({{"start", concat(start, kEpoch.substr(digits))},
                        {"stopped_calls", period.stopped_calls},
                        {"would_stop_calls", period.would_stop_calls}});
  }
  Json rates = total.to_json(total.calls);
  BW_TRY(const std::uint64_t killed_runs, statistics.killed_runs(filter));
  rates.update(
      {{"step", step}, {"since", or_null(filter.since)}, {"runs", runs}, {"killed_runs", killed_runs}});
  rates["periods"] = std::move(list);
  rates["by_rule"] = rules.to_json(total.calls);
  for (Json& rule : rates["by_rule"]) rule.erase("also_found");  // Only the rows have the other findings.
  return rates;
}

}  // namespace blastwall
