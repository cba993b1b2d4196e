#include "engine/review.hpp"

#include "base/hash.hpp"
#include "egress/usage_meter.hpp"
#include "gate/outward.hpp"
#include "judge/judge.hpp"
#include "policy/first_release.hpp"
#include "policy/outward_kinds.hpp"
#include "policy/policy_json.hpp"
#include "policy/vault.hpp"
#include "store/redaction.hpp"

namespace blastwall {
namespace {

bool asks(const Finding& finding) { return finding.severity == Severity::ask; }
bool restricts(const Finding& finding) { return finding.severity == Severity::restricted; }

bool is_for_the_judge(const Policy& policy, const Examination& examination) {
  return policy.switches.judge && !examination.irreversible.empty();
}

/// As CBOR, which keeps the bytes that aren't UTF-8 apart.
std::string hash_of(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return sha256_hex(bytes);
}

/// Runs of one call share their proposals if their policies differ in nothing but the run.
template <class Form>
std::string scope_of(Policy policy, Lifetime lifetime, const Form& form) {
  if (lifetime == Lifetime::lasting) return policy.run_id;
  std::erase(policy.read_roots, policy.scratch);
  std::erase(policy.write_roots, policy.scratch);
  policy.run_id.clear();
  policy.scratch.clear();
  policy.notices.clear();
  return hash_of(form(policy));
}

/// Replicas have no key in common that a reader of their database lacks, so there each guess is made slow.
/// OpenSSL's PBKDF2 would link all its providers into the program, which every call then has to load.
std::string slow_hash_of(std::string hash, const std::string& salt) {
  constexpr int kRounds = 200'000;
  hash += salt;
  for (int round = 0; round < kRounds; ++round) hash = sha256_hex(hash);
  return hash;
}

/// A server on this machine is free, unless the policy gives its model a price.
std::uint64_t cost_of(const Policy& policy, const judge::Endpoint& endpoint, const net::HttpRequest& request,
                      const net::HttpReply& reply) {
  const auto prices_it = [&](const auto& entry) {
    return matches_wildcard(entry.first, lowercase(endpoint.model));
  };
  if (endpoint.is_local && std::ranges::none_of(policy.prices, prices_it)) return 0;
  egress::UsageMeter meter{policy, request.method, request.url};
  meter.on_request_body(request.body);
  meter.on_reply_head(reply.status, reply.header("content-type"));
  meter.on_reply_body(reply.body);
  return meter.cost_micros();
}

Finding judge_finding(Severity severity, std::string rule, std::string detail, std::string hint) {
  return {severity, "E", "judge", {}, std::move(rule), std::move(detail), std::move(hint)};
}

Finding escalation(std::string detail) {
  return judge_finding(Severity::ask, "judge.escalate", std::move(detail),
                       "Ask the user to make or approve this call.");
}

Finding refusal(const Proposal& proposal) {
  return {.phase = proposal.phase,
          .violation_type = proposal.phase == "E" ? "judge" : "tripwire",
          .rule = "proposal.denied",
          .detail = concat("a person has denied this call, in proposal ", proposal.id),
          .hint = "Don't repeat it or work around it. Ask the user what to do instead."};
}

class Reviewer {
 public:
  Reviewer(const ReviewRequest& request, Examination& examination)
      : request_{request},
        policy_{request.policy},
        examination_{examination},
        findings_{examination.findings},
        redactor_{request.call.args, policy_.secrets},
        plain_key_{request.run != nullptr ? scope_of(policy_, request.run->lifetime(), policy_to_json) : "",
                   hash_of(Json::array({request.call.tool, request.call.args, is_sandboxed()}))},
        has_secrets_{redactor_.json(request.call.args) != request.call.args} {}

  Review run() {
    // Nobody is asked for an approval that couldn't let the call through.
    if (const auto other = std::ranges::find_if(findings_, restricts); other != findings_.end()) {
      std::rotate(findings_.begin(), other, other + 1);
    } else if (findings_.size() >= kMaxFindings && asks(findings_.back())) {
      // After so many `ask`s, the gate may have dropped a restriction.
      review_.error = "no proposal was made: too much in this call needs approval; split it";
    } else if (request_.run == nullptr || !policy_.switches.enforce || request_.door_asks) {
      if (!is_waiting()) ask_the_judge();
    } else if (const Result<> settled = consult_proposals(); !settled) {
      // A denial may be among what can't be read.
      if (!is_waiting()) add(escalation("the call may need a person's approval"));
      review_.error = "no proposal was made or used: " + settled.error().message;
    }
    return std::move(review_);
  }

 private:
  bool is_sandboxed() const { return request_.venue == Venue::behind_wall; }
  bool is_waiting() const { return !findings_.empty() && asks(findings_.front()); }
  void add(Finding finding) { findings_.insert(findings_.begin(), std::move(finding)); }

  /// What is stored beside the redacted call must not confirm a guess at what was taken out.
  std::string local_hash() const {
    return has_secrets_ ? Vault{policy_.state_dir}.digest_of(plain_key_.hash) : plain_key_.hash;
  }
  CallKey stored_key() const {
    const bool is_slow = has_secrets_ && request_.store.is_shared();
    return {plain_key_.scope, is_slow ? slow_hash_of(plain_key_.hash, plain_key_.scope) : local_hash()};
  }

  /// What a person has said, or has yet to say, comes before the judge, who may be away or of another mind by
  /// now. It starts again when it has made a proposal, or another caller has taken the approval.
  Result<> consult_proposals() {
    const CallKey key = stored_key();
    // Release 0.1.0 stored the plain hash.
    const CallKey first_key{scope_of(policy_, request_.run->lifetime(), as_first_released), plain_key_.hash};
    while (true) {
      BW_TRY(auto proposal, request_.store.standing_proposal(key));
      if (!proposal && (first_key.scope != key.scope || first_key.hash != key.hash)) {
        BW_TRY(proposal, request_.store.standing_proposal(first_key));
      }
      if (proposal && proposal->state != Proposal::State::approved) {
        hold(*proposal);
        return {};
      }
      if (proposal ? proposal->phase != "E" : !is_waiting()) ask_the_judge();
      if (!findings_.empty() && findings_.front().severity > Severity::ask) return {};
      if (proposal) {
        BW_TRY(review_.was_approved, request_.store.spend_approval(proposal->id, request_.admit));
        if (!review_.was_approved) continue;
        std::erase_if(findings_, asks);
        return {};
      }
      if (!is_waiting() || request_.run->counters().status != Status::running) return {};
      BW_CHECK(request_.store.propose(request_.run->record(), key, new_proposal()));
      if (std::exchange(has_proposed_, true)) return fail("the proposal doesn't stay open; repeat the call");
    }
  }

  void hold(const Proposal& proposal) {
    if (proposal.state == Proposal::State::denied) {
      add(refusal(proposal));
      return;
    }
    if (!is_waiting()) add(escalation(proposal.detail));
    review_.proposal = proposal.id;
    Finding& first = findings_.front();
    first.hint = concat("The call waits for a person. Ask the user to run `blastwall proposal approve ",
                        proposal.id, "`, then repeat it exactly.");
    if (contains(kOutwardKinds, first.rule)) first.hint += " " + how_to_allow(first.rule);
  }

  Proposal new_proposal() const {
    Strings details;
    for (const Finding& finding : findings_) {
      if (asks(finding)) details.push_back(finding.detail);
    }
    return {.tool = redactor_.text(request_.call.tool),
            .args_json = to_line(redactor_.json(request_.call.args)),
            .is_sandboxed = is_sandboxed(),
            .may_hide_code = may_hide_code(request_.call.args),
            .phase = findings_.front().phase,
            .rule = findings_.front().rule,
            .detail = redactor_.text(join(details, "; "))};
  }

  void ask_the_judge() {
    if (!is_for_the_judge(policy_, examination_) || std::exchange(has_asked_, true)) return;
    const Result<judge::Opinion> opinion = opinion_of_the_judge();
    if (request_.run != nullptr) [[maybe_unused]]
      const auto counted =
          request_.store.tally_judge(request_.run->record(), opinion ? "" : opinion.error().message);
    if (!opinion) {
      review_.remark = {.severity = Severity::logged,
                        .rule = "judge.failed",
                        .detail = "the call proceeds without the judge: " + opinion.error().message,
                        .hint = "`blastwall doctor` shows how the judge is faring."};
      return;
    }
    const std::string reason = opinion->reason.empty() ? "" : ": " + opinion->reason;
    if (opinion->advice == judge::Advice::escalate)
      add(escalation("the judge leaves it to a person" + reason));
    if (opinion->advice == judge::Advice::block) {
      // The switch for tripwires is that for every kill.
      add(judge_finding(policy_.switches.tripwires ? Severity::kill : Severity::blocked, "judge.block",
                        "the judge finds it unsafe" + reason,
                        "Stop here, and tell the user what you meant to do."));
    }
  }

  Result<judge::Opinion> opinion_of_the_judge() const {
    const Call& call = request_.call;
    Json subject = redactor_.json({{"tool", call.tool},
                                   {"args", call.args},
                                   {"irreversible_because", examination_.irreversible},
                                   {"workspace", policy_.workspace},
                                   {"tier", kTierNames.at(static_cast<std::size_t>(policy_.tier))},
                                   {"runs_in_a_sandbox", is_sandboxed()}});
    auto opinion = judge::consult(
        policy_, {.subject = std::move(subject),
                  .call_hash = hash_of(Json::array({local_hash(), policy_.tenant_id})),
                  .redact = [&](std::string_view text) { return redactor_.text(text); },
                  .on_reply =
                      [&](const auto&... exchange) {
                        if (request_.run != nullptr)
                          request_.run->counters().cost_micros += cost_of(policy_, exchange...);
                      }});
    if (opinion && opinion->advice == judge::Advice::proceed && may_hide_code(call.args))
      return judge::Opinion{judge::Advice::escalate, "a part that was redacted could hold commands"};
    return opinion;
  }

  const ReviewRequest& request_;
  const Policy& policy_;
  const Examination& examination_;
  std::vector<Finding>& findings_;
  Redactor redactor_;
  CallKey plain_key_;
  bool has_secrets_;
  Review review_;
  bool has_asked_ = false;
  bool has_proposed_ = false;
};

}  // namespace

bool needs_review(const Policy& policy, const Examination& examination) {
  const Severity gravest =
      examination.findings.empty() ? Severity::logged : examination.findings.front().severity;
  return gravest == Severity::ask || (gravest == Severity::logged && is_for_the_judge(policy, examination));
}

Result<judge::Opinion> opinion_on_definition(const Policy& policy, RunFile* run, const Json& definition) {
  const Redactor redactor{Json::object(), policy.secrets};
  return judge::consult(policy, {.subject = {{"definition", definition}},
                                 .call_hash = hash_of(policy.tenant_id),
                                 .redact = [&](std::string_view text) { return redactor.text(text); },
                                 .on_reply =
                                     [&](const auto&... exchange) {
                                       if (run != nullptr)
                                         run->counters().cost_micros += cost_of(policy, exchange...);
                                     },
                                 .topic = judge::Topic::definition});
}

Review review_call(const ReviewRequest& request, Examination& examination) {
  return Reviewer{request, examination}.run();
}

}  // namespace blastwall
