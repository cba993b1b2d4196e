#include "workspace/guard/held_files.hpp"

#include "base/codec.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/loose_ends.hpp"
#include "policy/vault.hpp"
#include "workspace/guard/harmless.hpp"
#include "workspace/transaction/diff.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall {
void fields(auto& codec, FileVersion& version) { codec(version.mode, version.content); }
}  // namespace blastwall

namespace blastwall::guard {

void fields(auto& codec, HeldFile& file) {
  codec(file.path, file.before, file.after, file.is_git_settings, file.is_masked);
}

namespace {

Result<std::vector<HeldFile>> load_held(const std::string& state_dir, const std::string& digest) {
  const std::string bytes =
      read_file(join_path(held_folder(state_dir), file_name(digest)), SIZE_MAX - 1).value_or("");
  std::vector<HeldFile> files;
  if (sha256_hex(bytes) != digest)
    return fail(concat("the held files are not in ", held_folder(state_dir),
                       "; answer on the machine where the call ran, or have it repeated"));
  Decoder{bytes}(files);
  return files;
}

/// What is to be put in place, given what is there now.
Result<FileVersion> brought_up_to_date(const std::string& state_dir, const HeldFile& file) {
  BW_TRY(const FileVersion present, FileVersion::at(file.path));
  FileVersion wanted = file.after;
  std::string before = file.before.content;
  if (file.is_masked) {
    Vault vault{state_dir};
    vault.add_all_in(present.content);
    BW_TRY(wanted.content, vault.restored(wanted.content));
    BW_TRY(before, vault.restored(before));
  }
  const bool is_reserved = !file.before.exists() && present.is_file() && present.content.empty();
  if (is_reserved || (present.content == before && present.exists() == file.before.exists()) ||
      present == wanted)
    return wanted;
  if (!file.is_git_settings || !present.is_file() || !wanted.is_file())
    return fail(
        file.path +
        " has changed since, so nothing was applied; deny this proposal, and have the change made again");
  FileVersion merged = present;
  if (!merged.content.ends_with('\n')) merged.content += '\n';
  for (const GitSetting& setting : added_settings(concat(before, "\n", present.content), wanted.content))
    merged.content += format_git_setting(setting);
  return merged;
}

Result<> make_parents(const std::string& path) {
  const std::string folder{parent_path(path)};
  if (link_status(folder)) return {};
  BW_CHECK(make_parents(folder));
  return put_folder(folder, ACCESSPERMS);
}

}  // namespace

std::string held_folder(const std::string& state_dir) { return state_dir + "/held-1"; }

Result<std::string> keep_held(const std::string& state_dir, const std::vector<HeldFile>& files) {
  Encoder encode;
  encode(files);
  BW_CHECK(make_folders(held_folder(state_dir)));
  std::string bytes = encode.take();
  // The digest goes into the database, where it must not confirm a guess at a secret that was redacted.
  bytes += Vault{state_dir}.digest_of(bytes);
  std::string digest = sha256_hex(bytes);
  BW_CHECK(replace_file(join_path(held_folder(state_dir), digest), bytes));
  return digest;
}

Result<std::string> diff_of_held(const std::string& state_dir, const std::string& digest,
                                 const std::string& workspace) {
  BW_TRY(const std::vector<HeldFile> files, load_held(state_dir, digest));
  const std::string folder = concat(resolve_path(held_folder(state_dir)), "/shown-", new_uuid());
  LooseEnds loose_ends{state_dir};
  BW_CHECK(loose_ends.add(LooseEnds::Kind::folder, folder));
  BW_CHECK(make_folders(folder));
  Disk disk;
  std::vector<Change> changes;
  std::string text;
  const Result<> written = [&]() -> Result<> {
    for (const HeldFile& file : files) {
      const std::string stem = join_path(folder, std::to_string(changes.size()));
      Change& change =
          changes.emplace_back(Change{.path = file.path, .source = stem + "b", .earlier = stem + "a"});
      BW_CHECK(put_version(stem + "a", file.before));
      BW_CHECK(put_version(stem + "b", file.after));
      BW_TRY(change.before, disk.stamp(stem + "a"));
      BW_TRY(change.after, disk.stamp(stem + "b"));
    }
    return write_diff(changes, {.workspace = workspace, .for_terminal = true, .shows_git_data = true},
                      [&](std::string_view piece) {
                        text += piece;
                        return Result<>{};
                      });
  }();
  static_cast<void>(remove_tree(folder));
  return written.map([&] { return std::move(text); });
}

Result<> apply_held(const std::string& state_dir, const std::string& digest) {
  BW_TRY(const std::vector<HeldFile> files, load_held(state_dir, digest));
  for (const HeldFile& file : files) {
    if (const std::string folder{parent_path(file.path)}; resolve_path(folder) != folder)
      return fail(concat("a link now leads to ", folder, ", so nothing was applied; deny this proposal"));
    BW_CHECK(brought_up_to_date(state_dir, file).map([](const FileVersion&) {}));
  }
  for (const HeldFile& file : files) {
    BW_TRY(const FileVersion version, brought_up_to_date(state_dir, file));
    if (version.exists()) BW_CHECK(make_parents(file.path));
    // Git's own lock must be free. Its name can't be the draft's, because a sandbox may open that.
    if (file.is_git_settings && link_status(file.path + ".lock"))
      return fail(concat("git is changing ", file.path, "; try again"));
    BW_CHECK(put_version(file.path, version));
  }
  return {};
}

}  // namespace blastwall::guard
