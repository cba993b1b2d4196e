#include "workspace/guard/secret_files.hpp"

#include <fcntl.h>

#include <cerrno>
#include <climits>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/writers.hpp"
#include "policy/env_file.hpp"
#include "policy/gateway.hpp"
#include "policy/host_table.hpp"
#include "policy/notebook.hpp"

namespace blastwall::guard {
namespace {

using Status = struct stat;

/// The secrets that a sandbox has removed from a file.
constexpr std::string_view kTakenOutList = "taken-out";

bool is_in_packages(std::string_view path) {
  return std::ranges::any_of(split(path, '/'), is_dependency_folder);
}

}  // namespace

const ProjectIndex& SecretFiles::index() {
  if (index_) return *index_;
  index_ = ProjectIndex::of(policy_);
  linked_.clear();
  for (const std::string& path : index_->secret_files) {
    const auto status = link_status(path);
    if (status && (S_ISLNK(status->st_mode) || is_in_packages(path) ||
                   secret_name_of(file_name(path)) == SecretName::none))
      linked_.push_back(path);
  }
  return *index_;
}

bool SecretFiles::may_need_cover(const std::string& path) const {
  if (!index_ || !linked_.empty() || is_hidden(patterns_, path)) return true;
  const SecretName name = secret_name_of(file_name(path));
  if (name == SecretName::none || !is_within(path, policy_.workspace)) return false;
  if (name == SecretName::assignments || !path.ends_with(".json"))
    return !is_in_packages(std::string_view{path}.substr(policy_.workspace.size()));
  return std::ranges::binary_search(index_->watched_folders, parent_path(path));
}

std::optional<Cover> SecretFiles::cover_at(const std::string& path) {
  if (is_hidden(patterns_, path)) return Cover{path};
  const ProjectIndex& known = index();
  for (const std::string& link : linked_) {
    if (resolve_path(link) == path) return cover_of(policy_, link, true);
  }
  const SecretName name = secret_name_of(file_name(path));
  if (name == SecretName::none || !may_need_cover(path) || resolve_path(path) != path) return std::nullopt;
  if (is_own(path) || (name == SecretName::key && !contains(known.secret_files, path))) return std::nullopt;
  return cover_of(policy_, path);
}

bool SecretFiles::is_covered(const std::string& path) {
  if (cover_at(path)) once_covered_.insert(path);
  return once_covered_.contains(path) && FileVersion::at(path).value_or(FileVersion{}).is_file();
}

std::vector<Cover> SecretFiles::covers(Strings* folders) {
  claim_own();
  index_.reset();
  std::vector<Cover> found = find_covers(policy_, index());
  std::erase_if(found, [&](const Cover& cover) { return is_own(cover.path); });
  for (const Cover& cover : found) once_covered_.insert(cover.path);
  if (folders == nullptr) return found;
  *folders = index().watched_folders;
  for (const Cover& cover : found) folders->emplace_back(parent_path(cover.path));
  for (const std::string& pattern : patterns_) folders->emplace_back(parent_path(pattern));
  return found;
}

bool SecretFiles::holds_hidden(const std::string& folder) const {
  return std::ranges::any_of(patterns_,
                             [&](const std::string& pattern) { return is_within(pattern, folder); });
}

Result<> SecretFiles::before_move(const std::string& from, const std::string& to) {
  claim_own();
  // A person may have added one since.
  index_.reset();
  for (const std::string& path : index().secret_files) {
    if (!is_within(path, from)) continue;
    const std::string moved = to + path.substr(from.size());
    // No cover can be laid at a path that is too long to name.
    if (moved.size() >= PATH_MAX || (is_hidden(patterns_, path) && !is_hidden(patterns_, moved)))
      return fail(EACCES, "move", path);
    BW_CHECK(remember_secret_file(policy_, moved));
  }
  for (const std::string& link : linked_) {
    if (is_within(resolve_path(link), from) && !is_within(link, from)) return fail(EACCES, "move", link);
  }
  index_.reset();
  return {};
}

void SecretFiles::add_own(const std::string& path) {
  if (secret_name_of(file_name(path)) != SecretName::none && may_need_cover(path)) own_.try_emplace(path);
}

bool SecretFiles::is_own(const std::string& path) const {
  const auto own = own_.find(path);
  return own != own_.end() && (!own->second || own->second == link_status(path).value_or(Status{}).st_ino);
}

void SecretFiles::claim_own() {
  for (auto own = own_.begin(); own != own_.end();) {
    const std::string& path = own->first;
    const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
    Status status{};
    // A person's save may have replaced it.
    const bool is_same =
        fstat(file.get(), &status) == 0 && own->second.value_or(status.st_ino) == status.st_ino;
    if (is_same && has_writers(file).value_or(false)) {
      own++->second = status.st_ino;
      continue;
    }
    const FileVersion version = is_same ? FileVersion::of(file).value_or(FileVersion{}) : FileVersion{};
    const bool is_key = secret_name_of(file_name(path)) == SecretName::key;
    if (version.is_file() && (!is_key || is_private_key(path)))
      note_own_secrets(policy_, path, version.content);
    if (!is_key && version.content.find(kPlaceholderPrefix) != kNowhere) with_placeholders_.insert(path);
    own = own_.erase(own);
  }
}

/// With the secrets of all covered files, and those that a sandbox has taken out of one.
Vault SecretFiles::open_vault() {
  Vault vault{policy_.state_dir};
  for (const std::string& secret : Notebook{policy_.state_dir, policy_.workspace}.read(kTakenOutList))
    vault.add(secret);
  for (const Cover& cover : find_covers(policy_, index())) {
    if (cover.text) vault.add_all_in(decoded(read_file(cover.path, kLargestVersion).value_or("")));
  }
  return vault;
}

Result<> SecretFiles::write(const std::string& path, const FileVersion& shown) {
  BW_TRY(const FileVersion real, FileVersion::at(path));
  const std::string text = decoded(real.content);
  Vault vault = open_vault();
  vault.add_all_in(text);
  BW_TRY(const std::string restored, shown.is_file() ? vault.restored(shown.content) : std::string{});
  if (restored == text && shown.mode == real.mode) return {};
  note_own_secrets(policy_, path, shown.content);
  // Its placeholder may be in another file, or in a stash.
  const Notebook notebook{policy_.state_dir, policy_.workspace};
  const auto kept = notebook.read(kTakenOutList);
  const std::vector<std::string_view> staying = secrets_in_text(restored);
  Strings taken_out;
  for (const std::string_view secret : secrets_in_text(text)) {
    if (!contains(staying, secret) && !kept.contains(secret)) taken_out.emplace_back(secret);
  }
  BW_CHECK(notebook.add(kTakenOutList, taken_out));
  if (!shown.is_file()) {
    BW_CHECK(keeper_.before({path}, Intent::remove));
    once_covered_.erase(path);
    return put_version(path, shown);
  }
  // A new file in its place would lose the mount that covers it.
  BW_CHECK(keeper_.before({path}, Intent::write));
  const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_WRONLY | O_NONBLOCK);
  if (!file || !write_all(file.get(), restored) || ftruncate(file.get(), std::ssize(restored)) != 0 ||
      fchmod(file.get(), (shown.mode & ACCESSPERMS) | S_IRUSR) != 0)
    return fail(errno, "write", path);
  return {};
}

/// A copy of a covered file has placeholders. On the host it needs the values.
Result<> SecretFiles::restore_values(const std::string& path, const Vault& vault) {
  BW_TRY(FileVersion version, FileVersion::at(path));
  if (!version.is_file() || contains(policy_.read_roots, path) || contains(policy_.write_roots, path))
    return {};
  BW_TRY(std::string restored, vault.restored(version.content));
  if (std::exchange(version.content, restored) == restored) return {};
  BW_CHECK(remember_secret_file(policy_, path));
  BW_CHECK(keeper_.before({path}, Intent::remove));
  return put_version(path, version);
}

Strings SecretFiles::settle(bool has_processes) {
  claim_own();
  index_.reset();
  // A process could read the new file before it is covered.
  if (has_processes || with_placeholders_.empty()) return {};
  const Vault vault = open_vault();
  Strings notes;
  for (const std::string& path : std::exchange(with_placeholders_, {})) {
    if (const Result<> done = restore_values(path, vault); !done)
      notes.push_back(concat(path, " keeps its placeholders: ", done.error().message));
  }
  index_.reset();
  return notes;
}

}  // namespace blastwall::guard
