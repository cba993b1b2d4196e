#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/connections.hpp"

// Each audit row holds a hash of its columns and of the hash of the row before it. The table audit_chain
// holds both ends. A prune adds a record of itself, in audit_prunes, as the next link, and then moves the
// base.
namespace blastwall {

/// The specified columns of sandbox_violations, in the order in which they are hashed.
inline constexpr const char* kViolationColumns =
    "id, tenant_id, workspace_id, agent_id, user_id, session_id, run_id, timestamp, created_at, policy_id, "
    "phase, decision, tool_name, violation_type, violation_detail, args_hash, enforced, killrun_triggered, "
    "metadata_json";

struct ChainFault {
  std::string kind;    ///< edited, removed, inserted, reordered or head.
  std::int64_t seq;    ///< The row's number.
  std::string id;      ///< Empty if the row is gone.
  std::string detail;  ///< A sentence that names the row.
};

struct ChainReport {
  static constexpr std::size_t kMostListed = 100;
  static constexpr const char* kLimits =
      "Whoever can write to the database can also rewrite the chain from any row on, or cut off its end, and "
      "this check won't see it. Keep the head elsewhere, and give it to a later check with --head.";

  std::uint64_t rows = 0;
  std::int64_t pruned = 0;          ///< The chain starts after this row.
  std::string pruned_at;            ///< When the last prune was recorded.
  std::string pruned_before;        ///< Rows from before this time may be gone.
  std::uint64_t pruned_faults = 0;  ///< What the prunes on record found in the rows that they removed.
  std::int64_t chained_later = 0;   ///< Rows up to this one were written before there was a chain.
  std::string head;                 ///< The last row's hash, as stored.
  std::uint64_t fault_count = 0;
  std::vector<ChainFault> faults;  ///< The first of them.
};

/// The first rows of the chain.
struct ChainPrefix {
  std::int64_t last_seq = 0;
  std::uint64_t rows = 0;
  std::uint64_t faults = 0;
  bool ends_at_fault = false;
};

[[nodiscard]] bool is_chain_hash(std::string_view text);

/// Adds a row, which has every specified column, at the chain's end. Within a transaction.
[[nodiscard]] Result<> append_to_chain(const Database& database, const Json& columns);
/// Others may add rows meanwhile. `earlier_head`, unless empty, must be the hash of some row.
[[nodiscard]] Result<ChainReport> verify_chain(Connections& connections, const std::string& earlier_head);
/// Checks the rows up to the first one that is not older than `before`.
[[nodiscard]] Result<ChainPrefix> rows_before(Connections& connections, const std::string& before,
                                              bool stops_at_fault);
/// Lets the base move past these rows. Within a transaction.
[[nodiscard]] Result<> record_prune(const Database& database, const ChainPrefix& prefix,
                                    const std::string& before);
/// Removes some of the rows up to `last_seq`, and moves the base. False if none was left. Within a
/// transaction.
[[nodiscard]] Result<bool> drop_first_rows(const Database& database, std::int64_t last_seq);

}  // namespace blastwall
