#include "base/path.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/files.hpp"
#include "base/path_resolver.hpp"

namespace blastwall {
namespace {

constexpr int kMaxLinks = 40;  // The kernel's own limit.

using Name = PathResolver::Name;
using Seen = std::unordered_map<std::string, Name>;

Name look_up(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length <= 0) return {errno == EINVAL};
  return {true, {target.data(), static_cast<std::size_t>(length)}};
}

struct Walk {
  int links_left = 0;
  Seen* seen = nullptr;
  std::string walked;
  bool exists = true;

  Name last_name() const {
    if (seen == nullptr) return look_up(walked);
    const auto [entry, is_new] = seen->try_emplace(walked);
    if (is_new) entry->second = look_up(walked);
    return entry->second;
  }

  void append(std::string_view path) {
    std::size_t missing_from = std::string::npos;  // Nothing beneath a missing name needs a look-up.
    while (!path.empty()) {
      const std::string_view name = path.substr(0, path.find('/'));
      path.remove_prefix(std::min(name.size() + 1, path.size()));
      if (name.empty() || name == ".") continue;
      if (name == "..") {
        if (!walked.empty()) walked.resize(walked.rfind('/'));
        if (walked.size() <= missing_from) missing_from = std::string::npos;
        continue;
      }
      const std::size_t parent_size = walked.size();
      (walked += '/') += name;
      if (links_left == 0 || missing_from != std::string::npos) continue;
      const Name found = last_name();
      if (!found.target.empty()) {
        walked.resize(found.target[0] == '/' ? 0 : parent_size);
        --links_left;
        append(found.target);
      } else if (!found.exists) {
        missing_from = parent_size;
        exists = false;
      }
    }
  }

  std::string from_root(std::string_view path) {
    walked.reserve(path.size() + 1);
    append(path);
    return walked.empty() ? "/" : std::move(walked);
  }
};

}  // namespace

std::string join_path(std::string_view folder, std::string_view path) {
  if (path.starts_with('/')) return std::string{path};
  std::string joined;
  joined.reserve(folder.size() + 1 + path.size());
  joined.append(folder).append(folder.ends_with('/') ? 0 : 1, '/').append(path);
  return joined;
}

std::string normalize_path(std::string_view path) { return Walk{}.from_root(path); }
std::string resolve_path(std::string_view path) {
  // Most paths hold no link, and the kernel can say so in one step.
  const Fd direct = open_without_links(AT_FDCWD, std::string{path}.c_str(), O_PATH);
  const bool has_no_link = direct || (errno == ENOENT && path.find("..") == std::string_view::npos);
  return Walk{has_no_link ? 0 : kMaxLinks}.from_root(path);
}

std::vector<Link> links_in_path(std::string_view path) {
  return resolve_path(path) == path ? std::vector<Link>{} : PathResolver{}.links_in(path);
}

PathResolver::Resolved PathResolver::resolve(std::string_view path) {
  Walk walk{kMaxLinks, &seen_};
  std::string resolved = walk.from_root(path);
  const bool exists = walk.links_left > 0 ? walk.exists : blastwall::exists(std::string{path});
  return {std::move(resolved), exists};
}

std::vector<Link> PathResolver::links_in(std::string_view path) {
  std::vector<Link> links;
  if (resolve(path).path == path) return links;
  std::string walked = "/";
  for (const std::string_view name : split(path, '/')) {
    std::string written = normalize_path(join_path(walked, name));
    walked = resolve(written).path;
    if (walked != written) links.push_back({std::move(written), walked});
  }
  return links;
}

std::string expand_home(std::string_view path, std::string_view home) {
  return path == "~" || path.starts_with("~/") ? concat(home, path.substr(1)) : std::string{path};
}

bool is_within(std::string_view path, std::string_view folder) {
  if (folder.empty() || path.size() < folder.size()) return false;
  return (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/") &&
         path[folder.size() - 1] == folder.back() && path.starts_with(folder);
}

bool is_within_any(std::string_view path, const Strings& folders) {
  return std::ranges::any_of(folders, [path](const std::string& folder) { return is_within(path, folder); });
}

std::string_view parent_path(std::string_view path) {
  const auto slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash);
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace blastwall
