#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "inspect/shell/words.hpp"

namespace blastwall::shell {

/// Knows where in the source the evaluator is. Text that the script builds and runs has no place of its own,
/// so its effects get that of the command which runs it.
class Places {
  struct Current {
    std::string_view text;
    Words words;
    std::span<const std::string_view> spellings;
  };

 public:
  /// Narrows the place while it lives, if `text` is a part of the source.
  class At {
   public:
    /// `spellings` has the text from which each of the `words` was expanded.
    At(Places& places, std::string_view text, Words words = {},
       std::span<const std::string_view> spellings = {});
    At(const At&) = delete;
    At& operator=(const At&) = delete;
    ~At() { places_.current_ = outer_; }

   private:
    Places& places_;
    Current outer_;
  };

  explicit Places(std::string_view source) : source_{source}, current_{source, {}, {}} {}

  std::string_view source() const { return source_; }
  /// The word of the current command that gave this text; if none did, the command.
  Place of(std::string_view text);

 private:
  Place to_place(std::string_view text) const;

  std::string_view source_;
  Current current_;
  std::size_t last_found_ = 0;
};

}  // namespace blastwall::shell
