#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace blastwall::service {

/// How a browser gets the token of `blastwall ui`. A link may be kept in a history or a scrollback, so it
/// holds only a ticket, which works once and for a few minutes.
class Tickets {
 public:
  static constexpr std::chrono::minutes kLife{5};

  Tickets();

  /// It is in this process's memory only, and ends with it.
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] std::string issue();
  /// Returns the token.
  [[nodiscard]] Result<std::string> redeem(std::string_view ticket);

 private:
  std::string token_;
  std::mutex mutex_;
  std::map<std::string, Clock::time_point> ends_;  ///< By the tickets' hashes.
};

}  // namespace blastwall::service
