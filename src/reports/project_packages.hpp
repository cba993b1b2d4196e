#pragma once

#include <map>
#include <vector>

#include "base/host.hpp"
#include "base/text.hpp"

// Which package managers a project uses, and where its files say that its packages come from.
namespace blastwall {

struct PackageSource {
  Endpoint endpoint;
  std::size_t packages = 0;  ///< In the lock files that name a source for every package.
  Strings files;
  bool is_repository = false;  ///< Some of what comes from there is fetched with git.
};

struct ProjectPackages {
  std::string_view kind;                         ///< npm, python, go, cargo, maven, gem or composer.
  std::string file;                              ///< The one that first showed it.
  Strings tools;                                 ///< Those of `registry_hosts` that it may use.
  Strings public_hosts;                          ///< The registry itself comes first.
  std::map<std::string, PackageSource> sources;  ///< By their entries in `allow_hosts`.
};

[[nodiscard]] std::vector<ProjectPackages> packages_of_project(const std::string& top);

}  // namespace blastwall
