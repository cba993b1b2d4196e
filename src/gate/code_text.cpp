#include "gate/code_text.hpp"

#include "inspect/names.hpp"

namespace blastwall {

std::string bare_code(std::string_view code) {
  std::string bare;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const char c = code[i];
    if (c != ' ' && c != '\t' && c != '\n') bare += c;
    if (c != '"' && c != '\'') continue;
    for (++i; i < code.size() && code[i] != c; ++i) {
      if (code[i] == '\\') ++i;
    }
    bare += c;
  }
  return bare;
}

bool holds_any(std::string_view text, std::string_view pieces) {
  return any_entry(pieces,
                   [text](std::string_view piece) { return text.find(piece) != std::string_view::npos; });
}

}  // namespace blastwall
