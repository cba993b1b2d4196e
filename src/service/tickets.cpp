#include "service/tickets.hpp"

#include "base/hash.hpp"
#include "service/tokens.hpp"

namespace blastwall::service {

Tickets::Tickets() : token_{new_secret()} {}

std::string Tickets::issue() {
  std::string ticket = new_secret();
  const std::scoped_lock lock{mutex_};
  ends_[sha256_hex(ticket)] = Clock::now() + kLife;
  return ticket;
}

Result<std::string> Tickets::redeem(std::string_view ticket) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(ends_, [](const auto& entry) { return entry.second < Clock::now(); });
  if (ends_.erase(sha256_hex(ticket)) > 0) return token_;
  return fail("that link has been used, or has expired", Fault::unknown_caller);
}

}  // namespace blastwall::service
