#pragma once

#include <sys/stat.h>

#include "policy/caches.hpp"

// npm and pip record a request's Authorization header if the reply has `Vary: Authorization`.
namespace blastwall::wall {

/// Whether this file of the user's is such a record.
[[nodiscard]] bool records_login(const Cache& cache, const std::string& path);
/// The paths of those records, from the cache's folder on. The list is kept in `shelf` for all projects. A
/// search takes long in a large cache, so that is searched less often.
[[nodiscard]] Strings find_recorded_logins(const Cache& cache, const struct stat& users,
                                           const std::string& shelf);

}  // namespace blastwall::wall
