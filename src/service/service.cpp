#include "service/service.hpp"

#include <cerrno>
#include "engine/held.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "engine/decisions.hpp"
#include "engine/grants.hpp"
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
  BW_TRY(const HelperReport started, start_run_in_helper(options));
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

Result<Ruling> Service::answer(const Caller& caller, const std::string& id, bool approves) {
  if (!is_uuid(id)) return missing("proposal", id);
  BW_TRY(const std::optional<Proposal> proposal, store_.find_proposal(id));
  if (!proposal || !caller.sees(proposal->run_id, proposal->tenant)) return missing("proposal", id);
  if (caller.role == Role::run) return fail("an agent can't answer its own proposal", Fault::forbidden);
  BW_TRY(std::optional<Ruling> ruling, rule_on(store_, id, approves));
  if (!ruling) return missing("proposal", id);
  // A tenant can't go beyond the server's policy.
  if (approves && ruling->was_in_time && caller.role == Role::server_operator) {
    BW_TRY(ruling->opened_hosts, engine::open_approved_hosts(ruling->proposal));
  }
  return std::move(*ruling);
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
