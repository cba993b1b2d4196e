#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace blastwall::net {

/// The certificates that the user trusts, as PEM. Nothing else in their files is taken, such as a key.
struct Roots {
  std::string all;    ///< The system's or SSL_CERT_FILE's, and those that clients' own variables name.
  std::string added;  ///< Those that the user has named, for a program that knows only the public ones.
};

/// `more_files` are named too. One that can't be read is passed over.
[[nodiscard]] Result<Roots> users_roots(const std::vector<std::string>& more_files = {});

}  // namespace blastwall::net
