#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inspect/inspection.hpp"

/// For what no inspector follows, where a few words are all there is to go by: one-liners in other languages,
/// and the methods of a client library's objects.
namespace blastwall {

struct CodeText {
  /// `comment` starts a comment that runs to the end of its line; `//` also brings `/*` and backquotes.
  explicit CodeText(std::string_view code, std::string_view comment = {});

  std::string bare;                       ///< Without blanks, comments, or what is between quotes.
  std::vector<std::string_view> strings;  ///< What is between quotes, as written.
};

/// Whether the text holds one of the pieces, which have spaces between them.
[[nodiscard]] bool holds_any(std::string_view text, std::string_view pieces);

/// Whether Python or JavaScript has one of these calls, each spelt as `.name(` and any start of its
/// arguments.
[[nodiscard]] bool calls_method(const Source& source, std::string_view calls);

}  // namespace blastwall
