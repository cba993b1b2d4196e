#pragma once

#include <map>
#include <set>

#include "policy/file_version.hpp"
#include "policy/host_files.hpp"
#include "policy/notebook.hpp"

namespace blastwall::guard {

/// The versions of guarded files that people have committed or fetched.
///
/// Git can't say who made a commit. So before a sandbox changes a repository's data, the commits that have
/// appeared since a sandbox last did are taken as a person's, and their versions are noted. Afterwards the
/// tips are noted, so that the sandbox's own commits are never taken for new.
class CommittedVersions {
 public:
  CommittedVersions(const Policy& policy, const HostFiles& files) : policy_{policy}, files_{files} {}

  /// Does the work of `before_change`, if that takes no look at the disk.
  [[nodiscard]] bool is_ready_for(const std::string& path);
  /// Fails if it can't leave the mark that a sandbox is at work.
  [[nodiscard]] Result<> before_change(const std::string& path);
  /// From now on, the commits that appear in this folder of git data are not a person's.
  [[nodiscard]] Result<> begin_work(const std::string& git_dir);
  /// An absent version counts while git is at work on the tree.
  [[nodiscard]] bool has(const std::string& path, const FileVersion& version);

  bool is_at_work() const { return !at_work_.empty(); }
  /// The changes are over, except where a process still has a file of git's open.
  void settle(bool has_processes);

 private:
  struct Work {
    Fd lock;  ///< On its mark in the notebook.
    std::set<std::string> changed;
    std::set<std::string> objects;
    bool has_packed = false;

    void add(const std::string& git_dir, const std::string& path);
  };

  Strings repositories_of(const std::string& path) const;
  std::string top_of(const std::string& git_dir) const;
  std::set<std::string> staged_blobs(const std::string& git_dir) const;
  Result<Fd> catch_up(const std::string& git_dir) const;
  void note_versions(const std::string& git_dir, const Strings& tips,
                     const std::set<std::string, std::less<>>& earlier_tips) const;

  const Policy& policy_;
  const HostFiles& files_;
  std::map<std::string, Work> at_work_;  ///< By folder of git data.
  std::map<std::string, std::set<std::string, std::less<>>> versions_;
};

}  // namespace blastwall::guard
