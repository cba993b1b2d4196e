#pragma once

#include "policy/issuer.hpp"

// Adding grants to a project's blastwall.toml, and leaving the rest of it as the person wrote it.
namespace blastwall {

/// The top of the repository that holds this resolved folder. Without one it is the highest folder that a
/// package manager takes for the top of several packages, or else the folder itself.
[[nodiscard]] std::string project_top(const std::string& folder, const std::string& home);
/// Whether a package manager keeps several packages' locks and downloads in this folder.
[[nodiscard]] bool is_top_of_monorepo(const std::string& folder);

class ProjectPolicy {
 public:
  /// The file that a run in this resolved folder would get, or else a new one at the project's top.
  [[nodiscard]] static Result<ProjectPolicy> load(const std::string& folder, const RuleIds& rule_ids);

  const std::string& path() const { return path_; }
  /// Whether it was trusted as it was, or is new. Only then does `save` trust it.
  bool is_trusted() const { return is_trusted_; }
  bool has_changed() const { return text_ != loaded_; }
  const std::string& text() const { return text_; }

  /// The grant's paths must be normalised. A list gains what it lacks, and a setting gets the new value.
  [[nodiscard]] Result<> add(const Options& grant);
  [[nodiscard]] Result<> save() const;

 private:
  [[nodiscard]] Result<> add_to_list(std::string_view key, const std::string& entry);
  [[nodiscard]] Result<> set(std::string_view key, const std::string& value);
  void add_line(const std::string& line, std::size_t at);
  std::string spelling_of_path(const std::string& path) const;

  std::string path_;
  std::string home_;
  std::string state_dir_;
  Strings rule_ids_;
  std::string mark_;  ///< The byte order mark that it had.
  std::string line_end_ = "\n";
  std::string loaded_;
  std::string text_;
  bool is_trusted_ = true;
};

}  // namespace blastwall
