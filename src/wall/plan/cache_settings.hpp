#pragma once

#include <map>
#include <string>
#include <vector>

#include "wall/plan/file_view.hpp"

// What leads the tools in a sandbox to the project's caches.
namespace blastwall::wall {

/// Name -> value. An empty value removes the variable.
using Variables = std::map<std::string, std::string>;

/// For a sandbox that sees the caches at the user's paths.
[[nodiscard]] Variables cache_variables(const Policy& policy);
/// For one without namespaces, which has them in the state folder.
[[nodiscard]] Variables moved_cache_variables(const Policy& policy, const std::string& private_folder);

/// Whether an entry of a tool's home holds a login, or is a lock that the tool must be able to write.
[[nodiscard]] bool is_tools_own_file(std::string_view name);
/// Adds settings for pnpm and yarn, and puts a tool's settings files also where a variable has moved its
/// home. Without namespaces it adds a link to each cache in the home folder.
void add_cache_files(const Spec& spec, std::vector<Node>& files);

}  // namespace blastwall::wall
