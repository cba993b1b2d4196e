#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/effects.hpp"
#include "policy/protected_paths.hpp"

namespace blastwall {

/// Stands for kUnknownPart in a location and in a message.
inline constexpr std::string_view kEllipsis = "…";

/// One place that a touched path may mean.
struct Location {
  enum class Basis {
    certain,  ///< The path as requested or as resolved, or a match of its pattern.
    partial,  ///< Known only up to an ellipsis.
    guess,    ///< What the known parts suggest. Only tripwires that name an exact file heed it.
  };

  std::string path;  ///< Absolute and normalised.
  Basis basis = Basis::certain;
  std::string original;  ///< For a guess, the path to show.

  const std::string& shown() const { return original.empty() ? path : original; }
};

/// Finds the locations of one call's paths. It reads the disk, and lists a bounded number of folders.
class Locator {
 public:
  Locator(const Policy& policy, const std::vector<ProtectedPath>& protected_paths)
      : policy_{policy}, protected_paths_{protected_paths} {}

  /// Call these two in the order of the effects: a path may lead through a link that the call itself makes.
  void follow(const Runs& runs);
  [[nodiscard]] std::vector<Location> locate(const Touches& touches);

 private:
  /// An `ln -s`, whose name is the next path to be written.
  struct PendingLink {
    std::string target;
    bool replaces_folder_link;
  };

  std::vector<Location> locate_new_link(const std::string& path, const PendingLink& link);
  void add_paths_through_new_links(Access access, std::vector<Location>& found) const;
  std::string without_alias(std::string path) const;
  std::string in_own_home(std::string_view path) const;
  void add_both_forms(const std::string& path, Access access, std::vector<Location>& found) const;
  void add_matches(const Touches& touches, std::vector<Location>& found);
  void add_guesses(const std::string& path, Access access, std::vector<Location>& found) const;

  const Policy& policy_;
  const std::vector<ProtectedPath>& protected_paths_;
  std::size_t entries_left_ = 20'000;
  std::optional<PendingLink> pending_link_;
  std::map<std::string, std::string> new_links_;  ///< Link -> target.
};

/// Follows the links that this access would: `rm link` removes the link, and `rm -r link/` goes through it.
[[nodiscard]] std::string resolved_for(const std::string& path, Access access);

[[nodiscard]] std::string with_ellipses(std::string_view text);

/// Short, and safe to print.
[[nodiscard]] std::string for_message(std::string_view text);

/// The leading part of `path` that an entry of `table` names, or nothing. The entries have spaces between
/// them, may start with `~/`, and may hold a `*` in their last component.
[[nodiscard]] std::string_view listed_part(std::string_view path, std::string_view table,
                                           std::string_view home);

/// /dev/null, /dev/stdout and the like, which are not files to protect.
[[nodiscard]] bool is_stream(std::string_view path);

}  // namespace blastwall
