// The part of Store that keeps proposals.
#include "base/hash.hpp"
#include "base/text.hpp"
#include "store/call_log.hpp"
#include "store/rows.hpp"
#include "store/shared_log.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

constexpr const char* kTimeToDecide = "+24 hours";
constexpr const char* kTimeToUse = "+1 hours";
/// A denial in a lasting run has no end. One for runs of one call needs one.
constexpr const char* kTimeDenied = "+24 hours";

constexpr std::size_t kProposalsAtOnce = 16;  // Each holds a whole call.

/// By the database's clock, so that replicas agree. `shift` is SQL for a text such as '+1 hours'.
std::string time_sql(Dialect dialect, std::string_view shift = "'+0 hours'") {
  if (dialect == Dialect::sqlite) return concat("strftime('%Y-%m-%dT%H:%M:%fZ', 'now', ", shift, ")");
  return concat("to_char(statement_timestamp() AT TIME ZONE 'UTC' + CAST(", shift,
                R"( AS INTERVAL), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'))");
}

/// Expiry is worked out when a row is read, so nothing has to run for it to happen.
std::string proposals_sql(Dialect dialect) {
  const std::string lapsed = concat("coalesce(expires_at <= ", time_sql(dialect),
                                    ", FALSE) OR (scope = run.id AND run.status != 'running')");
  return concat("(SELECT proposals.*, proposals.rowid AS number, tenant_id, agent_id, workspace_id, (",
                lapsed, ") AS has_lapsed, CASE WHEN proposals.status IN ('pending', 'approved') AND (",
                lapsed,
                ") THEN 'expired' ELSE proposals.status END AS state "
                "FROM proposals JOIN run_sandboxes AS run ON run.id = proposals.run_id) AS known");
}

Proposal proposal_from(const Json& row) {
  using State = Proposal::State;
  const auto named = std::ranges::find(kProposalStateNames, text_at(row, "state"));
  return {.id = row["id"],
          .state = named == kProposalStateNames.end()
                       ? State::expired
                       : static_cast<State>(named - kProposalStateNames.begin()),
          .run_id = row["run_id"],
          .workspace = text_at(row, "workspace_id"),
          .tenant = text_at(row, "tenant_id"),
          .agent = text_at(row, "agent_id"),
          .tool = row["tool_name"],
          .args_json = row["args"],
          .is_sandboxed = row["sandboxed"],
          .may_hide_code = row["may_hide_code"],
          .phase = row["phase"],
          .rule = row["rule"],
          .detail = row["detail"],
          .created_at = row["created_at"],
          .expires_at = text_at(row, "expires_at")};
}

Result<std::optional<Proposal>> last_where(const Database& database, std::string_view condition,
                                           const Json& parameters) {
  std::optional<Proposal> last;
  BW_CHECK(database.query(
      concat("SELECT * FROM ", proposals_sql(database.dialect()), " WHERE ", condition, " ORDER BY number"),
      parameters, [&](const Json& row) { last = proposal_from(row); }));
  return last;
}

Result<std::optional<Proposal>> standing(const Database& database, const CallKey& key) {
  return last_where(database, "scope = :scope AND call_hash = :hash AND status != 'used' AND NOT has_lapsed",
                    {{"scope", key.scope}, {"hash", key.hash}});
}

Result<std::size_t> count_pending(const Database& database, const std::string& scope) {
  std::size_t count = 0;
  BW_CHECK(database.query(concat("SELECT count(*) AS n FROM ", proposals_sql(database.dialect()),
                                 " WHERE scope = :scope AND state = 'pending'"),
                          {{"scope", scope}}, [&](const Json& row) { count = row["n"]; }));
  return count;
}

}  // namespace

Result<std::optional<Proposal>> Store::standing_proposal(const CallKey& key) {
  std::optional<Proposal> found;
  BW_CHECK(connections_.use([&](const Database& database) -> Result<> {
    BW_TRY(found, standing(database, key));
    return {};
  }));
  return found;
}

Result<std::optional<Proposal>> Store::find_proposal(const std::string& id) {
  std::optional<Proposal> found;
  BW_CHECK(connections_.use([&](const Database& database) -> Result<> {
    BW_TRY(found, last_where(database, "id = :id", {{"id", id}}));
    return {};
  }));
  return found;
}

Result<> Store::propose(const RunRecord& run, const CallKey& key, const Proposal& proposal) {
  return connections_.write([&](const Database& database) -> Result<> {
    BW_CHECK(database.take_turn("scope " + key.scope));
    BW_TRY(const auto earlier, standing(database, key));
    if (earlier) return {};
    BW_TRY(const std::size_t pending, count_pending(database, key.scope));
    if (pending >= kMaxPendingProposals) {
      return fail(concat(std::to_string(pending),
                         " calls wait already; `blastwall proposal list` shows them to approve or deny"));
    }
    BW_CHECK(save_run(database, run));
    const Dialect dialect = database.dialect();
    return database.execute(concat(R"sql(
        INSERT INTO proposals (id, run_id, scope, call_hash, status, tool_name, args, sandboxed, may_hide_code,
                               phase, rule, detail, created_at, expires_at)
        VALUES (:id, :run, :scope, :hash, 'pending', :tool, :args, :sandboxed, :hides, :phase, :rule, :detail,
                )sql",
                                   time_sql(dialect), ", ", time_sql(dialect, ":life"), ")"),
                            {{"id", new_uuid()},
                             {"run", run.id},
                             {"scope", key.scope},
                             {"hash", key.hash},
                             {"tool", proposal.tool},
                             {"args", proposal.args_json},
                             {"sandboxed", proposal.is_sandboxed},
                             {"hides", proposal.may_hide_code},
                             {"phase", proposal.phase},
                             {"rule", proposal.rule},
                             {"detail", proposal.detail},
                             {"life", proposal.rule == kHeldFilesRule
                                          ? concat("+", std::to_string(kLifeOfHeldFiles.count()), " hours")
                                          : kTimeToDecide}});
  });
}

Result<std::optional<Ruling>> Store::decide(const std::string& id, bool approves) {
  using State = Proposal::State;
  std::optional<Ruling> ruling;
  const auto record = [&](const Database& database) -> Result<> {
    BW_CHECK(database.take_turn("proposal " + id));
    BW_TRY(auto found, last_where(database, "id = :id", {{"id", id}}));
    if (!found) return {};
    const bool is_in_time = found->state == State::pending || (found->state == State::approved && !approves);
    if (is_in_time) {
      const Dialect dialect = database.dialect();
      BW_CHECK(database.execute(
          concat(
              "UPDATE proposals SET status = :status, decided_by = :user, decided_at = ", time_sql(dialect),
              ", expires_at = CASE WHEN :status = 'denied' AND scope = run_id THEN NULL ELSE ",
              time_sql(dialect, ":life"), " END WHERE id = :id"),
          {{"id", id},
           {"status", name_of(approves ? State::approved : State::denied)},
           {"user", std::to_string(geteuid())},
           {"life", approves ? kTimeToUse : kTimeDenied}}));
      BW_TRY(found, last_where(database, "id = :id", {{"id", id}}));
    }
    ruling = Ruling{std::move(found).value_or(Proposal{}), is_in_time};
    return {};
  };
  BW_CHECK(connections_.write(record));
  if (ruling && ruling->was_in_time) {
    const Proposal& proposal = ruling->proposal;
    CallLog{state_dir_, proposal.run_id}.add_event(
        approves ? LogEvent::approval : LogEvent::denial,
        concat("a person ", approves ? "approved" : "denied", " proposal ", proposal.id, " (",
               proposal.detail, ")"));
    if (is_shared()) SharedLog{state_dir_, proposal.run_id}.send();
  }
  return ruling;
}

Result<bool> Store::spend_approval(const std::string& id, const std::function<Result<bool>()>& admit) {
  bool was_good = false;
  const auto spend = [&](const Database& database) -> Result<> {
    BW_CHECK(database.take_turn("proposal " + id));
    BW_TRY(const auto found, last_where(database, "id = :id", {{"id", id}}));
    was_good = found && found->state == Proposal::State::approved;
    if (!was_good) return {};
    BW_TRY(const bool proceeds, admit());
    if (!proceeds) return {};
    return database.execute(concat("UPDATE proposals SET status = 'used', used_at = ",
                                   time_sql(database.dialect()), " WHERE id = :id"),
                            {{"id", id}});
  };
  BW_CHECK(connections_.write(spend));
  return was_good;
}

Result<Page<Proposal>> Store::proposals(const Filter& filter) {
  const Listed listed{.columns = "*",
                      .from = proposals_sql(is_shared() ? Dialect::postgresql : Dialect::sqlite),
                      .number = "number",
                      .time = "created_at",
                      .status = "state",
                      .rule = "rule",
                      .tool = "tool_name",
                      .phase = "phase"};
  BW_TRY(const Page<Json> rows, read_page(connections_, listed, filter));
  return converted(rows, proposal_from);
}

/// A host or a cap waits while its run is live, for as long as a proposal would, and until a person grants
/// the run something.
Result<> Store::each_wait(const Filter& filter, const std::vector<std::string>& with_layers,
                          const std::function<void(const std::string&, const std::string&)>& visit) {
  const Dialect dialect = is_shared() ? Dialect::postgresql : Dialect::sqlite;
  const std::string chosen =
      concat(filter.tenant ? " AND tenant_id = :tenant" : "", filter.run.empty() ? "" : " AND run_id = :run");
  const auto metadata = [&](const char* name) {
    return concat(is_shared() ? "(metadata_json ->> '" : "json_extract(metadata_json, '$.", name, "')");
  };
  // Where the agent's own prompt asks, the person answers there.
  const std::string sql = concat(
      "SELECT run_id, CASE rule WHEN :held THEN 'held_files' ELSE 'proposal' END AS cause FROM ",
      proposals_sql(dialect), " WHERE status = 'pending' AND state = 'pending'", chosen,
      " UNION SELECT id, 'commit' FROM run_sandboxes WHERE id IN ", given_ids(dialect), chosen,
      is_shared() ? " UNION SELECT id, 'commit' FROM run_sandboxes WHERE has_layers" + chosen : "",
      " UNION SELECT run_id, CASE violation_type WHEN 'cap_exceeded' THEN 'cap' ELSE 'host' END FROM (SELECT "
      "run_id, violation_type, max(seq) AS seq FROM sandbox_violations WHERE enforced AND timestamp > ",
      time_sql(dialect, "'-24 hours'"), chosen,
      " AND run_id IN (SELECT id FROM run_sandboxes WHERE status = 'running') AND ",
      metadata("asked_by_agent"), " IS NULL AND ", metadata("rule"), R"sql(
      IN ('egress.host', 'exfil.host', 'cap.tool_calls', 'cap.exec_seconds', 'cap.bytes_written', 'cap.cost_usd')
      GROUP BY run_id, violation_type) AS refusal WHERE NOT EXISTS (SELECT 1 FROM sandbox_violations AS later
      WHERE later.run_id = refusal.run_id AND later.seq > refusal.seq AND later.violation_type = :grant
      AND (refusal.violation_type != 'cap_exceeded' OR later.violation_detail LIKE '% --max-%')))sql");
  const Json parameters{{"tenant", filter.tenant.value_or("")},
                        {"run", filter.run},
                        {"ids", with_layers},
                        {"held", kHeldFilesRule},
                        {"grant", kGrantType}};
  return connections_.use([&](const Database& database) {
    return database.query(sql, parameters,
                          [&](const Json& row) { visit(text_at(row, "run_id"), text_at(row, "cause")); });
  });
}

Result<> Store::each_proposal(const ProposalFilter& filter, const std::function<void(Proposal)>& visit) {
  return each_in_pages(
      {.run = filter.run_id, .status = filter.all ? "" : "pending", .limit = kProposalsAtOnce},
      [&](const Filter& next) { return proposals(next); }, visit);
}

}  // namespace blastwall
