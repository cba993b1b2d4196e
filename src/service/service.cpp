#include "service/service.hpp"

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "engine/decisions.hpp"
#include "engine/grants.hpp"
#include "engine/held.hpp"
#include "engine/proposals.hpp"
#include "engine/transactions.hpp"
#include "service/helper_calls.hpp"

namespace blastwall::service {
namespace {

tl::unexpected<Failure> missing(std::string_view what, std::string_view id) {
  return fail(concat("there is no ", what, " \"", shorten(id, 80), "\""), Fault::missing);
}

/// Such an engine is dropped from the cache, where it would keep the run's file open.
bool has_ended(const std::shared_ptr<engine::Run>& opened_run) {
  return opened_run->status() != Status::running;
}

}  // namespace

Result<Json> Service::start_run(const Caller& caller, const ServerPolicy::Wish& wish) {
  BW_TRY(const Options options, policy_.grant(caller, wish));
  BW_TRY(const HelperReport started, do_in_helper({.options = options}));
  BW_TRY(const auto opened_run, open_run(caller, started.run_id));
  const Result<Json> token = policy_.vet(caller, opened_run->policy()).and_then([&] {
    return tokens_.create({Role::run, {}, started.run_id}, "");
  });
  if (!token) {
    [[maybe_unused]] const auto ended = opened_run->end();
    return tl::unexpected(token.error());
  }
  Json run = to_json(opened_run->record());
  run.update({{"token", (*token)["token"]}, {"notices", started.notices}});
  return run;
}

Result<std::string> Service::whole_id(const Caller& caller, IdKind kind, const std::string& id) {
  if (caller.role == Role::server_operator) return store_.whole_id(kind, id);
  if (caller.role == Role::tenant) return store_.whole_id(kind, id, {.tenant = caller.tenant});
  return store_.whole_id(kind, id, {.run = caller.run_id});
}

Result<std::shared_ptr<engine::Run>> Service::open_run(const Caller& caller, const std::string& id) {
  std::shared_ptr<engine::Run> run = open_runs_.find(id).value_or(nullptr);
  // A run that is over may have been pruned since.
  if (!run || has_ended(run)) {
    if (!is_uuid(id)) return missing("run", id);
    auto opened = engine::Run::open(id);
    if (!opened && opened.error().error_number() == ENOENT) return missing("run", id);
    // While the database is away, what is known of such a run still holds.
    if (opened || !run) {
      BW_TRY(run, std::move(opened));
      open_runs_.erase_if(has_ended);
      open_runs_.put(id, run);
    }
  }
  if (!caller.sees(id, run->policy().tenant_id)) return missing("run", id);
  return run;
}

Result<std::shared_ptr<engine::Run>> Service::open_files(const Caller& caller, const std::string& id) {
  BW_TRY(auto run, open_run(caller, id));
  BW_CHECK(policy_.require_own_files(caller, run->policy()));
  return run;
}

Result<std::shared_ptr<engine::Run>> Service::open_for_exec(const Caller& caller, const std::string& id) {
  BW_TRY(auto run, open_files(caller, id));
  if (run->policy().switches.transaction && !has_ended(run)) {
    BW_TRY(const std::string holder, other_holder_of_layers(store_.state_dir(), id));
    if (!holder.empty()) return fail(kLayersElsewhere, Fault::conflict);
  }
  const std::string& workspace = run->policy().workspace;
  if (has_ended(run) || (resolve_path(workspace) == workspace && is_folder(workspace))) return run;
  return fail("the run's workspace is gone, or a link has taken its place; start a new run", Fault::conflict);
}

Result<Json> Service::show_run(const Caller& caller, const std::string& id) {
  BW_CHECK(open_run(caller, id));
  open_runs_.erase_if(has_ended);
  const Result<RunRecord> run = store_.find_run(id);
  if (!run && run.error().error_number() == ENOENT) return missing("run", id);
  return run.map([](const RunRecord& found) { return to_json(found); });
}

Result<Proposal> Service::find_proposal(const Caller& caller, const std::string& id) {
  if (!is_uuid(id)) return missing("proposal", id);
  BW_TRY(std::optional<Proposal> proposal, store_.find_proposal(id));
  if (!proposal || !caller.sees(proposal->run_id, proposal->tenant)) return missing("proposal", id);
  return std::move(*proposal);
}

Result<Json> Service::answer(const Caller& caller, const std::string& id, bool approves) {
  BW_TRY(const Proposal proposal, find_proposal(caller, id));
  if (caller.role == Role::run) return fail("an agent can't answer its own proposal", Fault::forbidden);
  const bool writes_files = approves && proposal.rule == kHeldFilesRule;
  if (writes_files && caller.role == Role::tenant) BW_CHECK(open_files(caller, proposal.run_id));
  Result<std::optional<Ruling>> ruled = rule_on(store_, id, approves);
  BW_TRY(const std::optional<Ruling> ruling,
         writes_files ? blame(Fault::conflict, std::move(ruled)) : std::move(ruled));
  if (!ruling) return missing("proposal", id);
  if (!ruling->was_in_time)
    return fail(concat("the proposal no longer waits: it is ", name_of(ruling->proposal.state)),
                Fault::conflict);
  Json shown = to_json(ruling->proposal);
  // A tenant can't go beyond the server's policy.
  const bool opens_hosts = approves && caller.role == Role::server_operator;
  BW_TRY(shown["opened_hosts"], opens_hosts ? engine::open_approved_hosts(ruling->proposal) : Strings{});
  return shown;
}

Result<Json> Service::allow(const Caller& caller, const std::string& id, const Strings& hosts) {
  BW_TRY(const auto run, open_files(caller, id));
  BW_TRY(const Options grant, blame(Fault::invalid, engine::read_grant({.allow_hosts = hosts})));
  BW_CHECK(policy_.vet_grant(caller, run->policy(), grant));
  BW_CHECK(run->refresh());
  if (has_ended(run)) return fail("the run is over, so nothing more can be allowed in it", Fault::conflict);
  BW_TRY(const HelperReport granted,
         blame(Fault::conflict,
               do_in_helper({.kind = HelperTask::Kind::allow, .options = grant, .run_id = id})));
  return Json{
      {"granted", engine::text_of_grant(grant)}, {"is_new", granted.is_new}, {"notes", granted.notices}};
}

Result<> Service::read_log(const Caller& caller, const std::string& id,
                           const std::function<Result<>(const RunLog&)>& read) {
  BW_CHECK(open_run(caller, id));
  // It is kept, so that a page that polls has only the new records parsed.
  const auto open = open_logs_.find(id).value_or(std::make_shared<OpenLog>());
  open_logs_.put(id, open);
  const std::scoped_lock lock{open->mutex};
  if (open->log) {
    BW_CHECK(open->log->read_on());
  } else {
    BW_TRY(open->log, RunLog::open(id));
  }
  BW_CHECK(open->log->fetched());
  return read(*open->log);
}

Result<Waits> Service::waits(const Filter& filter) {
  // Comparing a copy with its workspace reads both trees, so it is done once for each call.
  return runs_that_wait(store_, filter, [&](const std::string& id) {
    const off_t log_size = CallLog{store_.state_dir(), id}.size();
    if (const auto known = probed_.find(id); known && known->log_size == log_size) return known->has_changes;
    const bool has_changes = has_changed_layers(id);
    probed_.put(id, {log_size, has_changes});
    return has_changes;
  });
}

Result<Filter> Service::limit(const Caller& caller, Filter filter) {
  BW_TRY(filter.run, whole_id(caller, IdKind::run, filter.run));
  if (!filter.run.empty()) BW_CHECK(open_run(caller, filter.run));
  if (caller.role == Role::server_operator) return filter;
  if (caller.role != Role::tenant) return fail("this token can't list anything", Fault::forbidden);
  if (filter.tenant.value_or(caller.tenant) != caller.tenant)
    return missing("tenant", filter.tenant.value_or(""));
  filter.tenant = caller.tenant;
  return filter;
}

Json Service::shown_to(const Caller& caller, Json row) {
  Json& metadata = row["metadata_json"];
  if (caller.role == Role::server_operator || !metadata.is_object()) return row;
  metadata.erase("needs");
  if (!metadata.contains("other_findings")) return row;
  for (Json& finding : metadata["other_findings"]) finding["detail"] = "";
  return row;
}

}  // namespace blastwall::service
