#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

// Tables are lists with one space between their entries. Searching them is much of the gate's work.
namespace blastwall {

/// A Bloom filter over the first three letters of some words.
class Initials {
 public:
  constexpr Initials() = default;
  constexpr explicit Initials(std::string_view word) {
    const auto letter = [word](std::size_t at) -> std::uint32_t {
      return at < word.size() ? static_cast<unsigned char>(word[at]) : 0;
    };
    const std::uint32_t hash = (letter(0) | letter(1) << 8U | letter(2) << 16U) * 0x9E3779B1U;
    high_ = std::uint64_t{1} << (hash >> 26U);
    low_ = std::uint64_t{1} << (hash >> 20U & 63U);
  }

  static constexpr Initials of_anything() {
    Initials all;
    all.high_ = all.low_ = UINT64_MAX;
    return all;
  }

  /// Of all the words that the patterns between the separators match.
  static constexpr Initials of_patterns(std::string_view patterns, char separator) {
    Initials all;
    for (std::size_t start = 0, end = 0; start < patterns.size(); start = ++end) {
      for (; end < patterns.size() && patterns[end] != separator; ++end) {
        if (patterns[end] == '*' && end < start + 3) return of_anything();
      }
      all.add(Initials{patterns.substr(start, end - start)});
    }
    return all;
  }

  constexpr void add(Initials other) {
    high_ |= other.high_;
    low_ |= other.low_;
  }
  /// If not, the two have no word in common.
  constexpr bool may_meet(Initials other) const {
    return (high_ & other.high_) != 0 && (low_ & other.low_) != 0;
  }

 private:
  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
};

/// A table. One that the compiler knows turns most words away without being read.
class WordList {
 public:
  constexpr WordList() = default;
  template <std::size_t kSize>
  consteval WordList(const char (&entries)[kSize])  // NOLINT(modernize-avoid-c-arrays): a string literal.
      : entries_{entries, kSize - 1}, initials_{Initials::of_patterns(entries_, ' ')} {}
  template <std::convertible_to<std::string_view> Text>
    requires(!std::is_array_v<Text>)
  constexpr WordList(const Text& entries)
      : entries_{entries},
        initials_{std::is_constant_evaluated() ? Initials::of_patterns(entries_, ' ')
                                               : Initials::of_anything()} {}

  constexpr std::string_view entries() const { return entries_; }
  constexpr bool may_hold(Initials words) const { return initials_.may_meet(words); }

 private:
  std::string_view entries_;
  Initials initials_;
};

// `has_entry` and `is_listed`, without the filter.
[[nodiscard]] bool search_entries(std::string_view table, std::string_view word);
[[nodiscard]] bool search_patterns(std::string_view table, std::string_view name);

/// Whether `word` is an entry, to the letter.
[[nodiscard]] inline bool has_entry(const WordList& table, std::string_view word) {
  return table.may_hold(Initials{word}) && search_entries(table.entries(), word);
}

/// Whether `name` is in a table whose entries may hold a `*`.
[[nodiscard]] inline bool is_listed(std::string_view name, const WordList& table) {
  return table.may_hold(Initials{name}) && search_patterns(table.entries(), name);
}

}  // namespace blastwall
