// Redirections and here-documents.

#include <array>
#include <utility>

#include "base/escaping.hpp"
#include "inspect/shell/escapes.hpp"
#include "inspect/shell/syntax/parser.hpp"

namespace blastwall::shell {
namespace {

// An operator comes before those that it starts with.
constexpr auto kOperators = std::to_array<std::string_view>(
    {"<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"});

/// The length of a leading `2` or `{name}`.
std::size_t descriptor_length(std::string_view text) {
  if (!text.starts_with('{')) return std::ranges::find_if_not(text, is_digit) - text.begin();
  const std::size_t name = name_length(text.substr(1));
  return name > 0 && text.substr(name + 1).starts_with('}') ? name + 2 : 0;
}

/// A delimiter loses its quotes, but nothing in it is expanded.
std::string without_quotes(std::string_view word) {
  std::string text;
  char quote = 0;
  for (std::size_t i = 0; i < word.size(); ++i) {
    const char c = word[i];
    const char next = i + 1 < word.size() ? word[i + 1] : ' ';
    if (quote == 0 && c == '$' && next == '\'') {
      const std::size_t end = std::min(word.find('\'', i + 2), word.size());
      text += decode_escapes(word.substr(i + 2, end - i - 2), Escapes::ansi_c);
      i = end;
    } else if (c == '\\' && (quote == 0 || (quote == '"' && has("$`\"\\", next)))) {
      text += next;
      ++i;
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0 || c != '$' || next != '"') {
      text += c;
    }
  }
  return text;
}

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

}  // namespace

bool Parser::parse_redirection(Command& command) {
  const std::size_t start = at_;
  Redirection redirection{.descriptor = rest().substr(0, descriptor_length(rest()))};
  at_ += redirection.descriptor.size();
  const bool redirects = (peek() == '<' || peek() == '>' || (at_ == start && at("&>"))) && ends_word(at_);
  if (!redirects) {
    at_ = start;
    return false;
  }
  redirection.operation =
      *std::ranges::find_if(kOperators, [this](std::string_view token) { return at(token); });
  expect(redirection.operation);
  skip_blanks();
  const std::size_t target_start = at_;
  redirection.target = parse_word();
  if (redirection.operation == "<<" || redirection.operation == "<<-") {
    redirection.document = announce_document(since(target_start), redirection.operation == "<<-");
  } else if (!redirection.operation.ends_with('&') && has("<>", peek()) &&
             descriptor_length(since(target_start)) == at_ - target_start) {
    reject("a redirection has no target");
  }
  redirection.source = since(start);
  budget_.room_in(command.redirections).push_back(std::move(redirection));
  return true;
}

const Parts* Parser::announce_document(std::string_view delimiter, bool strips_tabs) {
  std::string word = replace_all(delimiter, "\\\n", "");
  if (peek() == '\r') word += '\r';  // To bash it is part of the delimiter, and of the closing line.
  Parts& body = arena_.documents.emplace_front();
  pending_.push_back({without_quotes(word), word.find_first_of("'\"\\") == kNowhere, strips_tabs, &body});
  return &body;
}

void Parser::read_documents() {
  for (const PendingDocument& document : std::exchange(pending_, {})) {
    const std::string_view text = read_document_text(document);
    if (document.expands) {
      read_expanding_text(text, *document.body);
    } else {
      add_text(*document.body, text, true);
    }
  }
}

std::string_view Parser::read_document_text(const PendingDocument& document) {
  std::string text;
  while (!at_end()) {
    const std::size_t start = at_;
    std::string_view line = read_document_line(document.expands);
    if (document.strips_tabs && line != document.delimiter) {
      line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
    }
    // The last line of a script with CRLF line ends may have none.
    if (line == document.delimiter || (at_end() && concat(line, "\r") == document.delimiter)) break;
    // Bash also takes `EOF)` as the end of both the document and the substitution.
    if (in_substitution_ && line.starts_with(document.delimiter) &&
        has(line.substr(document.delimiter.size()), ')')) {
      at_ = std::min(source_.find_first_not_of('\t', start) + document.delimiter.size(), at_);
      break;
    }
    text.append(line).append("\n");
  }
  return keep(std::move(text));
}

std::string_view Parser::read_document_line(bool joins_lines) {
  const auto next_line = [this] {
    const std::string_view line = rest().substr(0, rest().find('\n'));
    at_ = std::min(at_ + line.size() + 1, source_.size());
    budget_.work(line.size());
    return line;
  };
  std::string_view line = next_line();
  if (!joins_lines || !is_continued(line)) return line;
  std::string whole;
  for (; is_continued(line); line = next_line()) whole += line.substr(0, line.size() - 1);
  return keep(std::move(whole.append(line)));
}

}  // namespace blastwall::shell
