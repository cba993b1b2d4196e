#include "inspect/sql/tokens.hpp"

#include "inspect/shell/escapes.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::sql {

bool Token::is_any(std::string_view list) const { return has_entry(list, text); }

std::size_t Tokens::find(std::string_view list) const {
  for (std::size_t i = 0; i < size(); i = after(i)) {
    if (tokens_[i].is_any(list) && !(*this)[i - 1].is(".")) return i;
  }
  return size();
}

std::vector<Tokens> Tokens::split(std::string_view list) const {
  std::vector<Tokens> runs;
  for (Tokens rest = *this; !rest.empty();) {
    const std::size_t end = rest.find(list);
    runs.push_back(rest.first(end));
    rest = rest.from(end + 1);
  }
  return runs;
}

Tokens Tokens::without(std::string_view list) const {
  std::size_t count = 0;
  while ((*this)[count].is_any(list)) ++count;
  return from(count);
}

Place Tokens::place() const {
  const std::uint32_t offset = (*this)[0].offset;
  return {0, offset, static_cast<std::uint32_t>(back().end() - offset)};
}

std::string value_of(const Token& token, std::string_view code) {
  std::string_view text = code.substr(token.offset, token.text.size());
  if (token.kind != Token::Kind::string && token.kind != Token::Kind::name) return std::string{text};
  if (const std::size_t tag = dollar_quote_length(text); tag > 0) {
    const bool is_closed = text.size() >= 2 * tag && text.ends_with(text.substr(0, tag));
    return std::string{text.substr(tag, is_closed ? text.size() - 2 * tag : kNowhere)};
  }
  text.remove_prefix(text.find_first_of("'\"`["));
  const char closer = text[0] == '[' ? ']' : text[0];
  std::string value;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == closer) ++i;
    if (i == text.size()) break;
    if (text[i] == '\\' && token.has_escapes && i + 1 < text.size()) value += text[i++];
    value += text[i];
  }
  return token.has_escapes ? shell::decode_escapes(value, shell::Escapes::ansi_c) : value;
}

}  // namespace blastwall::sql
