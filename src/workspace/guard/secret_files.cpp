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
#include "policy/host_git.hpp"
#include "policy/host_table.hpp"
#include "policy/repository.hpp"

namespace blastwall::guard {
namespace {

using Status = struct stat;

/// The secrets that a sandbox has removed from a file.
constexpr std::string_view kTakenOutList = "taken-out";
constexpr std::string_view kHadSecretsList = "had-secrets";
/// The files that a sandbox has written with placeholders.
constexpr std::string_view kUnfilledList = "unfilled";
constexpr std::chrono::milliseconds kLongestOwnWriting{500};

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
  const auto cover_by = [&](const std::string& name, bool is_indexed) {
    std::optional<Cover> cover = cover_of(policy_, name, is_indexed, once_covered_.contains(path));
    if (cover) once_covered_.insert(path);
    return cover;
  };
  for (const std::string& link : linked_) {
    if (resolve_path(link) == path) return cover_by(link, true);
  }
  const SecretName name = secret_name_of(file_name(path));
  if (name == SecretName::none || !may_need_cover(path) || resolve_path(path) != path) return std::nullopt;
  if (is_own(path) || (name == SecretName::key && !contains(known.secret_files, path))) return std::nullopt;
  return cover_by(path, false);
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
  return own != own_.end() &&
         (!own->second.inode || own->second.inode == link_status(path).value_or(Status{}).st_ino);
}

void SecretFiles::claim_own() {
  for (auto own = own_.begin(); own != own_.end();)
    own = claim(own->first, own->second) ? own_.erase(own) : std::next(own);
}

/// False if the file is still being written.
bool SecretFiles::claim(const std::string& path, Unclaimed& own) {
  const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
  const bool is_key = secret_name_of(file_name(path)) == SecretName::key;
  Status status{};
  // A person's save may have replaced it.
  if (fstat(file.get(), &status) != 0 || own.inode.value_or(status.st_ino) != status.st_ino) return true;
  if (has_writers(file).value_or(false)) {
    own.inode = status.st_ino;
    if (is_key || Clock::now() - own.since <= kLongestOwnWriting) return false;
    // A person may be adding a secret to it meanwhile. Placeholders in it must still get their values.
    static_cast<void>(notebook().add(kUnfilledList, {path}));
    return true;
  }
  const FileVersion version = FileVersion::of(file).value_or(FileVersion{});
  if (version.is_file() && (!is_key || is_private_key(path)))
    note_own_secrets(policy_, path, version.content);
  if (!is_key && version.content.find(kPlaceholderPrefix) != kNowhere)
    static_cast<void>(notebook().add(kUnfilledList, {path}));
  return true;
}

/// A value must not get into git by way of another file.
bool SecretFiles::may_take_values(const std::string& path) const {
  const auto repository = find_repository(policy_.workspace, policy_.home);
  const auto succeeds = [&](const Strings& question) {
    Strings arguments{"-C", repository->top};
    arguments.insert(arguments.end(), question.begin(), question.end());
    return ask_git(policy_, arguments).has_succeeded;
  };
  if (!repository || succeeds({"check-ignore", "-q", "--", path})) return true;
  return notebook().read(kHadSecretsList).contains(path) &&
         !succeeds({"ls-files", "--error-unmatch", "--", path});
}

/// With the secrets of all covered files, and those that a sandbox has taken out of one.
Vault SecretFiles::open_vault() {
  Vault vault{policy_.state_dir};
  for (const std::string_view entry : notebook().read(kTakenOutList))
    vault.add(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  for (const Cover& cover : find_covers(policy_, index())) {
    if (cover.text) vault.add_all_in(decoded(read_file(cover.path, kLargestVersion).value_or("")));
  }
  return vault;
}

Result<> SecretFiles::write(const std::string& path, const FileVersion& shown) {
  BW_TRY(const FileVersion real, FileVersion::at(path));
  const std::string text = decoded(real.content);
  if (!notebook().read(kHadSecretsList).contains(path)) BW_CHECK(notebook().add(kHadSecretsList, {path}));
  Vault vault = shown.is_file() && may_take_values(path) ? open_vault() : Vault{policy_.state_dir};
  vault.add_all_in(text);
  BW_TRY(const std::string restored, shown.is_file() ? vault.restored(shown.content) : std::string{});
  if (restored == text && shown.mode == real.mode) return {};
  note_own_secrets(policy_, path, shown.content);
  // Its placeholder may be in another file, or in a stash.
  const auto kept = notebook().read(kTakenOutList);
  const std::vector<std::string_view> staying = secrets_in_text(restored);
  Strings taken_out;
  for (const Assignment& assignment : assignments_in(text)) {
    std::string entry = concat(assignment.name, "=", assignment.secret);
    if (!assignment.secret.empty() && !contains(staying, assignment.secret) && !kept.contains(entry))
      taken_out.push_back(std::move(entry));
  }
  BW_CHECK(notebook().add(kTakenOutList, taken_out));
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

Result<FileVersion> SecretFiles::with_values(const std::string& path, FileVersion version) {
  if (!version.is_file() || version.content.find(kPlaceholderPrefix) == kNowhere ||
      contains(policy_.read_roots, path) || contains(policy_.write_roots, path))
    return version;
  if (!may_take_values(path)) return fail("git doesn't ignore it");
  BW_TRY(std::string restored, open_vault().restored(version.content));
  if (std::exchange(version.content, restored) != restored) BW_CHECK(remember_secret_file(policy_, path));
  return version;
}

Result<> SecretFiles::fill_in(const std::string& path) {
  BW_TRY(const FileVersion written, FileVersion::at(path));
  BW_TRY(const FileVersion filled, with_values(path, written));
  if (filled == written) return {};
  if (has_writers(open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK)).value_or(false))
    return fail("a program is still writing it");
  BW_CHECK(keeper_.before({path}, Intent::remove));
  return put_version(path, filled);
}

Strings SecretFiles::settle(bool has_processes) {
  claim_own();
  index_.reset();
  Strings notes;
  // A process could read the new file before it is covered.
  if (has_processes) return notes;
  const auto unfilled = notebook().read(kUnfilledList);
  for (const std::string& path : unfilled) {
    if (const Result<> done = is_within_any(path, policy_.write_roots) ? fill_in(path) : Result<>{}; !done)
      notes.push_back(concat(path, " keeps its placeholders: ", done.error().message));
  }
  if (!unfilled.empty()) unlink(join_path(notebook().folder(), kUnfilledList).c_str());
  index_.reset();
  return notes;
}

}  // namespace blastwall::guard
