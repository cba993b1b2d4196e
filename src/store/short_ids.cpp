// The part of Store that completes ids which are cut short.
#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kMostMatchesNamed = 10;

struct IdSource {
  const char* noun;
  const char* rows;  ///< They have `id`, `run_id` and `tenant_id`.
};
/// In the order of IdKind.
constexpr auto kIdSources = std::to_array<IdSource>({
    {"run", "run_sandboxes"},
    {"proposal",
     "(SELECT proposals.id, proposals.run_id, tenant_id FROM proposals JOIN run_sandboxes ON "
     "run_sandboxes.id = proposals.run_id) AS known"},
    {"token", "tokens"},
});

bool is_cut_short(const std::string& id) {
  constexpr std::string_view kWhole = "00000000-0000-0000-0000-000000000000";
  return !id.empty() && id.size() < kWhole.size() && is_uuid(concat(id, kWhole.substr(id.size())));
}

/// Runs of one call get their rows later, in batches.
void add_unarchived_runs(const std::string& state_dir, const std::string& start, const IdScope& scope,
                         std::set<std::string>& matches) {
  for (const FolderEntry& entry : list_folder(RunFile::folder(state_dir, Reach::local, Lifetime::one_call))) {
    if (!entry.name.starts_with(start) || !is_uuid(entry.name) ||
        scope.run.value_or(entry.name) != entry.name)
      continue;
    const auto run = RunFile::open(state_dir, entry.name);
    if (run && (!scope.tenant || text_at((*run)->policy(), "tenant_id") == *scope.tenant))
      matches.insert(entry.name);
  }
}

}  // namespace

Result<std::string> Store::whole_id(IdKind kind, const std::string& id, const IdScope& scope) {
  if (!is_cut_short(id)) return id;
  const IdSource& source = kIdSources.at(static_cast<std::size_t>(kind));
  std::set<std::string> matches;
  // The files first, because a run that is being archived gets its row before it loses its file.
  if (kind == IdKind::run && !is_shared()) add_unarchived_runs(state_dir_, id, scope, matches);
  // A range uses SQLite's index. In PostgreSQL it would depend on the collation.
  const std::string sql =
      concat("SELECT id FROM ", source.rows, " WHERE ",
             is_shared() ? "id LIKE :start || '%'" : "id >= :start AND id < :start || 'g'",
             scope.tenant ? " AND tenant_id = :tenant" : "", scope.run ? " AND run_id = :run" : "", " LIMIT ",
             std::to_string(kMostMatchesNamed + 1));
  const Json parameters{
      {"start", id}, {"tenant", scope.tenant.value_or("")}, {"run", scope.run.value_or("")}};
  BW_CHECK(connections_.use([&](const Database& database) {
    return database.query(sql, parameters, [&](const Json& row) { matches.insert(text_at(row, "id")); });
  }));
  if (matches.size() <= 1) return matches.empty() ? id : *matches.begin();
  Strings named{matches.begin(), matches.end()};
  named.resize(std::min(named.size(), kMostMatchesNamed));
  return fail(concat("\"", id, "\" starts the ids of several ", source.noun, "s (", join(named, ", "),
                     matches.size() > named.size() ? " and more" : "", "); give more of the id"),
              Fault::invalid);
}

}  // namespace blastwall
