#include "store/database.hpp"

#include <algorithm>

namespace blastwall {
namespace {

std::string storable_text(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte > 0 && byte < 0x80; })) return text;
  std::string marked = text;
  std::ranges::replace(marked, '\0', '\xFF');
  return Json::parse(to_line(marked));
}

}  // namespace

Result<Json> Database::row(const std::string& sql, const Json& parameters) const {
  Json last;
  BW_CHECK(query(sql, parameters, [&](Json found) { last = std::move(found); }));
  return last;
}

Result<> Database::transaction(const std::function<Result<>()>& work) const {
  return enclose(dialect() == Dialect::sqlite ? "BEGIN IMMEDIATE" : "BEGIN", work);
}

Result<> Database::snapshot(const std::function<Result<>()>& work) const {
  return enclose(dialect() == Dialect::sqlite ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ", work);
}

Result<> Database::enclose(const char* opening, const std::function<Result<>()>& work) const {
  BW_CHECK(script(opening));
  Result<> done = work();
  if (done) done = script("COMMIT");
  if (!done) [[maybe_unused]]
    const auto undone = script("ROLLBACK");
  return done;
}

Json storable(const Json& value) {
  if (value.is_string()) return storable_text(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value;
  Json result(value.type());
  for (const auto& [key, member] : value.items()) {
    if (value.is_array()) {
      result.push_back(storable(member));
    } else {
      result[storable_text(key)] = storable(member);
    }
  }
  return result;
}

}  // namespace blastwall
