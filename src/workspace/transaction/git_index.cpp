#include "workspace/transaction/git_index.hpp"

#include <cstdint>

namespace blastwall {
namespace {

// The layout is in gitformat-index(5).
constexpr std::size_t kHeaderSize = 12;
constexpr std::size_t kModeOffset = 24;
constexpr std::size_t kHashOffset = 40;
constexpr std::uint32_t kHasMoreFlags = 0x4000;
// The file doesn't say which its hashes have.
constexpr std::size_t kSha1Size = 20;
constexpr std::size_t kSha256Size = 32;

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

bool is_index(std::string_view index) { return index.size() >= kHeaderSize && index.starts_with("DIRC"); }

struct Entry {
  std::string_view mode;
  std::string_view rest;  ///< From its hash to the NUL after its name.
  std::uint32_t flags;
  std::optional<std::size_t> dropped;  ///< From the end of the name before. Without it, all of that name.
  std::string_view added;
};

/// Returns where the entries end; nothing if they don't fit this size of hash, or `visit` returns false.
template <class Visit>
std::optional<std::size_t> each_entry(std::string_view index, std::size_t hash_size, const Visit& visit) {
  const bool is_compressed = big_endian(index.substr(4, 4)) == 4;
  std::size_t at = kHeaderSize;
  for (std::uint32_t left = big_endian(index.substr(8, 4)); left > 0; --left) {
    const std::size_t start = at;
    at += kHashOffset + hash_size + 2;
    if (at > index.size()) return std::nullopt;
    const std::uint32_t flags = big_endian(index.substr(at - 2, 2));
    if ((flags & kHasMoreFlags) != 0) at += 2;
    const auto dropped = is_compressed ? std::optional{take_varint(index, at)} : std::nullopt;
    const std::size_t end = index.find('\0', at);
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view whole = index.substr(start, end + 1 - start);
    if (!visit(Entry{whole.substr(kModeOffset, 4), whole.substr(kHashOffset), flags, dropped,
                     index.substr(at, end - at)}))
      return std::nullopt;
    at = is_compressed ? end + 1 : start + (end - start + 8) / 8 * 8;
  }
  return at;
}

std::optional<std::string> staged_entries(std::string_view index, std::size_t hash_size) {
  std::string staged;
  const auto end = each_entry(index, hash_size, [&](const Entry& entry) {
    staged.append(entry.mode).append(entry.rest);
    return true;
  });
  if (!end) return std::nullopt;
  // Extensions named in capitals are caches. The others, as that of a split index, add to the entries.
  std::size_t at = *end;
  while (at + 8 + hash_size <= index.size()) {
    const std::size_t size = 8 + std::size_t{big_endian(index.substr(at + 4, 4))};
    if (index[at] < 'A' || index[at] > 'Z') staged.append(index.substr(at, size));
    at += size;
  }
  return at + hash_size == index.size() ? std::optional{std::move(staged)} : std::nullopt;
}

}  // namespace

std::optional<std::string> staged_in(std::string_view index) {
  if (!is_index(index)) return std::nullopt;
  auto staged = staged_entries(index, kSha1Size);
  return staged ? std::move(staged) : staged_entries(index, kSha256Size);
}

}  // namespace blastwall
