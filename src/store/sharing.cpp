// The part of Store that keeps a run's usage and status the same for all replicas.
#include <cerrno>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "store/replicas.hpp"
#include "store/rows.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

/// Seconds and dollars are added up as whole millionths, which a double holds exactly.
constexpr std::string_view kState = R"sql(
  status, tool_calls, bytes_written, CAST(round(exec_seconds * 1e6) AS BIGINT) AS exec_micros,
  CAST(least(round(cost_usd * 1e6), 4e18) AS BIGINT) AS cost_micros)sql";

/// One statement tests the caps and counts the call, so replicas can't pass a cap together. A call whose
/// answer is lost stays counted.
constexpr std::string_view kAdmission = R"sql(
  UPDATE run_sandboxes SET
    active_at = :now,
    tool_calls = tool_calls + 1,
    bytes_written = bytes_written + CAST(:bytes AS BIGINT),
    cost_usd = (round(cost_usd * 1e6) + CAST(:cost AS BIGINT)) / 1e6
  WHERE id = :id AND status = 'running')sql";

/// The same tests as cap_passed's.
constexpr std::string_view kWithinCaps = R"sql(
    AND tool_calls < CAST(:max_calls AS NUMERIC)
    AND round(exec_seconds * 1e6) < CAST(:max_time AS NUMERIC)
    AND bytes_written + :bytes <= CAST(:max_bytes AS NUMERIC)
    AND round(cost_usd * 1e6) + :cost <= CAST(:max_cost AS NUMERIC))sql";

/// A report whose answer is lost counts twice.
constexpr std::string_view kReport = R"sql(
  UPDATE run_sandboxes SET
    active_at = :now,
    exec_seconds = (round(exec_seconds * 1e6) + CAST(:time AS BIGINT)) / 1e6,
    bytes_written = bytes_written + CAST(:bytes AS BIGINT),
    cost_usd = greatest(round(cost_usd * 1e6) + CAST(:cost AS BIGINT), 0) / 1e6,
    status = CASE status WHEN 'running' THEN :status ELSE status END
  WHERE id = :id)sql";

constexpr int kMostAttempts = 5;

Spending shared_spending(const Json& state) {
  return {state["exec_micros"], state["bytes_written"], state["cost_micros"]};
}

/// The run's state after `update`, or null if that changed no row.
Result<Json> state_after(Connections& connections, std::string_view update, const Json& parameters) {
  const std::string sql = update.empty()
                              ? concat("SELECT ", kState, ", ", grant_count_sql(Dialect::postgresql),
                                       " AS grants FROM run_sandboxes WHERE id = :id")
                              : concat(update, " RETURNING ", kState);
  Json state;
  BW_CHECK(connections.use([&](const Database& database) {
    return database.query(sql, parameters, [&](Json row) { state = std::move(row); });
  }));
  return state;
}

tl::unexpected<Failure> missing(const RunFile& run) {
  return fail(concat("the PostgreSQL database has no run ", run.id(), "; check BLASTWALL_DATABASE_URL"),
              Errno{ENOENT});
}

Result<Json> state_of(Connections& connections, const RunFile& run) {
  BW_TRY(Json state, state_after(connections, "", {{"id", run.id()}}));
  if (state.is_null()) return missing(run);
  return state;
}

/// Answers may arrive out of order, so the count only rises.
void take_over_calls_and_status(RunFile& run, const Json& state) {
  const std::uint64_t calls = state["tool_calls"];
  std::atomic<std::uint64_t>& own = run.counters().tool_calls;
  for (std::uint64_t seen = own; seen < calls && !own.compare_exchange_weak(seen, calls);) {
  }
  const Status status = status_in(state);
  // Of two replicas that ended the run, the first to tell the database decides how.
  if (status != Status::running && !run.close(status)) run.counters().status = status;
}

}  // namespace

Result<std::optional<Cap>> Store::admit(RunFile& run, const Caps* caps, const Charge& charge) {
  if (run.reach() == Reach::local) return run.admit(caps, charge);
  Json parameters{
      {"id", run.id()}, {"now", timestamp_now()}, {"bytes", charge.bytes}, {"cost", charge.cost_micros}};
  if (caps != nullptr) {
    parameters.update({{"max_calls", caps->tool_calls},
                       {"max_time", caps->exec_micros},
                       {"max_bytes", caps->bytes_written},
                       {"max_cost", caps->cost_micros}});
  }
  // A refund between the refusal and the search for its reason calls for another attempt.
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    BW_TRY(Json state,
           state_after(connections_, concat(kAdmission, caps != nullptr ? kWithinCaps : ""), parameters));
    const bool is_counted = !state.is_null();
    if (!is_counted) {
      BW_TRY(state, state_of(connections_, run));
    }
    take_over_calls_and_status(run, state);
    if (is_counted || status_in(state) != Status::running) return std::nullopt;
    const auto [time, bytes, cost] = shared_spending(state);
    const Counters used{state["tool_calls"].get<std::uint64_t>(), time, bytes, cost};
    if (const auto cap = caps != nullptr ? cap_passed(*caps, used, charge) : std::nullopt) return cap;
  }
  return fail("the PostgreSQL database didn't count the call; repeat it");
}

Result<> Store::sync(RunFile& run) {
  if (run.reach() == Reach::local) return {};
  // Most often only the count of calls has changed, which takes neither a write nor a turn.
  BW_TRY(Json state, state_of(connections_, run));
  BW_CHECK(run.catch_up());
  if (grants_in(state) > grants_in(run.policy())) BW_CHECK(fetch_grants(run));
  const Status status = run.counters().status;
  const bool has_ended_here = status != Status::running && status_in(state) == Status::running;
  const auto send = [&](const Spending& unsent) -> Result<Spending> {
    const auto change = [&](std::size_t index) { return static_cast<std::int64_t>(unsent[index]); };
    BW_TRY(state, state_after(connections_, has_ended_here || unsent != Spending{} ? kReport : "",
                              {{"id", run.id()},
                               {"now", timestamp_now()},
                               {"time", change(0)},
                               {"bytes", change(1)},
                               {"cost", change(2)},
                               {"status", name_of(status)}}));
    if (state.is_null()) return missing(run);
    return shared_spending(state);
  };
  take_over_calls_and_status(run, state);
  if (has_ended_here || run.unsent() != Spending{} || run.agreed() != shared_spending(state)) {
    BW_CHECK(run.exchange_spending(send));
    take_over_calls_and_status(run, state);
  }
  run.suspend(false);
  return {};
}

Result<> Store::note_layers(const std::string& run_id, bool has_layers) {
  if (!is_shared()) return {};
  BW_TRY(const std::string own, replica_id(state_dir_));
  const Json parameters{{"id", run_id}, {"own", own}, {"has", has_layers}, {"now", timestamp_now()}};
  return connections_.use([&](const Database& database) -> Result<> {
    BW_CHECK(database.execute(R"sql(
        UPDATE run_sandboxes SET has_layers = :has, layers_at = CASE WHEN :has THEN :own END, active_at = :now
        WHERE id = :id AND coalesce(layers_at, :own) = :own
          AND (has_layers IS DISTINCT FROM :has OR (layers_at IS NULL) = :has))sql",
                              parameters));
    BW_TRY(const std::string holder, other_holder_of_layers(database, own, run_id));
    if (holder.empty()) return {};
    return fail(kLayersElsewhere, Fault::conflict);
  });
}

}  // namespace blastwall
