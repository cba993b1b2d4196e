#include "engine/held.hpp"

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "engine/decisions.hpp"
#include "inspect/languages.hpp"
#include "policy/policy_json.hpp"
#include "store/call_log.hpp"
#include "store/redaction.hpp"
#include "store/replicas.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLongestStoredDiff = 65536;

RunRecord record_of(const Policy& policy, Store& store) {
  if (const auto file = RunFile::open(policy.state_dir, policy.run_id, store.reach()); file && *file)
    return (*file)->record();
  return store.find_run(policy.run_id)
      .value_or(RunRecord{policy.run_id, Status::completed, timestamp_now(), "", policy_to_json(policy)});
}

Result<Proposal> propose(const Policy& policy, const std::vector<guard::HeldFile>& files,
                         const std::string& detail) {
  BW_TRY(const std::string digest, guard::keep_held(policy.state_dir, files));
  BW_TRY(const std::string diff, guard::diff_of_held(policy.state_dir, digest, policy.workspace));
  Store store{policy.state_dir};
  const RunRecord run = record_of(policy, store);
  const Json args{{"diff", shorten(diff, kLongestStoredDiff)}};
  Json stored = Redactor{args, policy.secrets}.json(args);
  const bool is_whole = stored["diff"] == diff;
  stored["digest"] = digest;
  if (store.is_shared()) stored["replica"] = replica_id(policy.state_dir).value_or("");
  const CallKey key{sha256_hex(policy.tenant_id + policy.workspace), digest};
  const Result<> proposed = store.propose(run, key,
                                          {.tool = kHeldFilesTool,
                                           .args_json = to_line(stored),
                                           .may_hide_code = !is_whole,
                                           .phase = "B",
                                           .rule = kHeldFilesRule,
                                           .detail = detail});
  const Finding finding{Severity::ask,
                        "B",
                        "fs_path",
                        {},
                        kHeldFilesRule,
                        detail,
                        "A person can approve it, or grant that path with --write."};
  Decision decision = decision_from(finding, true);
  const auto proposal = proposed.and_then([&] { return store.standing_proposal(key); });
  if (proposal && *proposal) decision.proposal = (*proposal)->id;
  static_cast<void>(store.add(run, {decision, kCommandTool, Json::object()}));
  return proposal.map([](const std::optional<Proposal>& found) { return found.value_or(Proposal{}); });
}

std::string digest_in(const Proposal& proposal) {
  return proposal.rule == kHeldFilesRule ? text_at(Json::parse(proposal.args_json, nullptr, false), "digest")
                                         : "";
}

}  // namespace

guard::Proposer proposer_for(const Policy& policy) {
  return [&policy](const std::vector<guard::HeldFile>& files) {
    const std::string detail = concat("held back the change to ", guard::names_of(files, policy.workspace),
                                      ", which the host would run or obey");
    const Result<Proposal> proposal = propose(policy, files, detail);
    if (!proposal) return concat(detail, "; no proposal was made: ", proposal.error().message);
    if (proposal->state == Proposal::State::denied) return detail + "; a person has denied it before";
    return concat(detail,
                  "; a person can read it with `blastwall proposal list`, and apply it with `blastwall "
                  "proposal approve ",
                  proposal->id, "`");
  };
}

void add_true_diff(const std::string& state_dir, Proposal& proposal) {
  const std::string digest = digest_in(proposal);
  if (digest.empty()) return;
  if (const Result<std::string> diff = guard::diff_of_held(state_dir, digest, proposal.workspace)) {
    proposal.args_json = to_line(Json{{"diff", *diff}, {"digest", digest}});
    proposal.may_hide_code = false;
  }
}

bool has_held_files(const std::string& state_dir, const Proposal& proposal) {
  const std::string digest = digest_in(proposal);
  return !digest.empty() && exists(join_path(guard::held_folder(state_dir), file_name(digest)));
}

Result<std::optional<Ruling>> rule_on(Store& store, const std::string& id, bool approves) {
  BW_TRY(std::optional<Ruling> ruling, store.decide(id, approves));
  const std::string digest = ruling ? digest_in(ruling->proposal) : "";
  // One that couldn't be applied stays approved, so it can be tried again.
  if (!approves || digest.empty() || ruling->proposal.state != Proposal::State::approved) return ruling;
  BW_TRY(ruling->was_in_time, store.spend_approval(id, [&] {
    return guard::apply_held(store.state_dir(), digest).map([] { return true; });
  }));
  ruling->proposal.state = Proposal::State::used;
  return ruling;
}

}  // namespace blastwall
