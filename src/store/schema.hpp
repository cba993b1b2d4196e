#pragma once

#include <string>

#include "store/sqlite.hpp"

namespace blastwall {

/// Opens the state folder's database, and makes or migrates its tables. One from a later release is refused.
[[nodiscard]] Result<Sqlite> open_database(const std::string& state_dir);

}  // namespace blastwall
