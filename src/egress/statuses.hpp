#pragma once

// The HTTP statuses that the proxy gives or looks for.
namespace blastwall::egress {

inline constexpr int kSwitchingProtocols = 101;
inline constexpr int kBadRequest = 400;
inline constexpr int kForbidden = 403;
inline constexpr int kProxyAuthenticationRequired = 407;
inline constexpr int kRequestTimeout = 408;
inline constexpr int kUpgradeRequired = 426;
inline constexpr int kBadGateway = 502;
inline constexpr int kUnavailable = 503;
inline constexpr int kGatewayTimeout = 504;

}  // namespace blastwall::egress
