#pragma once

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/host.hpp"
#include "policy/policy.hpp"

// A run's proxy is another process than its calls. A lock tells it of an approved one, and ends with that
// call.
namespace blastwall::egress {

/// Holds the approval's token in the environment of the call's first process.
inline constexpr std::string_view kApprovalVariable = "BLASTWALL_APPROVED_CALL";

struct Permit {
  std::string_view kind;     ///< One of kOutwardKinds.
  std::optional<Host> host;  ///< Nothing for any host.
};

/// While the result is held, the run's proxy passes these. With a token, it does so only for that call's
/// processes.
[[nodiscard]] Result<Fd> mark_approved_call(const Policy& policy, std::span<const Permit> permits,
                                            std::string_view token);
/// `client` is the proxy's end of the connection that asks.
[[nodiscard]] bool is_approved(const Policy& policy, std::string_view kind, const Host& host, int client);

}  // namespace blastwall::egress
