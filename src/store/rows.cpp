#include "store/rows.hpp"

#include <cerrno>
#include <charconv>

#include "base/text.hpp"

namespace blastwall {
namespace {

/// The condition for the rows after the cursor, which is a number, or a time and an id.
Result<std::string> after_cursor(const Listed& listed, const Filter& filter, Json& parameters) {
  const std::string& cursor = filter.cursor;
  const char* beyond = filter.newest_first ? " < " : " > ";
  const std::size_t mark = cursor.find('_');
  if (listed.number.empty() && mark != std::string::npos) {
    parameters.update({{"after", cursor.substr(0, mark)}, {"after_id", cursor.substr(mark + 1)}});
    return concat("(", listed.time, ", id)", beyond, "(:after, :after_id)");
  }
  std::int64_t number = 0;
  const char* end = cursor.data() + cursor.size();
  const auto read = std::from_chars(cursor.data(), end, number);
  if (listed.number.empty() || read.ec != std::errc{} || read.ptr != end)
    return fail("the cursor is not one that this list gave; start again without it", Fault::invalid);
  parameters["after"] = number;
  return concat(listed.number, beyond, ":after");
}

}  // namespace

const char* given_ids(Dialect dialect) {
  return dialect == Dialect::sqlite ? "(SELECT value FROM json_each(:ids))"
                                    : "(SELECT json_array_elements_text(CAST(:ids AS JSON)))";
}

std::string insertion(std::string_view table, const Json& row) {
  Strings names;
  for (const auto& entry : row.items()) names.push_back(entry.key());
  return concat("INSERT INTO ", table, " (", join(names, ", "), ") VALUES (:", join(names, ", :"), ")");
}

Result<Page<Json>> read_page(Connections& connections, const Listed& listed, const Filter& filter) {
  Strings conditions{"TRUE"};
  Json parameters = Json::object();
  const auto require = [&](const std::string& column, const char* test, const char* name,
                           const std::string& value) {
    if (column.empty() || value.empty()) return;
    conditions.push_back(concat(column, test, ":", name));
    parameters[name] = value;
  };
  if (filter.tenant && filter.tenant->empty()) return Page<Json>{};
  require("tenant_id", " = ", "tenant", filter.tenant.value_or(""));
  require(listed.run, " = ", "run", filter.run);
  require(listed.status, " = ", "status", filter.status);
  require(listed.rule, " = ", "rule", filter.rule);
  require(listed.tool, " = ", "tool", filter.tool);
  require(listed.phase, " = ", "phase", filter.phase);
  require(listed.time, " >= ", "since", filter.since);
  require(listed.time, " < ", "until", filter.until);
  if (filter.among) {
    conditions.push_back(concat(
        listed.run, " IN ", given_ids(connections.is_postgres() ? Dialect::postgresql : Dialect::sqlite)));
    parameters["ids"] = *filter.among;
  }
  if (!filter.cursor.empty()) {
    BW_TRY(conditions.emplace_back(), after_cursor(listed, filter, parameters));
  }
  if (!listed.first_since.empty() && !filter.since.empty() && (filter.cursor.empty() || filter.newest_first))
    conditions.push_back(concat(listed.number, " >= ", listed.first_since));
  const bool is_numbered = !listed.number.empty();
  const char* direction = filter.newest_first ? " DESC" : "";
  const std::size_t limit = std::clamp<std::size_t>(filter.limit, 1, kLargestPage);
  const std::string sql =
      concat("SELECT ", listed.columns, ", ", is_numbered ? listed.number : listed.time + " || '_' || id",
             " AS place FROM ", listed.from, " WHERE ", join(conditions, " AND "), " ORDER BY ",
             is_numbered ? listed.number : concat(listed.time, direction, ", id"), direction, " LIMIT ",
             std::to_string(limit + 1));

  Page<Json> page;
  std::string last_place;
  const auto add = [&](Json row) {
    if (page.items.size() == limit) {
      page.next = last_place;
      return;
    }
    last_place = is_numbered ? to_line(row["place"]) : text_at(row, "place");
    row.erase("place");
    page.items.push_back(std::move(row));
  };
  BW_CHECK(connections.use([&](const Database& database) { return database.query(sql, parameters, add); }));
  return page;
}

}  // namespace blastwall
