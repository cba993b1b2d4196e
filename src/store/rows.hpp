#pragma once

#include "store/connections.hpp"
#include "store/listing.hpp"
#include "store/records.hpp"
#include "store/run_file.hpp"

// What the parts of Store share.
namespace blastwall {

/// Store::save, within a transaction that is open. Other tables refer to this row.
[[nodiscard]] Result<> save_run(const Database& database, const RunRecord& run);

/// SQL for `grants_in` of a row of run_sandboxes.
[[nodiscard]] const char* grant_count_sql(Dialect dialect);

/// One that isn't known counts as a kill.
[[nodiscard]] Status status_in(const Json& row);
[[nodiscard]] Usage usage_in(const Json& row);
/// Whether nothing here uses the run any more. One of one call whose process died is closed by this.
bool is_over(RunFile& run);

/// SQL for the texts of the JSON list :ids.
[[nodiscard]] const char* given_ids(Dialect dialect);
/// The statement that inserts an object's members.
[[nodiscard]] std::string insertion(std::string_view table, const Json& row);

/// How a Filter applies to some rows. Each field but the first two is a column, or empty if there is none.
struct Listed {
  std::string columns;
  std::string from;
  std::string number;  ///< It orders the rows. Without it, the time and the id do.
  std::string time;
  std::string status;
  std::string rule;
  std::string tool;
  std::string phase;
  std::string run = "run_id";
  /// SQL for a number below which no row is as young as :since, so that a search needn't read those.
  std::string first_since;
};

[[nodiscard]] Result<Page<Json>> read_page(Connections& connections, const Listed& listed,
                                           const Filter& filter);

template <class Item>
Page<Item> converted(const Page<Json>& rows, Item (*convert)(const Json&)) {
  Page<Item> page{{}, rows.next};
  for (const Json& row : rows.items) page.items.push_back(convert(row));
  return page;
}

/// Visits between reads, so memory is bounded and a slow visitor holds no connection.
template <class Read, class Visit>
Result<> each_in_pages(Filter filter, const Read& read, const Visit& visit) {
  do {
    BW_TRY(auto page, read(filter));
    for (auto& item : page.items) {
      if (visit) visit(std::move(item));
    }
    filter.cursor = page.next;
  } while (!filter.cursor.empty());
  return {};
}

}  // namespace blastwall
