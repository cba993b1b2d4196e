#include "base/host.hpp"

#include <idn2.h>

#include <charconv>

#include "base/shared_library.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestSpelling = 1024;

struct Idn {
  SharedLibrary library{"libidn2.so.0", "libidn2-0"};
  BW_IMPORT(idn2_to_ascii_8z);
  BW_IMPORT(idn2_free);
};

template <class Number>
std::optional<Number> number_in(std::string_view text, int base) {
  Number number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, number, base);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional{number} : std::nullopt;
}

Result<std::string> in_ascii(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; }))
    return lowercase(text);
  BW_TRY(const Idn* idn, imported<Idn>());
  char* converted = nullptr;
  if (idn->idn2_to_ascii_8z(std::string{text}.c_str(), &converted, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) !=
      IDN2_OK)
    return fail("the host is no valid international name");
  std::string name = lowercase(converted);
  idn->idn2_free(converted);
  return name;
}

bool is_number(std::string_view label) {
  return label.starts_with("0x") ? label.find_first_not_of("0123456789abcdef", 2) == kNowhere
                                 : label.find_first_not_of("0123456789") == kNowhere;
}

/// As browsers read it: up to four parts, of which the last fills what is left.
Result<Host> numeric_host(const std::vector<std::string_view>& parts) {
  const auto invalid = fail("the host ends in a number, but is no IPv4 address");
  if (parts.size() > 4) return invalid;
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::string_view part = parts[index];
    const bool is_hex = part.starts_with("0x");
    const auto value = number_in<std::uint64_t>(part.substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
    const std::size_t bits = index + 1 == parts.size() ? 32 - 8 * index : 8;
    if (value && !is_hex && part.starts_with('0') && *value >= 8)
      return fail("a part of the address starts with 0, which only some programs read as octal");
    if (!value || *value >> bits != 0) return invalid;
    number = number << bits | *value;
  }
  return Host::of(Address::version4(static_cast<std::uint32_t>(number)));
}

Result<Host> version6_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const auto address = text.find(':') == kNowhere ? std::nullopt : Address::read(text);
  if (!address) return fail("the host is no IPv6 address, or has a zone");
  return Host::of(*address);
}

}  // namespace

bool Host::is_loopback() const {
  if (address) return address->is_loopback();
  return is_one_of(name, {"localhost", "localhost.localdomain", "ip6-localhost"}) ||
         name.ends_with(".localhost");
}

std::string Host::text() const { return address && !address->is_version4() ? concat("[", name, "]") : name; }

std::string Endpoint::text() const {
  return port == 0 ? host.text() : concat(host.text(), ":", std::to_string(port));
}

Result<Host> parse_host(std::string_view text) {
  if (text.size() > kLongestSpelling) return fail("the host is too long");
  if (text.find('\0') != kNowhere) return fail("the host has a NUL character");
  if (text.find_first_of("[:") != kNowhere) return version6_host(text);
  BW_TRY(std::string name, in_ascii(text));
  if (name.ends_with('.')) name.pop_back();
  if (name.empty()) return fail("the host is missing");
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != kNowhere)
    return fail("the host has a character that no name has");
  if (name.starts_with('.') || name.ends_with('.') || name.find("..") != kNowhere)
    return fail("the host has an empty label");
  const std::vector<std::string_view> labels = split(name, '.');
  if (name.size() > kLongestName ||
      std::ranges::any_of(labels, [](std::string_view label) { return label.size() > kLongestLabel; }))
    return fail("the host is too long");
  if (is_number(labels.back())) return numeric_host(labels);
  return Host{std::move(name), std::nullopt};
}

Result<Endpoint> parse_authority(std::string_view text) {
  if (text.find('@') != kNowhere) return fail("user info stands before the host");
  const std::size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  Endpoint endpoint;
  BW_TRY(endpoint.host, parse_host(text.substr(0, colon)));
  if (colon == kNowhere) return endpoint;
  endpoint.port = port_in(text.substr(colon + 1));
  if (endpoint.port == 0) return fail("the port is no number from 1 to 65535");
  return endpoint;
}

std::uint16_t port_in(std::string_view text) { return number_in<std::uint16_t>(text, 10).value_or(0); }

}  // namespace blastwall
