// The part of Service that reads and changes a run's files, on whichever replica has them.
#include "base/base64.hpp"
#include "base/encoding.hpp"
#include "engine/decisions.hpp"
#include "engine/held.hpp"
#include "engine/proposals.hpp"
#include "engine/resume.hpp"
#include "service/helper_calls.hpp"
#include "service/service.hpp"

namespace blastwall::service {
namespace {

using engine::Target;

Target target_of(const Errand& errand, const Policy& policy) {
  if (errand.verb == "diff") return Target::of_diff(policy, errand.call);
  if (errand.verb == "undo") return Target::of_undo(policy, {errand.call, errand.all});
  if (errand.verb == "redo") return {Target::Kind::last_undo};
  return {errand.verb == "resume" ? Target::Kind::last_call : Target::Kind::transaction};
}

/// A page that was read a while ago must not redo another undo than the one that it shows.
Result<> check_call(const Errand& errand, const LogReader& log) {
  if (!errand.call || errand.verb != "redo") return {};
  const auto undo = engine::last_undo_in(log);
  if (undo && contains(std::get<EventHappened>(log.entries()[*undo]).calls, *errand.call)) return {};
  return fail(
      concat("a redo takes back the last undo, and that was not of call ", std::to_string(*errand.call)),
      Fault::conflict);
}

Result<Json> diff_of(const engine::Run& run, std::optional<std::uint64_t> call) {
  BW_TRY(engine::Patch patch, engine::patch_of(run, call));
  Json body{{"patch_truncated", patch.is_cut}};
  body["changes"] = std::move(patch.changes);
  put_bytes(body, "patch", patch.text);
  return body;
}

Result<Json> take_back_or_redo(engine::Run& run, const Errand& errand) {
  const bool is_undo = errand.verb == "undo";
  BW_TRY(const engine::TakenBack done, is_undo
                                           ? engine::take_back(run, {errand.call, errand.all}, errand.force)
                                           : engine::make_again(run, errand.force));
  if (done.commit || done.calls) return engine::json_of(done);
  const bool has_commits = is_undo && run.policy().switches.transaction && !errand.call;
  return fail(concat(has_commits ? "the run has no commit to undo" : "there is nothing to " + errand.verb,
                     done.notes.empty() ? "" : ": ", join(done.notes, "; ")));
}

Result<Json> change_files(engine::Run& run, const Errand& errand) {
  if (errand.verb == "diff") return diff_of(run, errand.call);
  if (errand.verb == "undo" || errand.verb == "redo") return take_back_or_redo(run, errand);
  if (!run.policy().switches.transaction)
    return fail(
        R"(the run has no transaction, so its changes were made directly; start the next with "transaction": true)");
  if (errand.verb == "rollback") return engine::discard_changes(run).map([] { return Json::object(); });
  if (errand.verb != "commit") return fail("the replicas are of different releases; upgrade them together");
  return engine::commit_changes(run).map([](const Applied& applied) { return engine::json_of(applied); });
}

}  // namespace

void put_bytes(Json& object, const std::string& name, std::string_view bytes) {
  object[name] = bytes;
  if (!is_utf8(bytes)) object[name + "_base64"] = to_base64(bytes);
}

Result<> Service::take_errands() {
  if (!store_.is_shared()) return {};
  BW_TRY(std::string replica, replica_id(store_.state_dir()));
  errand_runner_.emplace(store_.state_dir(), std::move(replica),
                         std::bind_front(&Service::perform_here, this));
  return {};
}

Result<std::string> Service::holder_for(const Errand& errand) {
  if (errand.verb == "approve" || errand.verb == "show_proposal") {
    BW_TRY(const Proposal proposal, find_proposal(errand.caller, errand.id));
    if (!store_.is_shared() || proposal.rule != kHeldFilesRule ||
        has_held_files(store_.state_dir(), proposal))
      return "";
    return text_at(Json::parse(proposal.args_json, nullptr, false), "replica");
  }
  BW_TRY(const auto run, open_files(errand.caller, errand.id));
  if (!store_.is_shared() && !errand.call) return "";
  const Target target = target_of(errand, run->policy());
  std::string holder;
  const auto look = [&](const RunLog& log) -> Result<> {
    BW_CHECK(check_call(errand, log.reader()));
    BW_TRY(holder, engine::holder_of(*run, log.reader(), target));
    return {};
  };
  BW_CHECK(read_log(errand.caller, run->policy().run_id, look));
  return holder;
}

Result<Json> Service::perform(const Errand& errand) {
  BW_TRY(const std::string holder, holder_for(errand));
  if (holder.empty()) return perform_here(errand);
  if (auto answer = send_errand(errands_, holder, errand)) return std::move(*answer);
  // These can do without that replica's files.
  if (errand.verb == "resume" || errand.verb == "show_proposal") return perform_here(errand);
  return fail(
      "another replica ran that and has its files, and no `blastwall serve` answers there; start one "
      "with its state folder, or use the command line there",
      Fault::conflict);
}

Result<Json> Service::perform_here(const Errand& errand) {
  const Caller& caller = errand.caller;
  if (caller.role < Role::tenant) return fail("only a person's token can do this", Fault::forbidden);
  if (errand.verb == "approve") return answer(caller, errand.id, true);
  if (errand.verb == "show_proposal") {
    BW_TRY(Proposal proposal, find_proposal(caller, errand.id));
    if (open_files(caller, proposal.run_id)) add_true_diff(store_.state_dir(), proposal);
    return to_json(proposal);
  }
  BW_TRY(const auto run, open_files(caller, errand.id));
  BW_CHECK(run->refresh());  // So that a database that is away is not taken for a conflict.
  if (errand.verb == "resume") return resume(caller, *run);
  Result<Json> done = change_files(*run, errand);
  if (!done && done.error().fault() == Fault::missing) return done;
  return blame(Fault::conflict, std::move(done));
}

Result<Json> Service::resume(const Caller& caller, engine::Run& run) {
  // The new run has the policy of the latest, with its grants and fresh caps.
  BW_TRY(const std::string latest, engine::latest_successor(store_, run.policy().run_id));
  BW_TRY(const auto last, open_files(caller, latest));
  BW_CHECK(last->refresh());
  if (caller.role == Role::tenant) BW_CHECK(policy_.vet(caller, last->policy()));
  Result<HelperReport> report =
      do_in_helper({.kind = HelperTask::Kind::resume, .run_id = run.policy().run_id});
  if (!report && caller.is_local && !last->policy().secrets.empty())
    return fail(report.error().message +
                    ". `blastwall ui` has only its own terminal's variables, so you may need `blastwall run "
                    "resume` in another",
                Fault::conflict);
  BW_TRY(const HelperReport started, blame(Fault::conflict, std::move(report)));
  BW_TRY(const auto next, open_run(caller, started.run_id));
  Json shown = to_json(next->record());
  shown["notices"] = started.notices;
  return shown;
}

}  // namespace blastwall::service
