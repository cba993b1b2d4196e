#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/host.hpp"

// SOCKS5 (RFC 1928), with no input or output.
namespace blastwall::egress::socks {

inline constexpr char kVersion = 5;
inline constexpr char kNoAuthentication = 0;
inline constexpr char kPassword = 2;
inline constexpr char kNoMethod = '\xff';

enum Code : char {
  kDone = 0,
  kFailed = 1,
  kNotAllowed = 2,
  kUnreachable = 4,
  kBadCommand = 7,
  kBadAddressType = 8
};

/// The size of a client's greeting, or 0 if more must come.
[[nodiscard]] std::size_t greeting_size(std::string_view input);
/// The size of a request or a reply, or 0 if more must come. One of an unknown form ends where that shows.
[[nodiscard]] std::size_t message_size(std::string_view input);
/// Where a whole request asks to connect. A failure's kind is a SocksCode.
[[nodiscard]] Result<Endpoint> read_request(std::string_view message);

[[nodiscard]] std::string request_for(const Endpoint& endpoint);
[[nodiscard]] std::string reply_with(Code code);

}  // namespace blastwall::egress::socks
