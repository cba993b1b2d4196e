#pragma once

#include "store/audit_chain.hpp"

// What writing the chain and checking it share. A link is an audit row or the record of a prune.
namespace blastwall {

inline constexpr std::size_t kLinksAtOnce = 500;

[[nodiscard]] inline bool is_prune(const Json& link) { return link.contains("older_than"); }
[[nodiscard]] std::string hash_of(const Json& link, std::string_view previous_hash);
/// The next audit rows, with their JSON as it is written.
[[nodiscard]] Result<std::vector<Json>> rows_from(const Database& database, std::int64_t first);
/// Of the row of audit_chain.
[[nodiscard]] bool are_readable(const Json& ends);

}  // namespace blastwall
