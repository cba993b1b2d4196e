#include "wall/plan/java_trust.hpp"

#include <charconv>
#include <cstdint>

#include "base/base64.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

std::string big_endian(std::uint64_t number, std::size_t width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

std::string with_length(std::string_view bytes, std::size_t width) {
  return concat(big_endian(bytes.size(), width), bytes);
}

/// Java checks this if it is given a password. That of its own trust store is "changeit".
std::string seal_of(std::string_view content) {
  std::string password;
  for (const char letter : std::string_view{"changeit"}) password += big_endian(letter, 2);
  const std::string digits = sha1_hex(concat(password, "Mighty Aphrodite", content));
  std::string seal;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    std::uint8_t byte = 0;
    std::from_chars(&digits[at], &digits[at + 2], byte, 16);
    seal += static_cast<char>(byte);
  }
  return seal;
}

}  // namespace

std::string java_trust_store(std::string_view certificates) {
  constexpr std::uint32_t kMagic = 0xfeedfeed;
  constexpr std::uint32_t kVersion = 2;
  constexpr std::uint32_t kTrustedCertificate = 2;
  std::string entries;
  std::size_t count = 0;
  for (const std::string& certificate : blocks_in_pem(certificates)) {
    entries += concat(big_endian(kTrustedCertificate, 4), with_length("root" + std::to_string(++count), 2),
                      big_endian(0, 8), with_length("X.509", 2), with_length(certificate, 4));
  }
  const std::string content =
      concat(big_endian(kMagic, 4), big_endian(kVersion, 4), big_endian(count, 4), entries);
  return content + seal_of(content);
}

}  // namespace blastwall
