#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_set>

#include "policy/change_keeper.hpp"
#include "policy/host_table.hpp"

namespace blastwall {

/// The table, with the paths that links and git's settings add to it. It learns those from the folders above
/// each path that it is asked about, and so never walks a tree.
class HostFiles {
 public:
  explicit HostFiles(const Policy& policy) : policy_{policy} {}

  [[nodiscard]] HostUse use_of(const std::string& path);
  /// The same, if that takes no look at the disk.
  [[nodiscard]] std::optional<HostUse> known_use_of(const std::string& path) const;
  /// By what has been learned so far.
  [[nodiscard]] HostUse use_by_names(std::string_view path) const;
  /// The guarded path that is another name of this file, if there is one.
  [[nodiscard]] std::optional<std::string> guarded_name_of(FileId file) const;
  [[nodiscard]] bool holds_restraint(const std::string& folder);

  /// Learns what this folder's entries lead to.
  void survey(const std::string& folder);
  /// Whether anything that was learned lies in the write roots, but outside this folder.
  [[nodiscard]] bool leads_out_of(const std::string& folder) const;
  void add(const std::string& path, HostUse use);
  /// A folder that has just been made holds nothing to learn.
  void add_empty_folder(const std::string& path) { surveyed_.insert(path); }
  /// This name is about to appear, and may make its folder a repository.
  void expect(const std::string& path) { expected_.insert(path); }
  [[nodiscard]] bool is_or_will_be(const std::string& path) const;
  [[nodiscard]] bool is_git_data(std::string_view folder, bool counts_expected = false) const;
  /// The folders may have changed. What was learned stays.
  void look_again();
  void forget();

 private:
  /// What a learned path stands for.
  struct Learned {
    HostUse use = HostUse::none;
    std::set<std::string> links;  ///< They lead here.
  };

  HostUse use_by_names(std::string_view path, int links_left) const;
  HostUse use_in_unnamed_git_data(std::string_view path, bool may_look) const;
  void survey_home();
  void learn(const std::string& target, HostUse use, const std::string& link);
  void follow(const std::string& path, const std::string& known_as, int depth_left);
  void survey_repository(const std::string& top, const std::string& git_dir);
  void survey_settings(const std::string& file, const std::string& top, int depth_left);
  void add_hooks_folder(const std::string& value, const std::string& top);

  const Policy& policy_;
  bool has_surveyed_home_ = false;
  Strings users_hooks_folders_;
  std::unordered_set<std::string> surveyed_;
  std::set<std::string, std::less<>> expected_;
  std::map<std::string, Learned, std::less<>> learned_;  ///< By folded path.
  std::set<std::string> followed_;
};

}  // namespace blastwall
