// Checks the hash chain.
#include <limits>

#include "base/text.hpp"
#include "store/chain_links.hpp"
#include "store/rows.hpp"

namespace blastwall {
namespace {

constexpr std::int64_t kBeforeAll = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kAfterAll = std::numeric_limits<std::int64_t>::max();

/// A part of the chain, and its ends, as they were at one moment.
struct Stretch {
  Json ends;
  std::vector<Json> links;
  std::int64_t last = kAfterAll;  ///< It has all links up to this one.
};

Result<Stretch> read_stretch(Connections& connections, std::int64_t first) {
  Stretch stretch;
  const auto read = [&](const Database& database) -> Result<> {
    BW_TRY(
        stretch.ends,
        database.row(
            "SELECT *, (SELECT coalesce(max(last_seq), 0) FROM audit_prunes) AS recorded FROM audit_chain"));
    BW_TRY(stretch.links, rows_from(database, first));
    if (stretch.links.size() == kLinksAtOnce) stretch.last = stretch.links.back()["seq"];
    return database.query("SELECT * FROM audit_prunes WHERE seq >= :first AND seq <= :last",
                          {{"first", first}, {"last", stretch.last}},
                          [&](Json record) { stretch.links.push_back(std::move(record)); });
  };
  BW_CHECK(connections.use(
      [&](const Database& database) { return database.snapshot([&] { return read(database); }); }));
  std::ranges::sort(stretch.links, {}, [](const Json& link) {
    return std::pair{link["seq"].get<std::int64_t>(), is_prune(link)};
  });
  return stretch;
}

/// Follows the chain link by link. After a fault it goes on from what is stored, so that it finds the next.
class Walk {
 public:
  explicit Walk(std::string earlier_head) : sought_{std::move(earlier_head)} {}

  const ChainReport& report() const { return report_; }

  /// Others move the head meanwhile, and a prune moves the base.
  bool take_ends(const Json& ends) {
    if (!are_readable(ends)) {
      note({"head", 0, "", "the record of the chain's ends was removed or damaged"});
      return false;
    }
    report_.pruned = ends["base_seq"];
    report_.chained_later = ends["chained_later"];
    report_.head = ends["head_hash"];
    head_seq_ = ends["head_seq"];
    if (report_.pruned <= seq_) return true;
    seq_ = report_.pruned;
    hash_ = text_at(ends, "base_hash");
    if (sought_ == hash_) sought_.clear();
    const std::int64_t recorded =
        ends["recorded"].is_number_integer() ? ends["recorded"].get<std::int64_t>() : 0;
    if (recorded < seq_) note_removed(recorded + 1, seq_, ", and no prune is on record for that");
    return true;
  }

  /// False for a link that is no part of the chain.
  bool step(const Json& link) {
    report_.rows += !is_prune(link);
    const std::int64_t seq = link["seq"];
    const bool has_place = seq > seq_ && seq <= head_seq_;
    if (has_place) move_to(seq);
    if (!has_place || link["chain_hash"].is_null()) {
      blame("inserted", link, "is not part of the chain: it was inserted");
      return false;
    }
    const std::string stored = text_at(link, "chain_hash");
    const std::string previous = text_at(link, "previous_hash");
    const bool is_intact = hash_of(link, previous) == stored;
    if (!is_intact) {
      blame("edited", link, "doesn't match its hash: it was edited or forged");
    } else if (hash_ && previous != *hash_) {
      blame("reordered", link,
            "wasn't written after the row before it: rows were reordered or replaced, or removed and the "
            "rest renumbered");
    }
    if (is_intact && stored == sought_) sought_.clear();
    if (is_intact && is_prune(link)) take_prune(link);
    hash_ = is_intact ? std::optional{stored} : std::nullopt;
    return true;
  }

  void finish() {
    if (seq_ < head_seq_) {
      note_removed(seq_ + 1, head_seq_);
    } else if (hash_ && *hash_ != report_.head) {
      note({"head", seq_, "", "the last row is not the one that the stored head names"});
    }
    if (sought_.empty()) return;
    note({"head", 0, "",
          concat("no intact row has the head that you gave: the chain was cut short or rewritten since, ",
                 report_.pruned > 0 ? "that row was pruned, " : "", "or the head is another store's")});
  }

 private:
  void move_to(std::int64_t seq) {
    if (seq - 1 > seq_) {
      note_removed(seq_ + 1, seq - 1);
      hash_.reset();
    }
    seq_ = seq;
  }

  void take_prune(const Json& record) {
    report_.pruned_at = text_at(record, "timestamp");
    report_.pruned_before = std::max(report_.pruned_before, text_at(record, "older_than"));
    if (record["faults"].is_number_integer()) report_.pruned_faults += record["faults"].get<std::uint64_t>();
  }

  void note_removed(std::int64_t first, std::int64_t last, std::string_view more = "") {
    const std::string from = std::to_string(first);
    note({"removed", first, "",
          last == first ? concat("row ", from, " was removed", more)
                        : concat("rows ", from, " to ", std::to_string(last), " were removed", more)});
  }

  void blame(const char* kind, const Json& link, std::string_view what) {
    const std::string id = is_prune(link) ? "" : shorten(text_at(link, "id"), 80);
    note({kind, link["seq"], id,
          concat("row ", to_line(link["seq"]), " (", is_prune(link) ? "a prune's record" : id, ") ", what)});
  }

  void note(ChainFault fault) {
    if (++report_.fault_count <= ChainReport::kMostListed) report_.faults.push_back(std::move(fault));
  }

  std::int64_t seq_ = kBeforeAll;
  std::optional<std::string> hash_;  ///< Of the link before, unless that is at fault.
  std::int64_t head_seq_ = 0;
  std::string sought_;
  ChainReport report_;
};

/// Gives each link to `visit`, until that says no. Returns whether it came to the chain's end.
Result<bool> follow(Connections& connections, Walk& walk, const std::function<bool(const Json&)>& visit) {
  for (std::int64_t first = kBeforeAll;;) {
    BW_TRY(const Stretch stretch, read_stretch(connections, first));
    if (!walk.take_ends(stretch.ends) || !std::ranges::all_of(stretch.links, visit)) return false;
    if (stretch.last == kAfterAll) return true;
    first = stretch.last + 1;
  }
}

}  // namespace

Result<ChainReport> verify_chain(Connections& connections, const std::string& earlier_head) {
  Walk walk{earlier_head};
  BW_TRY(const bool has_ended, follow(connections, walk, [&](const Json& link) {
           walk.step(link);
           return true;
         }));
  if (has_ended) walk.finish();
  return walk.report();
}

Result<ChainPrefix> rows_before(Connections& connections, const std::string& before, bool stops_at_fault) {
  Walk walk{""};
  ChainPrefix prefix;
  BW_CHECK(follow(connections, walk, [&](const Json& link) {
    if (text_at(link, "timestamp") >= before && !is_prune(link)) return false;
    const bool is_row = walk.step(link) && !is_prune(link);
    prefix.ends_at_fault = stops_at_fault && walk.report().fault_count > 0;
    if (prefix.ends_at_fault) return false;
    if (is_row) prefix = {link["seq"], walk.report().rows, walk.report().fault_count};
    return true;
  }));
  return prefix;
}

}  // namespace blastwall
