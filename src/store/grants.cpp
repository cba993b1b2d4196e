// The part of Store that widens a run's policy. The row and the audit change together, and the file follows.

#include "store/call_log.hpp"
#include "store/rows.hpp"
#include "store/shared_log.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

Result<Json> policy_in_row(const Database& database, const RunFile& run) {
  BW_TRY(const Json row,
         database.row("SELECT policy_json FROM run_sandboxes WHERE id = :id", {{"id", run.id()}}));
  return member_at(row, "policy_json");
}

}  // namespace

Result<bool> Store::widen(RunFile& run, const std::string& what,
                          const std::function<Result<Json>(const Json&)>& change) {
  const std::string text = "a person allowed " + what;
  RunRecord record;
  bool is_new = false;
  const auto store = [&](const Database& database) -> Result<> {
    BW_CHECK(database.take_turn("grants " + run.id()));
    BW_TRY(Json stored, policy_in_row(database, run));
    record = run.record();
    if (grants_in(stored) > grants_in(record.policy)) record.policy = std::move(stored);
    BW_TRY(const Json changed, change(record.policy));
    is_new = !changed.is_null();
    if (!is_new) return {};
    record.policy[kGrantCount] = grants_in(record.policy) + 1;
    record.policy.update(changed);
    return add_grant(record, text);
  };
  BW_CHECK(connections_.write(store));
  BW_CHECK(run.add_policy(std::move(record.policy)));
  if (is_new) CallLog{state_dir_, run.id()}.add_event(LogEvent::grant, text);
  if (is_new && is_shared()) SharedLog{state_dir_, run.id()}.send();
  return is_new;
}

Result<> Store::add_grant(const RunRecord& run, const std::string& text) {
  const Json no_args = Json::object();
  return add(run, {{.phase = "A", .violation_type = kGrantType, .rule = "grant.allow", .detail = text},
                   "allow",
                   no_args});
}

Result<> Store::fetch_grants(RunFile& run) {
  Json stored;
  BW_CHECK(connections_.use([&](const Database& database) -> Result<> {
    BW_TRY(stored, policy_in_row(database, run));
    return {};
  }));
  return run.add_policy(std::move(stored));
}

}  // namespace blastwall
