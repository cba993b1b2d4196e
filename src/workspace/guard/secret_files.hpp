#pragma once

#include <map>
#include <set>

#include "base/clock.hpp"
#include "policy/change_keeper.hpp"
#include "policy/file_version.hpp"
#include "policy/notebook.hpp"
#include "policy/project_secrets.hpp"
#include "policy/vault.hpp"

namespace blastwall::guard {

/// The files with secrets that one sandbox meets: a person's, which are covered, and its own, which are not.
class SecretFiles {
 public:
  SecretFiles(const Policy& policy, ChangeKeeper& keeper)
      : policy_{policy}, keeper_{keeper}, patterns_{hidden_patterns(policy)} {}

  const ProjectIndex& index();
  [[nodiscard]] bool may_need_cover(const std::string& path) const;
  [[nodiscard]] std::optional<Cover> cover_at(const std::string& path);
  /// Also if it has lost its secrets since it was covered.
  [[nodiscard]] bool is_covered(const std::string& path);
  [[nodiscard]] std::vector<Cover> covers(Strings* folders);
  /// Whether the folder is, or holds, a path that a person has hidden by its name.
  [[nodiscard]] bool holds_hidden(const std::string& folder) const;
  /// Its secret files stay covered at their new place.
  [[nodiscard]] Result<> before_move(const std::string& from, const std::string& to);

  /// The sandbox is about to write a file that has no cover.
  void add_own(const std::string& path);
  /// Gives a covered file new content, with its real values, or removes it.
  [[nodiscard]] Result<> write(const std::string& path, const FileVersion& shown);

  /// A copy of a covered file has placeholders. On the host it needs the values.
  [[nodiscard]] Result<FileVersion> with_values(const std::string& path, FileVersion version);

  bool has_unclaimed() const { return !own_.empty(); }
  /// Notes the sandbox's own secrets in the files that it has closed. It must follow each change at once.
  void claim_own();
  /// Returns notes for the user.
  [[nodiscard]] Strings settle(bool has_processes);

 private:
  struct Unclaimed {
    std::optional<ino_t> inode;  ///< Once it has been seen open.
    Clock::time_point since = Clock::now();
  };

  Notebook notebook() const { return {policy_.state_dir, policy_.workspace}; }
  bool claim(const std::string& path, Unclaimed& own);
  bool may_take_values(const std::string& path) const;
  bool is_own(const std::string& path) const;
  Vault open_vault();
  Result<> fill_in(const std::string& path);

  const Policy& policy_;
  ChangeKeeper& keeper_;
  Strings patterns_;
  std::optional<ProjectIndex> index_;
  Strings linked_;  ///< Secret files that their own names don't give away.
  std::set<std::string> once_covered_;
  std::map<std::string, Unclaimed> own_;
};

}  // namespace blastwall::guard
