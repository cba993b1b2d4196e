#include "workspace/git_index.hpp"

#include <sys/stat.h>

#include <climits>
#include <cstdint>

namespace blastwall {
namespace {

// The layout is in gitformat-index(5).
constexpr std::size_t kHeaderSize = 12;
constexpr std::size_t kModeOffset = 24;
constexpr std::size_t kHashOffset = 40;
constexpr std::uint32_t kHasMoreFlags = 0x4000;
constexpr std::uint32_t kGitlink = 0160000;
constexpr std::size_t kMostLinks = 10'000;

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8U | byte;
  return number;
}

/// Version 4 gives each name as how much to drop from the one before, and what to add.
std::size_t take_varint(std::string_view index, std::size_t& at) {
  std::size_t number = 0;
  while (at < index.size()) {
    const auto byte = static_cast<unsigned char>(index[at++]);
    number += byte & 0x7FU;
    if (byte < 0x80) break;
    number = (number + 1) << 7U;
  }
  return number;
}

/// False if the entries don't fit this size of hash.
bool read_entries(std::string_view index, std::size_t hash_size, Strings& links) {
  const bool is_compressed = big_endian(index.substr(4, 4)) == 4;
  std::string name;
  std::size_t at = kHeaderSize;
  for (std::uint32_t left = big_endian(index.substr(8, 4)); left > 0 && links.size() < kMostLinks; --left) {
    const std::size_t entry = at;
    at += kHashOffset + hash_size + 2;
    if (at > index.size()) return false;
    const std::uint32_t flags = big_endian(index.substr(at - 2, 2));
    if ((flags & kHasMoreFlags) != 0) at += 2;
    const std::size_t dropped = is_compressed ? take_varint(index, at) : name.size();
    const std::size_t end = index.find('\0', at);
    if (end == std::string_view::npos || dropped > name.size()) return false;
    name.replace(name.size() - dropped, dropped, index.substr(at, end - at));
    if (std::min<std::size_t>(name.size(), 0xFFF) != (flags & 0xFFFU)) return false;
    const bool is_link = (big_endian(index.substr(entry + kModeOffset, 4)) & S_IFMT) == kGitlink;
    if (is_link && name.size() < PATH_MAX) links.push_back(name);
    at = is_compressed ? end + 1 : entry + (end - entry + 8) / 8 * 8;
  }
  return true;
}

}  // namespace

Strings gitlinks_in(std::string_view index) {
  Strings links;
  if (index.size() < kHeaderSize || !index.starts_with("DIRC")) return links;
  // The file doesn't say whether its hashes are SHA-1 or SHA-256.
  if (!read_entries(index, 20, links)) read_entries(index, 32, links);
  return links;
}

}  // namespace blastwall
