#include "reports/learning.hpp"

#include <cmath>
#include <set>

#include "base/host.hpp"
#include "gate/gate.hpp"
#include "policy/policy_file.hpp"
#include "policy/policy_json.hpp"
#include "reports/learning_lessons.hpp"
#include "reports/report.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kMostLeftOut = 200;
/// With these the file stays well below the size that a policy may have.
constexpr std::size_t kMostGrantBytes = 400'000;
constexpr std::size_t kBytesBesideName = 120;
constexpr double kLargestCap = 9e15;
constexpr std::string_view kRedactedMark = "[redacted]";

/// In the smallest steps of its unit, and never more than a policy can say.
std::uint64_t whole(double amount) {
  return static_cast<std::uint64_t>(std::llround(std::clamp(amount, 0.0, kLargestCap)));
}

tl::unexpected<Failure> nothing_to_learn(const char* why) { return fail(why, Fault::conflict); }

std::string described(const Need& need) { return concat(name_of(need.kind), " ", shorten(need.name, 200)); }

/// A call's secret may be spelt like one of the row's own words, which is then redacted too.
bool is_garbled(const Json& value) {
  if (!value.is_structured()) return false;
  bool has_lost_word = false;
  for (const auto& [key, member] : value.items()) {
    const std::string words = is_one_of(key, {"kind", "rule"}) ? member.dump() : key;
    has_lost_word |= words.find(kRedactedMark) != std::string::npos || is_garbled(member);
  }
  return has_lost_word;
}

/// Reads a run's rows twice, because a later tripwire can forbid what an earlier call asked for.
class Learner {
 public:
  Learner(const Policy& policy, const Usage& usage)
      : policy_{policy},
        vetting_{policy},
        calls_{static_cast<double>(usage.tool_calls)},
        bytes_{static_cast<double>(usage.bytes_written)},
        cost_micros_{usage.cost_usd * kMillion} {}

  void survey(const Json& row) {
    ++unread_rows_;
    const Json& metadata = row.at("metadata_json");
    const std::string rule = text_at(metadata, "rule");
    if (is_garbled(metadata)) return vetting_.watch_everything();
    const RowKind kind = kind_of_row(row);
    if (kind == RowKind::connection) {
      const Result<Endpoint> endpoint = parse_authority(text_at(metadata, "host"));
      if (endpoint && !is_one_of(rule, {"egress.host", "cap.cost_usd"}))
        vetting_.watch({Need::Kind::host, endpoint->host.name});
      return;
    }
    if (rule.starts_with("mcp.")) vetting_.watch({Need::Kind::tool, text_at(row, "tool_name")});
    if (!metadata.contains("other_findings")) return;
    const std::optional<RecordedNeeds> recorded = needs_in(metadata);
    if (!recorded || (recorded->needs.is_cut && !recorded->needs.obstacle.empty()))
      vetting_.watch_everything();
    if (!recorded || recorded->needs.obstacle.empty()) return;
    for (const Need& watched : recorded->needs.watched) vetting_.watch(watched);
    const auto hides_host = [](const Json& finding) {
      return is_one_of(text_at(finding, "rule"), {"exfil.push", "exfil.mail", "exfil.lookup"});
    };
    // These heed the allowed hosts, and their rows don't say which one.
    if (hides_host(metadata) || std::ranges::any_of(metadata.at("other_findings"), hides_host))
      vetting_.watch({Need::Kind::host, "*"});
    if (kind == RowKind::counted_call)
      tripped_calls_.insert(metadata.at("calls_so_far").get<std::uint64_t>());
  }

  void learn(const Json& row) {
    if (unread_rows_ == 0) return;  // A live run has written it since the survey.
    --unread_rows_;
    if (row.at("violation_type") == kGrantType) return;  // The run's policy has it.
    const Json& metadata = row.at("metadata_json");
    if (is_garbled(metadata)) return leave_out_row(row, "a part of its row was redacted");
    if (kind_of_row(row) == RowKind::connection) return learn_from_connection(row);
    if (const std::optional<RecordedNeeds> recorded = needs_in(metadata))
      return learn_from_call(row, *recorded);
    if (metadata.contains("other_findings")) return leave_out_row(row, kOtherRelease);
    const bool is_cap = text_at(row, "violation_type") == "cap_exceeded";
    leave_out_row(row, is_cap ? "the program was stopped, so how much it needs is unknown" : kNeverLearned);
  }

  Lessons finish() {
    Caps& caps = lessons_.caps = policy_.caps;
    if (policy_.switches.caps) {
      caps.tool_calls = std::max(caps.tool_calls, whole(calls_));
      caps.bytes_written = std::max(caps.bytes_written, whole(bytes_));
      caps.cost_micros = std::max(caps.cost_micros, whole(cost_micros_));
    }
    return std::move(lessons_);
  }

 private:
  static constexpr std::string_view kNeverLearned = "only a person may allow this";
  static constexpr std::string_view kOtherRelease =
      "another release wrote the row, without what the call needed; repeat the run";

  void learn_from_connection(const Json& row) {
    const Json& metadata = row.at("metadata_json");
    const std::string rule = text_at(metadata, "rule");
    if (rule == "cap.cost_usd") {
      if (row.at("enforced") == true)
        leave_out_row(row, "the request was stopped, so what it costs is unknown");
      return;
    }
    if (rule != "egress.host") return leave_out_row(row, kNeverLearned);
    if (!metadata.contains("calls_so_far")) return leave_out_row(row, kOtherRelease);
    if (tripped_calls_.contains(metadata.at("calls_so_far").get<std::uint64_t>()))
      return leave_out_row(row, "the call that connected is left out");
    grant_all({{Need::Kind::host, text_at(metadata, "host")}});
  }

  /// A call is learned whole or not at all: a part of its grants would widen the policy and not let it pass.
  void learn_from_call(const Json& row, const RecordedNeeds& recorded) {
    const Needs& needs = recorded.needs;
    bool is_learned = false;
    if (!needs.obstacle.empty()) {
      list_obstacles(row, needs);
    } else if (needs.is_cut) {
      leave_out_row(row, "the call needs more, or longer names, than a row records");
    } else {
      is_learned = grant_all(needs.grants);
    }
    if (is_learned && text_at(row.at("metadata_json"), "rule") == "cap.exec_seconds")
      leave_out_row(row, "how much longer it needs is unknown");

    // The caps must hold the calls that the learned policy allows, whether or not this run counted them.
    const bool will_count = is_learned || row.at("decision") == "allowed";
    const int change =
        static_cast<int>(will_count) - static_cast<int>(kind_of_row(row) == RowKind::counted_call);
    calls_ += change;
    bytes_ += change * static_cast<double>(recorded.bytes);
    cost_micros_ += change * std::round(std::min(recorded.cost_usd * kMillion, kLargestCap));
  }

  void list_obstacles(const Json& row, const Needs& needs) {
    const Json& metadata = row.at("metadata_json");
    const auto is_obstacle = [](const std::string& rule) {
      return !rule.starts_with("cap.") &&
             !is_one_of(rule, {"tool.whitelist", "tool.tenant", "path.outside", "egress.host"});
    };
    if (is_obstacle(text_at(metadata, "rule"))) leave_out_row(row, kNeverLearned);
    for (const Json& finding : metadata.at("other_findings")) {
      const std::string rule = text_at(finding, "rule");
      if (is_obstacle(rule))
        leave_out(concat(rule, ": ", shorten(text_at(finding, "detail"), 200)), kNeverLearned);
    }
    for (const Need& need : needs.grants) leave_out(described(need), "its call met " + needs.obstacle);
  }

  bool grant_all(const std::vector<Need>& needs) {
    bool are_fit = true;
    for (const Need& need : needs) {
      std::string_view objection = vetting_.objection_to(need, needs);
      if (objection.empty() && grant_bytes_ > kMostGrantBytes &&
          !lessons_.grants[need.kind].contains(need.name))
        objection = "the file is full; grant a folder or a domain instead";
      if (objection.empty()) continue;
      leave_out(described(need), objection);
      are_fit = false;
    }
    for (const Need& need : needs) {
      if (!are_fit) break;
      if (++lessons_.grants[need.kind][need.name] == 1)
        grant_bytes_ += 2 * need.name.size() + kBytesBesideName;
    }
    return are_fit;
  }

  void leave_out_row(const Json& row, std::string_view reason) {
    leave_out(concat(text_at(row.at("metadata_json"), "rule"), ": ",
                     shorten(text_at(row, "violation_detail"), 200)),
              reason);
  }

  void leave_out(const std::string& what, std::string_view reason) {
    std::string line = concat(what, " (", reason, ")");
    if (lessons_.left_out.size() < kMostLeftOut || lessons_.left_out.contains(line)) {
      ++lessons_.left_out[std::move(line)];
    } else {
      ++lessons_.unlisted;
    }
  }

  const Policy& policy_;
  Vetting vetting_;
  Lessons lessons_;
  std::set<std::uint64_t> tripped_calls_;  ///< By their place among the run's counted calls.
  std::uint64_t unread_rows_ = 0;
  std::size_t grant_bytes_ = 0;
  double calls_;
  double bytes_;
  double cost_micros_;
};

}  // namespace

Result<std::string> learn_policy(Store& store, const std::string& run_id) {
  BW_TRY(const RunRecord run, store.find_run(run_id));
  BW_TRY(const Policy policy, policy_from_json(run.policy));
  if (!policy.switches.enabled)
    return nothing_to_learn(
        "that run judged nothing, because the master switch was off; repeat it with --shadow");
  Learner learner{policy, run.usage};
  BW_CHECK(store.each_violation(run.id, [&](const Json& row) { learner.survey(row); }));
  BW_CHECK(store.each_violation(run.id, [&](const Json& row) { learner.learn(row); }));
  // A row that is gone may have been a tripwire's, which forbade what a later row asks for.
  BW_TRY(const std::string pruned_before, store.pruned_before());
  if (run.created_at < pruned_before)
    return nothing_to_learn(
        "the run began before a prune's cut-off, so its first rows may be gone; repeat it");
  std::string text = learned_toml(policy, learner.finish());
  if (text.size() > kMaxPolicyFileBytes)
    return nothing_to_learn("the learned policy would be larger than 1 MiB; start from a smaller one");
  BW_CHECK(parse_policy_file(text, "the learned policy", tripwire_rule_ids()));
  return text;
}

}  // namespace blastwall
