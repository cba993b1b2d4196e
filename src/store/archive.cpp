// The part of Store that brings the runs' rows up to date with their files.
#include <cerrno>
#include <unordered_map>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "policy/scratch_folder.hpp"
#include "store/rows.hpp"
#include "store/store.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kArchiveBatch = 128;  // Each file in a batch holds a descriptor.

Strings ids_in(const std::string& folder) {
  Strings ids;
  for (FolderEntry& entry : list_folder(folder)) {
    if (is_uuid(entry.name)) ids.push_back(std::move(entry.name));
  }
  return ids;
}

bool has_news(const RunFile::Glance& file, const RunFile::Glance& row, Reach reach) {
  if (!file.is_open) return true;
  if (reach == Reach::shared) return file.has_unsent;
  return file.active_at > row.active_at || file.usage.tool_calls != row.usage.tool_calls ||
         file.usage.exec_seconds != row.usage.exec_seconds ||
         file.usage.bytes_written != row.usage.bytes_written || file.usage.cost_usd != row.usage.cost_usd;
}

}  // namespace

/// Runs that nobody has ended may be very many, so an idle one costs only a glance.
Result<Strings> Store::runs_with_news() {
  Strings ids = ids_in(RunFile::folder(state_dir_, reach()));
  if (ids.empty()) return ids;
  std::unordered_map<std::string, RunFile::Glance> rows;
  BW_CHECK(connections_.use([&](const Database& database) {
    return database.query(
        "SELECT id, tool_calls, exec_seconds, bytes_written, cost_usd, active_at FROM run_sandboxes WHERE "
        "status = 'running'",
        {}, [&](const Json& row) {
          rows[row["id"]] = {.usage = usage_in(row), .active_at = text_at(row, "active_at")};
        });
  }));
  std::erase_if(ids, [&](const std::string& id) {
    const auto row = rows.find(id);
    return row != rows.end() && !has_news(RunFile::glance(state_dir_, id, reach()), row->second, reach());
  });
  return ids;
}

Result<> Store::archive() {
  BW_TRY(const Strings ids, runs_with_news());
  if (is_shared()) return archive_shared(ids);
  BW_CHECK(archive_local(ids));
  return archive_single_calls();
}

Result<> Store::archive_single_calls() {
  if (is_shared()) return archive();
  return archive_local(ids_in(RunFile::folder(state_dir_, Reach::local, Lifetime::one_call)));
}

Result<> Store::archive_local(std::span<const std::string> ids) {
  while (!ids.empty()) {
    const auto batch = ids.first(std::min(ids.size(), kArchiveBatch));
    ids = ids.subspan(batch.size());
    std::vector<std::unique_ptr<RunFile>> over;
    std::vector<RunRecord> records;
    for (const std::string& id : batch) {
      auto run = RunFile::open(state_dir_, id);
      if (!run) continue;  // Just archived, not yet written, or damaged: using that run says which.
      const bool has_ended = is_over(**run);
      records.push_back((*run)->record());
      if (has_ended) over.push_back(std::move(*run));
    }
    if (records.empty()) continue;
    const auto save_all = [&](const Database& database) -> Result<> {
      for (const RunRecord& record : records) BW_CHECK(save_run(database, record));
      return {};
    };
    BW_CHECK(connections_.write(save_all));
    for (const auto& run : over) run->remove();
  }
  return {};
}

Result<> Store::archive_shared(std::span<const std::string> ids) {
  for (const std::string& id : ids) {
    const auto opened = RunFile::open(state_dir_, id, Reach::shared);
    if (!opened) continue;
    RunFile& run = **opened;
    is_over(run);
    const Result<> synced = sync(run);
    // Without a row, it is just starting, or never did, or is another database's.
    if (!synced && synced.error().error_number() != ENOENT) return synced;
    if (!is_over(run) || (!synced && run.lifetime() == Lifetime::lasting)) continue;
    run.remove();
    if (run.counters().status == Status::completed) [[maybe_unused]]
      const auto removed = remove_scratch_folder(run.record().policy.value("scratch", ""));
  }
  return {};
}

}  // namespace blastwall
