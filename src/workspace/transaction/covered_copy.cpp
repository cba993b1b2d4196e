#include "workspace/transaction/covered_copy.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/disk.hpp"
#include "workspace/transaction/snapshot.hpp"

namespace blastwall {
namespace {

/// Holds the text that the sandbox was last shown.
std::string record_of(const Ledger& ledger, const std::string& path) {
  return concat(ledger.folder, "/shown-", sha256_hex(path));
}

FileVersion version_in_copy(const Ledger& ledger, const std::string& path) {
  const Fd file = open_without_links(AT_FDCWD, ledger.in_layer(path).c_str(), O_PATH | O_NOFOLLOW);
  return FileVersion::of(file).value_or(FileVersion{});
}

}  // namespace

Result<> update_covered_copy(Disk& disk, Ledger& ledger, const std::vector<Cover>& covers, mode_t cover_mode,
                             const Progress& progress) {
  std::erase_if(ledger.left_out, [&](const std::string& path) {
    if (std::ranges::count(covers, path, &Cover::path) > 0 || unlink(record_of(ledger, path).c_str()) != 0)
      return false;
    return disk.remove(ledger.in_layer(path)).has_value();
  });
  for (const Cover& cover : covers) {
    if (!is_within_any(cover.path, ledger.roots) || is_within_any(cover.path, ledger.left_out)) continue;
    ledger.left_out.push_back(cover.path);
    std::erase_if(ledger.bases, [&](const auto& base) { return is_within(base.first, cover.path); });
    BW_CHECK(disk.remove(ledger.in_layer(cover.path)));
  }
  Result<> updated = update_snapshot(disk, ledger, progress);
  for (const Cover& cover : covers) {
    if (!cover.text || !is_within_any(cover.path, ledger.roots)) continue;
    const FileVersion shown{S_IFREG | cover_mode, *cover.text};
    const std::string record = record_of(ledger, cover.path);
    if (FileVersion::at(record) == shown && version_in_copy(ledger, cover.path).exists()) continue;
    // The sandbox may have removed its folder.
    if (put_version(ledger.in_layer(cover.path), shown)) BW_CHECK(put_version(record, shown));
  }
  return updated;
}

Strings rewritten_covers(const Ledger& ledger) {
  Strings paths = ledger.left_out;
  std::erase_if(paths, [&](const std::string& path) {
    const FileVersion shown = FileVersion::at(record_of(ledger, path)).value_or(FileVersion{});
    const FileVersion found = shown.exists() ? version_in_copy(ledger, path) : FileVersion{};
    return !found.is_file() || found.content == shown.content;
  });
  return paths;
}

void offer_changed_covers(const Ledger& ledger, ChangeGuard& guard) {
  for (const std::string& path : ledger.left_out) {
    const std::string record = record_of(ledger, path);
    const FileVersion shown = FileVersion::at(record).value_or(FileVersion{});
    if (!shown.exists()) continue;
    FileVersion wanted = version_in_copy(ledger, path);
    // If its whole folder has gone, that may have been moved, and the values would be lost.
    const bool has_folder = link_status(std::string{parent_path(ledger.in_layer(path))}).has_value();
    if ((wanted.is_file() && wanted.content == shown.content) || !has_folder) continue;
    const Result<> done = [&]() -> Result<> {
      const bool is_masked = guard.before(path) == Care::masked;
      BW_TRY(const FileVersion present, guard.version_at(path));
      if (!is_masked || present.content != shown.content) return fail("someone else changed it meanwhile");
      if (wanted.is_file()) wanted.mode = present.mode;
      return guard.offer(path, wanted);
    }();
    if (!done) guard.note_refusal(path, done.error());
    // Whatever came of it, the next update shows the host's version.
    static_cast<void>(put_version(record, {S_IFREG | S_IRUSR, wanted.content}));
  }
}

}  // namespace blastwall
