#pragma once

#include <memory>
#include <string>

#include "store/database.hpp"

namespace blastwall {

/// Opens PostgreSQL if `url` is not empty, or else the state folder's SQLite file, and makes its
/// tables if it has none. One from a later release is refused.
[[nodiscard]] Result<std::unique_ptr<Database>> open_database(const std::string& state_dir,
                                                              const std::string& url);

}  // namespace blastwall
