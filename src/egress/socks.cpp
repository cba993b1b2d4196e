#include "egress/socks.hpp"

#include <algorithm>

namespace blastwall::egress::socks {
namespace {

constexpr char kConnect = 1;
constexpr char kIpv4 = 1;
constexpr char kName = 3;
constexpr char kIpv6 = 4;
constexpr std::size_t kAddressStart = 4;
constexpr std::size_t kPortSize = 2;

std::size_t byte_at(std::string_view input, std::size_t index) {
  return static_cast<unsigned char>(input[index]);
}

tl::unexpected<Failure> refused(Code code, const char* cause) { return fail(cause, SocksCode{code}); }

}  // namespace

std::size_t greeting_size(std::string_view input) {
  const std::size_t size = 2 + (input.size() < 2 ? 0 : byte_at(input, 1));
  return input.size() < size ? 0 : size;
}

std::size_t message_size(std::string_view input) {
  if (input.size() < kAddressStart) return 0;
  std::size_t size = kAddressStart;
  if (input[3] == kIpv4) size += 4 + kPortSize;
  if (input[3] == kIpv6) size += 16 + kPortSize;
  if (input[3] == kName)
    size += 1 + (input.size() > kAddressStart ? byte_at(input, kAddressStart) : 0) + kPortSize;
  return input.size() < size ? 0 : size;
}

Result<Endpoint> read_request(std::string_view message) {
  if (message.empty() || message_size(message) != message.size() || message[0] != kVersion || message[2] != 0)
    return refused(kFailed, "it is no SOCKS5 request");
  if (message.size() == kAddressStart) return refused(kBadAddressType, "its kind of address is unknown");
  if (message[1] != kConnect) return refused(kBadCommand, "only CONNECT is offered");
  const std::size_t end = message.size() - kPortSize;
  const std::string_view spelt = message.substr(kAddressStart, end - kAddressStart);
  const auto port = static_cast<std::uint16_t>(byte_at(message, end) << 8U | byte_at(message, end + 1));
  if (port == 0) return refused(kNotAllowed, "the port is 0");
  if (message[3] == kName) {
    Result<Host> host = parse_host(spelt.substr(1));
    if (!host) return refused(kNotAllowed, host.error().message.c_str());
    return Endpoint{std::move(*host), port};
  }
  Address address = kLoopback4;
  std::ranges::copy_backward(spelt, address.bytes.end());
  return Endpoint{Host::of(address), port};
}

std::string request_for(const Endpoint& endpoint) {
  std::string message{kVersion, kConnect, 0};
  if (const std::optional<Address>& address = endpoint.host.address) {
    message += address->is_version4() ? kIpv4 : kIpv6;
    message.append(address->bytes.end() - (address->is_version4() ? 4 : 16), address->bytes.end());
  } else {
    message += {kName, static_cast<char>(endpoint.host.name.size())};
    message += endpoint.host.name;
  }
  return message += {static_cast<char>(endpoint.port >> 8U), static_cast<char>(endpoint.port)};
}

std::string reply_with(Code code) { return {kVersion, code, 0, kIpv4, 0, 0, 0, 0, 0, 0}; }

}  // namespace blastwall::egress::socks
