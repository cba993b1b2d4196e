#include "base/path.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/files.hpp"

namespace blastwall {
namespace {

constexpr int kMaxLinks = 40;  // The kernel's own limit.

/// Appends the components of `path` to `walked`, following at most `links` links.
void walk(std::string& walked, std::string_view path, int& links) {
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
    if (links == 0 || missing_from != std::string::npos) continue;
    std::array<char, PATH_MAX> target;
    const ssize_t length = readlink(walked.c_str(), target.data(), target.size());
    if (length > 0) {
      walked.resize(target[0] == '/' ? 0 : parent_size);
      walk(walked, {target.data(), static_cast<std::size_t>(length)}, --links);
    } else if (errno != EINVAL) {
      missing_from = parent_size;
    }
  }
}

std::string walk_from_root(std::string_view path, int links) {
  std::string walked;
  walked.reserve(path.size() + 1);
  walk(walked, path, links);
  return walked.empty() ? "/" : walked;
}

}  // namespace

std::string join_path(std::string_view folder, std::string_view path) {
  if (path.starts_with('/')) return std::string{path};
  return concat(folder, folder.ends_with('/') ? "" : "/", path);
}

std::string normalize_path(std::string_view path) { return walk_from_root(path, 0); }
std::string resolve_path(std::string_view path) {
  // Most paths hold no link, and the kernel can say so in one step.
  const Fd direct = open_without_links(AT_FDCWD, std::string{path}.c_str(), O_PATH);
  const bool has_no_link = direct || (errno == ENOENT && path.find("..") == std::string_view::npos);
  return walk_from_root(path, has_no_link ? 0 : kMaxLinks);
}

std::vector<Link> links_in_path(std::string_view path) {
  std::vector<Link> links;
  if (resolve_path(path) == path) return links;
  std::string walked = "/";
  for (const std::string_view name : split(path, '/')) {
    std::string written = normalize_path(join_path(walked, name));
    walked = resolve_path(written);
    if (walked != written) links.push_back({std::move(written), walked});
  }
  return links;
}

std::string expand_home(std::string_view path, std::string_view home) {
  return path == "~" || path.starts_with("~/") ? concat(home, path.substr(1)) : std::string{path};
}

bool is_within(std::string_view path, std::string_view folder) {
  if (folder.empty() || !path.starts_with(folder)) return false;
  return path.size() == folder.size() || path[folder.size()] == '/' || folder == "/";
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
