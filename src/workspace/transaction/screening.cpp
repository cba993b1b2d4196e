#include "workspace/transaction/screening.hpp"

#include <fcntl.h>

#include <array>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/project_secrets.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/covered_copy.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall {
namespace {

Result<> keep_judged(Change& change, const FileVersion& version, const std::string& path) {
  BW_CHECK(make_folders(std::string{parent_path(path)}));
  BW_CHECK(put_version(path, version));
  const timespec modified{change.after.modified / kNanosPerSecond, change.after.modified % kNanosPerSecond};
  utimensat(AT_FDCWD, path.c_str(), std::array{modified, modified}.data(), AT_SYMLINK_NOFOLLOW);
  [[maybe_unused]] const int given = lchown(path.c_str(), change.after.owner, change.after.group);
  BW_TRY(const Stamp stamp, Disk{}.stamp(path));
  change.judged = {path, stamp};
  return {};
}

Result<FileVersion> version_in_layer(const Change& change) {
  return Disk{}.handle(change.source).and_then([](const Fd& file) { return FileVersion::of(file); });
}

/// False if the change must not be made.
Result<bool> screen_one(ChangeGuard& guard, Change& change, const std::string& place) {
  const std::string& path = change.path;
  const Care care = guard.before(path);
  const bool closes_folder = change.after.is_folder() && (~change.after.mode & (S_IRUSR | S_IXUSR)) != 0;
  // Release 0.1.0 covered no file, so its transactions may have edited one with secrets.
  if (care == Care::refused || (care == Care::masked && !change.after.is_file()) ||
      (closes_folder && guard.must_stay_open(path)))
    return fail("it is hidden, holds secrets, or must stay readable");
  if (care == Care::none && change.after.is_file() &&
      secret_name_of(file_name(path)) == SecretName::assignments) {
    const FileVersion written = version_in_layer(change).value_or(FileVersion{});
    if (const auto filled = guard.with_values(path, written); filled && *filled != written)
      BW_CHECK(keep_judged(change, *filled, place));
  }
  if (care == Care::none || (care == Care::way && !change.after.is_link() && !change.before.is_link()))
    return true;
  if (change.after.is_folder() || !change.after.exists())
    return !change.before.exists() || change.before.is_folder() || guard.judge(path, {}).has_value();
  if (!change.after.is_file() && !change.after.is_link()) return fail("the host could read anything from it");
  BW_TRY(const FileVersion wanted, version_in_layer(change));
  std::optional<FileVersion> allowed = guard.judge(path, wanted);
  if (allowed && care == Care::masked) {
    BW_TRY(allowed, guard.with_values(path, *allowed));
  }
  if (allowed) BW_CHECK(keep_judged(change, *allowed, place));
  return allowed.has_value();
}

}  // namespace

Result<std::set<std::string>> screen(ChangeGuard& guard, std::vector<Change>& changes,
                                     const std::string& folder) {
  const std::string judged = folder + "/judged";
  BW_CHECK(Disk{}.remove(judged));
  std::set<std::string> held;
  // First, so that the files of a new repository are known for what they are.
  for (const Change& change : changes) {
    if (file_name(change.path) == ".git" && change.after.exists()) guard.expect(change.path);
    if (file_name(change.path) == "index") guard.expect(change.path + ".lock");
    const bool is_new = change.after.exists() && !change.before.exists();
    if (is_new && guard.could_make_repository(change.path) && !guard.allows_name(change.path))
      held.insert(change.path);
  }
  for (std::size_t index = 0; index < changes.size(); ++index) {
    Change& change = changes[index];
    if (!change.conflict.empty()) continue;
    const Result<bool> passes = screen_one(guard, change, join_path(judged, std::to_string(index)));
    if (!passes) guard.note_refusal(change.path, passes.error());
    if (!passes.value_or(false)) held.insert(change.path);
  }
  const std::set<std::string> causes = held;
  for (const Change& change : causes.empty() ? std::vector<Change>{} : changes) {
    // A folder that holds one can't go, and what would be beneath one has no place.
    const auto beneath = causes.lower_bound(change.path + "/");
    if (change.before.is_folder() && !change.after.is_folder() && beneath != causes.end() &&
        is_within(*beneath, change.path))
      held.insert(change.path);
    if (!change.before.exists() && held.contains(std::string{parent_path(change.path)}))
      held.insert(change.path);
  }
  return held;
}

Result<Strings> set_aside_secrets(ChangeGuard& guard, const Ledger& ledger,
                                  const std::vector<Change>& changes, const std::set<std::string>& held,
                                  const std::string& folder) {
  Strings notes;
  const auto keep = [&](const std::string& path, const std::string& source) -> Result<> {
    const std::string place =
        concat(folder, "/", std::to_string(notes.size() + 1), "-", file_name(path).substr(0, 200));
    BW_CHECK(make_folders(folder));
    Disk disk;
    Copier copier{disk};
    BW_CHECK(copier.copy_tree(source, place));
    notes.push_back(concat("the run's version of ", path, " is kept in ", place));
    return copier.finish();
  };
  for (const Change& change : changes) {
    if (change.after.is_file() && held.contains(change.path) && guard.cover_at(change.path))
      BW_CHECK(keep(change.path, change.source));
  }
  for (const std::string& path : rewritten_covers(ledger)) BW_CHECK(keep(path, ledger.in_layer(path)));
  return notes;
}

}  // namespace blastwall
