#pragma once

#include <vector>

#include "policy/cover.hpp"
#include "policy/project_index.hpp"

// The secrets that a project keeps in its own files, and the paths that a person hides.
namespace blastwall {

enum class SecretName {
  none,
  assignments,  ///< .env or its kin.
  key,          ///< It could be a private key or a cloud's credentials.
};
[[nodiscard]] SecretName secret_name_of(std::string_view file_name);
[[nodiscard]] bool is_private_key(const std::string& path);
/// Whether it is a .env file, a key or a login, whose grant nobody is advised.
[[nodiscard]] bool is_secret_file(const std::string& path);

/// Those of `hide`, and of the rules that block reading a path. They may hold `*`.
[[nodiscard]] Strings hidden_patterns(const Policy& policy);
[[nodiscard]] bool is_hidden(const Strings& patterns, std::string_view path);

/// Nothing if the file holds no secret that a sandbox doesn't know, or a person has granted this very file.
/// One that the index lists counts whatever its name. One that `was_covered` keeps a cover without secrets,
/// because an editor may have emptied it only to write them again.
[[nodiscard]] std::optional<Cover> cover_of(const Policy& policy, const std::string& path,
                                            bool is_indexed = false, bool was_covered = false);
/// All that must be covered now, sorted by path.
[[nodiscard]] std::vector<Cover> find_covers(const Policy& policy, const ProjectIndex& index);
[[nodiscard]] std::vector<Cover> find_covers(const Policy& policy);
/// A sandbox has written this itself, so what it holds is no secret from one.
void note_own_secrets(const Policy& policy, const std::string& path, std::string_view content);

/// What the project's files assign to it. Empty if they don't.
[[nodiscard]] std::string value_in_project(const Policy& policy, const std::string& variable_name);

}  // namespace blastwall
