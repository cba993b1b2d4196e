#include "gate/glob.hpp"

#include <fnmatch.h>

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kCostOfFolder = 20;  // In entries.

bool has_wildcard(std::string_view pattern) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '*' || pattern[i] == '?' || pattern[i] == '[') return true;
    if (pattern[i] == '\\') ++i;
  }
  return false;
}

std::string unescaped(std::string_view pattern) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    text += pattern[i];
  }
  return text;
}

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

/// A name that both the pattern and the target's component match.
std::optional<std::string> common_name(const std::string& pattern, std::string_view component) {
  std::string name{component};
  std::erase(name, '*');
  if (matches(pattern, name)) return name;
  const std::size_t star = component.find('*');
  if (star == std::string_view::npos) return std::nullopt;
  // `.e?v.local` meets `.env*`, but `*.conf` is not taken to mean `shadow.conf`.
  name = concat(component.substr(0, star), pattern.substr(std::min(star, pattern.size())));
  if (!pattern.starts_with('*') && matches(pattern, name) && matches_wildcard(component, name)) return name;
  return std::nullopt;
}

}  // namespace

Glob::Glob(std::string_view pattern) : folder{"/"} {
  for (const std::string_view name : split(pattern, '/')) {
    if (names.empty() && !has_wildcard(name)) {
      folder = join_path(folder, unescaped(name));
    } else if (name != ".") {
      names.emplace_back(name);
    }
  }
}

std::optional<std::string> Glob::match_towards(std::string_view start, std::string_view target) const {
  if (names.empty() || target == start || !is_within(target, start)) return std::nullopt;
  const auto components = split(target.substr(start.size()), '/');
  std::string match{start};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto name = i < components.size() ? common_name(names[i], components[i]) : unescaped(names[i]);
    if (!name) return std::nullopt;
    match = join_path(match, *name);
    // /etc/*/php.ini is not about /etc/shadow.
    if (names[i] == "*" && i < components.size() && i + 1 < names.size() && !is_folder(match))
      return std::nullopt;
  }
  return normalize_path(match);
}

Strings Glob::expand(std::size_t& entries_left) const {
  Strings paths{folder};
  for (const std::string& pattern : names) {
    Strings deeper;
    for (const std::string& path : paths) {
      if (entries_left == 0) break;
      if (!has_wildcard(pattern)) {
        --entries_left;
        deeper.push_back(join_path(path, unescaped(pattern)));
        continue;
      }
      entries_left -= std::min(entries_left, kCostOfFolder);
      for (const FolderEntry& entry : list_folder(path)) {
        if (entries_left == 0) break;
        --entries_left;
        const bool leads_on = entry.is_folder || entry.is_link || &pattern == &names.back();
        if (leads_on && matches(pattern, entry.name)) deeper.push_back(join_path(path, entry.name));
      }
    }
    paths = std::move(deeper);
  }
  return paths;
}

}  // namespace blastwall
