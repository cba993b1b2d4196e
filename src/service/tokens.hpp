#pragma once

#include "base/cache.hpp"
#include "base/clock.hpp"
#include "base/json.hpp"
#include "service/caller.hpp"
#include "service/tickets.hpp"
#include "store/store.hpp"

namespace blastwall::service {

/// A text that nobody can guess.
[[nodiscard]] std::string new_secret();

/// Bearer tokens. Only their hashes are stored or compared, so the time of a comparison tells nothing.
class Tokens {
 public:
  explicit Tokens(Store& store) : store_{store} {}

  /// Accepts this one as the operator's, without storing it. Fails if it could be guessed.
  [[nodiscard]] Result<> accept_from_operator(std::string_view token);
  /// From now on no stored token counts, and only the one that these tickets lead to. Before any request.
  [[nodiscard]] Tickets& accept_only_tickets();
  /// Null unless it does.
  Tickets* tickets() { return tickets_.get(); }
  [[nodiscard]] Result<Caller> identify(std::string_view token);

  /// As in `list`, with the token itself in `token`.
  [[nodiscard]] Result<Json> create(const Caller& holder, const std::string& name);
  /// Those of that run, or else those of operators and tenants.
  [[nodiscard]] Result<Json> list(const std::string& run_id);
  [[nodiscard]] Result<> revoke(const std::string& id);

 private:
  struct Known {
    Caller caller;
    Clock::time_point checked_at;
  };

  Store& store_;
  std::string operator_hash_;
  std::unique_ptr<Tickets> tickets_;
  Cache<Known> known_{4096};
  std::atomic<Clock::time_point> last_revocation_;
};

}  // namespace blastwall::service
