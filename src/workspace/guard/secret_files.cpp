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

namespace blastwall::guard {
namespace {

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
    if (status && (S_ISLNK(status->st_mode) || is_in_packages(path))) linked_.push_back(path);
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
    if (resolve_path(link) == path) return cover_of(policy_, link);
  }
  const SecretName name = secret_name_of(file_name(path));
  if (name == SecretName::none || !may_need_cover(path) || resolve_path(path) != path) return std::nullopt;
  claim_own();
  if (own_.contains(path) || (name == SecretName::key && !contains(known.secret_files, path)))
    return std::nullopt;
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
  std::erase_if(found, [&](const Cover& cover) { return own_.contains(cover.path); });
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
  if (secret_name_of(file_name(path)) != SecretName::none && may_need_cover(path)) own_.insert(path);
}

void SecretFiles::claim_own() {
  std::erase_if(own_, [&](const std::string& path) {
    const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
    if (has_writers(file).value_or(false)) return false;
    const FileVersion version = FileVersion::of(file).value_or(FileVersion{});
    const bool is_key = secret_name_of(file_name(path)) == SecretName::key;
    if (version.is_file() && (!is_key || is_private_key(path)))
      note_own_secrets(policy_, path, version.content);
    if (!is_key && version.content.find(kPlaceholderPrefix) != kNowhere) with_placeholders_.insert(path);
    return true;
  });
}

Result<> SecretFiles::write(const std::string& path, const FileVersion& shown) {
  BW_TRY(const FileVersion real, FileVersion::at(path));
  const std::string text = decoded(real.content);
  if (!shown.is_file()) {
    BW_CHECK(keeper_.before({path}, Intent::remove));
    removed_[path] = text;
    once_covered_.erase(path);
    return put_version(path, shown);
  }
  note_own_secrets(policy_, path, shown.content);
  BW_TRY(const std::string restored, with_secrets_restored(shown.content, text));
  if (restored == text && shown.mode == real.mode) return {};
  // A new file in its place would lose the mount that covers it.
  BW_CHECK(keeper_.before({path}, Intent::write));
  const Fd file = open_without_links(AT_FDCWD, path.c_str(), O_WRONLY | O_NONBLOCK);
  if (!file || !write_all(file.get(), restored) || ftruncate(file.get(), std::ssize(restored)) != 0 ||
      fchmod(file.get(), (shown.mode & ACCESSPERMS) | S_IRUSR) != 0)
    return fail(errno, "write", path);
  return {};
}

/// A copy of a covered file has placeholders. On the host it needs the values.
void SecretFiles::restore_values(const std::string& path) {
  FileVersion version = FileVersion::at(path).value_or(FileVersion{});
  if (!version.is_file() || contains(policy_.read_roots, path) || contains(policy_.write_roots, path)) return;
  const std::string written = version.content;
  const auto take_from = [&](const std::string& other, const std::string& real) {
    if (parent_path(other) == parent_path(path))
      version.content = with_secrets_restored(version.content, real).value_or(version.content);
  };
  if (const auto own = removed_.find(path); own != removed_.end()) take_from(path, own->second);
  for (const auto& [other, real] : removed_) take_from(other, real);
  for (const Cover& cover : find_covers(policy_, index())) {
    if (cover.text && cover.path != path)
      take_from(cover.path, decoded(read_file(cover.path, kLargestVersion).value_or("")));
  }
  if (version.content != written && remember_secret_file(policy_, path) &&
      keeper_.before({path}, Intent::remove))
    static_cast<void>(put_version(path, version));
}

void SecretFiles::settle(bool has_processes) {
  claim_own();
  // A process could read the new file before it is covered.
  if (!has_processes) {
    for (const std::string& path : std::exchange(with_placeholders_, {})) restore_values(path);
    removed_.clear();
  }
  index_.reset();
}

}  // namespace blastwall::guard
