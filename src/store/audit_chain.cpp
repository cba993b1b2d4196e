#include "store/audit_chain.hpp"

#include <limits>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "store/rows.hpp"

namespace blastwall {
namespace {

constexpr std::int64_t kBeforeAll = std::numeric_limits<std::int64_t>::min();
constexpr const char* kEnds = "SELECT * FROM audit_chain";

/// Each value is framed by its length, so no two rows give the same text.
std::string hash_of(const Json& row, std::string_view previous_hash) {
  std::string text = concat("blastwall-audit 1\n", previous_hash, "\n");
  for (const std::string_view name : split(kViolationColumns, ',')) {
    const Json& value = row.at(std::string{trim(name)});
    const auto* string = value.get_ptr<const std::string*>();
    text += string != nullptr ? concat(std::to_string(string->size()), ":", *string) : to_line(value);
    text += '\n';
  }
  return sha256_hex(text);
}

/// The next rows, with their JSON as it is written.
Result<std::vector<Json>> rows_from(const Database& database, std::int64_t first,
                                    std::string_view condition) {
  std::string columns = kViolationColumns;
  columns.insert(columns.rfind(' '), " metadata_json || '' AS");
  std::vector<Json> rows;
  BW_CHECK(database.query(
      concat("SELECT seq, previous_hash, chain_hash, ", columns,
             " FROM sandbox_violations WHERE seq >= :first AND ", condition, " ORDER BY seq LIMIT 500"),
      {{"first", first}}, [&](Json row) { rows.push_back(std::move(row)); }));
  return rows;
}

bool are_readable(const Json& ends) {
  return ends.is_object() && ends.at("base_seq").is_number_integer() && ends.at("base_hash").is_string() &&
         ends.at("head_seq").is_number_integer() && ends.at("head_hash").is_string() &&
         ends.at("chained_later").is_number_integer();
}

Result<> move_head(const Database& database, std::int64_t seq, const std::string& hash) {
  return database.execute("UPDATE audit_chain SET head_seq = :seq, head_hash = :hash",
                          {{"seq", seq}, {"hash", hash}});
}

/// Follows the chain row by row. After a fault it goes on from what is stored, so that it finds the next.
class Walk {
 public:
  Walk(const Json& ends, std::string earlier_head)
      : seq_{ends["base_seq"]},
        hash_{text_in(ends, "base_hash")},
        head_seq_{ends["head_seq"]},
        sought_{std::move(earlier_head)},
        report_{.pruned = seq_, .chained_later = ends["chained_later"], .head = ends["head_hash"]} {
    if (sought_ == hash_) sought_.clear();
  }

  void step(const Json& row) {
    ++report_.rows;
    const std::int64_t seq = row["seq"];
    const bool is_foreign = row["chain_hash"].is_null() || seq <= report_.pruned || seq > head_seq_;
    if (seq > report_.pruned && seq <= head_seq_) move_to(seq);
    if (is_foreign) return blame("inserted", row, "is not part of the chain: it was inserted");
    const std::string stored = text_in(row, "chain_hash");
    const std::string previous = text_in(row, "previous_hash");
    const bool is_intact = hash_of(row, previous) == stored;
    if (!is_intact) {
      blame("edited", row, "doesn't match its hash: it was edited or forged");
    } else if (hash_ && previous != *hash_) {
      blame("reordered", row,
            "wasn't written after the row before it: rows were reordered or replaced, or removed and the "
            "rest renumbered");
    }
    if (is_intact && stored == sought_) sought_.clear();
    hash_ = is_intact ? std::optional{stored} : std::nullopt;
  }

  ChainReport finish() {
    if (seq_ < head_seq_) {
      note_removed(head_seq_);
    } else if (hash_ && *hash_ != report_.head) {
      note({"head", seq_, "", "the last row is not the one that the stored head names"});
    }
    if (!sought_.empty()) {
      note({"head", 0, "",
            "no intact row has the head that you gave: the chain was cut short or rewritten since, or the "
            "head is another store's"});
    }
    return std::move(report_);
  }

 private:
  void move_to(std::int64_t seq) {
    if (seq - 1 > seq_) note_removed(seq - 1);
    seq_ = seq;
  }

  void note_removed(std::int64_t last) {
    const std::string first = std::to_string(seq_ + 1);
    note({"removed", seq_ + 1, "",
          last == seq_ + 1 ? concat("row ", first, " was removed")
                           : concat("rows ", first, " to ", std::to_string(last), " were removed")});
    hash_.reset();
  }

  void blame(const char* kind, const Json& row, std::string_view what) {
    const std::string id = shorten(text_in(row, "id"), 80);
    note({kind, row["seq"], id, concat("row ", to_line(row["seq"]), " (", id, ") ", what)});
  }

  void note(ChainFault fault) {
    if (++report_.fault_count <= ChainReport::kMostListed) report_.faults.push_back(std::move(fault));
  }

  std::int64_t seq_;
  std::optional<std::string> hash_;  ///< Of the row before, unless that is at fault.
  std::int64_t head_seq_;
  std::string sought_;
  ChainReport report_;
};

Result<> walk_over(Connections& connections, const std::string& condition, Walk& walk) {
  for (std::int64_t first = kBeforeAll;;) {
    std::vector<Json> rows;
    BW_CHECK(connections.use([&](const Database& database) -> Result<> {
      BW_TRY(rows, rows_from(database, first, condition));
      return {};
    }));
    for (const Json& row : rows) walk.step(row);
    if (rows.empty() || rows.back()["seq"] == std::numeric_limits<std::int64_t>::max()) return {};
    first = rows.back()["seq"].get<std::int64_t>() + 1;
  }
}

}  // namespace

bool is_chain_hash(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Result<> append_to_chain(const Database& database, const Json& columns) {
  Json row = storable(columns);
  row["metadata_json"] = to_line(row["metadata_json"]);
  BW_CHECK(database.take_turn("audit"));
  // A row that someone has put after the head must not keep ours out.
  BW_TRY(const Json ends, database.row("SELECT *, (SELECT coalesce(max(seq), 0) FROM sandbox_violations) AS "
                                       "last_seq FROM audit_chain"));
  if (!are_readable(ends) || ends["last_seq"] == std::numeric_limits<std::int64_t>::max())
    return fail("the audit chain is damaged; see `blastwall audit verify`, and restore a backup");
  const std::int64_t seq = std::max(ends["head_seq"], ends["last_seq"]).get<std::int64_t>() + 1;
  const std::string hash = hash_of(row, text_in(ends, "head_hash"));
  row.update({{"seq", seq}, {"previous_hash", ends["head_hash"]}, {"chain_hash", hash}});
  BW_CHECK(database.execute(insertion("sandbox_violations", row), row));
  return move_head(database, seq, hash);
}

Result<> chain_existing_rows(const Database& database) {
  BW_TRY(const Json ends, database.row(kEnds));
  std::string hash = text_in(ends, "base_hash");
  for (std::int64_t seq = 0;;) {
    BW_TRY(const std::vector<Json> rows, rows_from(database, seq + 1, "TRUE"));
    if (rows.empty()) {
      BW_CHECK(move_head(database, seq, hash));
      return database.script("UPDATE audit_chain SET chained_later = head_seq");
    }
    for (const Json& row : rows) {
      seq = row["seq"];
      const std::string previous = std::exchange(hash, hash_of(row, hash));
      BW_CHECK(database.execute(
          "UPDATE sandbox_violations SET previous_hash = :previous, chain_hash = :hash WHERE seq = :seq",
          {{"previous", previous}, {"hash", hash}, {"seq", seq}}));
    }
  }
}

Result<ChainReport> verify_chain(Connections& connections, const std::string& earlier_head) {
  Json ends;
  BW_CHECK(connections.use([&](const Database& database) -> Result<> {
    BW_TRY(ends, database.row(kEnds));
    return {};
  }));
  if (!are_readable(ends)) {
    return ChainReport{.fault_count = 1,
                       .faults = {{"head", 0, "", "the record of the chain's ends was removed or damaged"}}};
  }
  Walk walk{ends, earlier_head};
  BW_CHECK(walk_over(connections, "seq <= " + to_line(ends["head_seq"]), walk));
  // A row and the head that names it are written together, so a row past the head of this moment is foreign.
  BW_CHECK(walk_over(connections, "seq > (SELECT max(head_seq) FROM audit_chain)", walk));
  return walk.finish();
}

}  // namespace blastwall
