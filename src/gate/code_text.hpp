#pragma once

#include <string>
#include <string_view>

/// For one-liners in languages that no inspector reads, where a few words are all there is to go by.
namespace blastwall {

/// The code without its blanks, and without what is between its quotes.
[[nodiscard]] std::string bare_code(std::string_view code);

/// Whether the text holds one of the pieces, which have spaces between them.
[[nodiscard]] bool holds_any(std::string_view text, std::string_view pieces);

}  // namespace blastwall
