#include "inspect/python/lines.hpp"

#include "inspect/code/library.hpp"
#include "inspect/code/tree.hpp"
#include "inspect/names.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::code::python {
namespace {

constexpr std::size_t kMostCommentLines = 16;

/// Follows strings, comments and brackets just enough to tell where a statement starts.
class Scanner {
 public:
  Scanner(std::string_view code, bool joins_lines)
      : code_{code}, joins_lines_{joins_lines}, prepared_{readable_copy(code)}, text_{prepared_.readable} {}

  Prepared scan() && {
    at_ = code_.size() - without_bom(code_).size();
    start_line();
    while (at_ < text_.size()) step();
    return std::move(prepared_);
  }

 private:
  void step() {
    const char c = text_[at_];
    if (c == '#') return skip_comment();
    if (c != '\n' && c != '\r' && c != ' ' && c != '\t') comment_lines_ = 0;
    if (c == '"' || c == '\'') return skip_string();
    ++at_;
    if (c == '\\') at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
    if (c == '(' || c == '[' || c == '{') ++brackets_;
    if ((c == ')' || c == ']' || c == '}') && brackets_ > 0) --brackets_;
    if (c == '\n' && brackets_ > 0 && joins_lines_) blank(at_ - 1, at_);
    if (brackets_ == 0 && (c == '\n' || c == '=')) start_line();
  }

  std::size_t line_end() const { return std::min(text_.find('\n', at_), text_.size()); }

  void blank(std::size_t from, std::size_t to) {
    prepared_.readable.replace(from, to - from, to - from, ' ');
  }

  void skip_comment() {
    const std::size_t end = line_end();
    if (++comment_lines_ > kMostCommentLines || (joins_lines_ && brackets_ > 0)) blank(at_, end);
    at_ = end;
  }

  void skip_string() {
    const std::string_view three = text_.substr(at_, 3);
    const std::string_view quote = three == R"(""")" || three == "'''" ? three : three.substr(0, 1);
    for (at_ += quote.size(); at_ < text_.size(); ++at_) {
      if (text_[at_] == quote.front() && text_.substr(at_).starts_with(quote)) break;
      if (text_[at_] == '\n' && quote.size() == 1) return;
      if (text_[at_] == '\\') at_ += text_.substr(at_).starts_with("\\\r\n") ? 2 : 1;
    }
    at_ += quote.size();
  }

  /// Where a statement or an assigned value starts, `!` and `%` can only be a notebook's.
  void start_line() {
    at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
    const std::string_view rest = text_.substr(at_);
    if (rest.size() < 2 || (rest[0] != '!' && rest[0] != '%') || rest[1] == '=') return;
    const std::size_t marks = rest[1] == rest[0] ? 2 : 1;
    const std::string_view magic =
        rest[0] == '!' ? "sx" : rest.substr(marks, shell::name_length(rest.substr(marks)));
    if (magic.empty()) return;
    const std::size_t after = at_ + marks + (rest[0] == '!' ? 0 : magic.size());
    if (rest.starts_with("%%") && !has_entry("time timeit capture prun", magic)) return take_cell(magic);
    if (marks == 1 && has_entry("time timeit prun", magic) &&
        !trim(text_.substr(after, 2)).starts_with('-')) {
      return replace_up_to(after, "0;");
    }
    std::size_t end = line_end();
    while (end < text_.size() && text_[end - 1] == '\\')
      end = std::min(text_.find('\n', end + 1), text_.size());
    if (has_entry("sx system sql", magic)) add_command(magic, after, end);
    if (has_entry("cat cp mv rm rmdir mkdir pip conda", magic)) add_command(magic, at_ + marks, end);
    replace_up_to(end, "0");
  }

  /// The rest of the code is in another language.
  void take_cell(std::string_view magic) {
    const std::string_view header = trim(text_.substr(at_, line_end() - at_));
    if (has_entry("bash sh sx system sql", magic) || is_listed(header, "%%script*sh")) {
      add_command(magic, line_end(), text_.size());
    } else if (magic == "writefile" && header.find(' ') != kNowhere) {
      const std::string_view path = header.substr(header.rfind(' ') + 1);
      prepared_.commands.push_back(
          {.argv = {{"tee", {}}, {std::string{path}, {}}}, .place = place_to(line_end())});
    }
    replace_up_to(text_.size(), "0");
  }

  Place place_to(std::size_t end) const {
    return {0, static_cast<std::uint32_t>(at_), static_cast<std::uint32_t>(end - at_)};
  }

  void add_command(std::string_view magic, std::size_t from, std::size_t to) {
    prepared_.commands.push_back({.language = magic == "sql" ? Language::sql : Language::shell,
                                  .code = std::string{trim(code_.substr(from, to - from))},
                                  .place = place_to(to)});
  }

  void replace_up_to(std::size_t end, std::string_view statement) {
    blank(at_, end);
    prepared_.readable.replace(at_, statement.size(), statement);
    at_ = end;
  }

  std::string_view code_;
  bool joins_lines_;
  Prepared prepared_;
  std::string_view text_;  ///< Of prepared_.readable, whose size never changes.
  std::size_t at_ = 0;
  std::size_t brackets_ = 0;
  std::size_t comment_lines_ = 0;  ///< Since the last code.
};

}  // namespace

Prepared prepare(std::string_view code, bool joins_lines) { return Scanner{code, joins_lines}.scan(); }

bool declares_opaque_encoding(std::string_view code) {
  const std::string start = lowercase(code.substr(0, code.find('\n', code.find('\n') + 1)));
  for (const std::string_view line : split(start, '\n')) {
    const std::size_t word = std::min(line.find("coding:"), line.find("coding="));
    if (!trim(line).starts_with('#') || word == kNowhere) continue;
    std::string_view name = trim(line.substr(word + 7));
    name = name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_."));
    if (is_listed(name, "*utf*7 u7 *escape* hz* *2022* idna punycode")) return true;
  }
  return false;
}

}  // namespace blastwall::code::python
