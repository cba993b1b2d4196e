#include "store/audit_chain.hpp"

#include <limits>

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "store/chain_links.hpp"
#include "store/rows.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kPruneColumns = "timestamp, user_id, older_than, last_seq, faults";

Result<> move_head(const Database& database, std::int64_t seq, const std::string& hash) {
  return database.execute("UPDATE audit_chain SET head_seq = :seq, head_hash = :hash",
                          {{"seq", seq}, {"hash", hash}});
}

Result<> append(const Database& database, std::string_view table, Json link) {
  BW_CHECK(database.take_turn("audit"));
  // A link that someone has put after the head must not keep ours out.
  BW_TRY(const Json ends, database.row(concat("SELECT *, (SELECT coalesce(max(seq), 0) FROM ", table,
                                              ") AS last_seq FROM audit_chain")));
  if (!are_readable(ends) || ends["last_seq"] == std::numeric_limits<std::int64_t>::max())
    return fail("the audit chain is damaged; see `blastwall audit verify`, and restore a backup");
  const std::int64_t seq = std::max(ends["head_seq"], ends["last_seq"]).get<std::int64_t>() + 1;
  const std::string hash = hash_of(link, text_at(ends, "head_hash"));
  link.update({{"seq", seq}, {"previous_hash", ends["head_hash"]}, {"chain_hash", hash}});
  BW_CHECK(database.execute(insertion(table, link), link));
  return move_head(database, seq, hash);
}

}  // namespace

/// Each value is framed by its length, so no two links give the same text.
std::string hash_of(const Json& link, std::string_view previous_hash) {
  std::string text =
      concat(is_prune(link) ? "blastwall-prune 1\n" : "blastwall-audit 1\n", previous_hash, "\n");
  for (const std::string_view name : split(is_prune(link) ? kPruneColumns : kViolationColumns, ',')) {
    const Json& value = link.at(std::string{trim(name)});
    const auto* string = value.get_ptr<const std::string*>();
    text += string != nullptr ? concat(std::to_string(string->size()), ":", *string) : to_line(value);
    text += '\n';
  }
  return sha256_hex(text);
}

Result<std::vector<Json>> rows_from(const Database& database, std::int64_t first) {
  std::string columns = kViolationColumns;
  columns.insert(columns.rfind(' '), " metadata_json || '' AS");
  std::vector<Json> rows;
  BW_CHECK(database.query(concat("SELECT seq, previous_hash, chain_hash, ", columns,
                                 " FROM sandbox_violations WHERE seq >= :first ORDER BY seq LIMIT ",
                                 std::to_string(kLinksAtOnce)),
                          {{"first", first}}, [&](Json row) { rows.push_back(std::move(row)); }));
  return rows;
}

bool are_readable(const Json& ends) {
  return ends.is_object() && ends.at("base_seq").is_number_integer() && ends.at("base_hash").is_string() &&
         ends.at("head_seq").is_number_integer() && ends.at("head_hash").is_string() &&
         ends.at("chained_later").is_number_integer();
}

bool is_chain_hash(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Result<> append_to_chain(const Database& database, const Json& columns) {
  Json row = storable(columns);
  row["metadata_json"] = to_line(row["metadata_json"]);
  return append(database, "sandbox_violations", std::move(row));
}

Result<> record_prune(const Database& database, const ChainPrefix& prefix, const std::string& before) {
  return append(database, "audit_prunes",
                {{"timestamp", timestamp_now()},
                 {"user_id", std::to_string(geteuid())},
                 {"older_than", before},
                 {"last_seq", prefix.last_seq},
                 {"faults", prefix.faults}});
}

Result<bool> drop_first_rows(const Database& database, std::int64_t last_seq) {
  BW_CHECK(database.take_turn("audit"));
  BW_TRY(const Json base, database.row(R"sql(
      SELECT seq, chain_hash FROM sandbox_violations
      WHERE seq > (SELECT max(base_seq) FROM audit_chain) AND seq <= :last AND chain_hash IS NOT NULL
      ORDER BY seq LIMIT 1000)sql",
                                       {{"last", last_seq}}));
  if (base.is_null()) return false;
  for (const char* sql :
       {"DELETE FROM sandbox_violations WHERE seq <= :seq", "DELETE FROM audit_prunes WHERE seq <= :seq",
        "UPDATE audit_chain SET base_seq = :seq, base_hash = :chain_hash"})
    BW_CHECK(database.execute(sql, base));
  return true;
}

}  // namespace blastwall
