#include "inspect/shell/programs/script_tokens.hpp"

#include "base/escaping.hpp"
#include "inspect/shell/escapes.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::shell {
namespace {

using Kind = ScriptToken::Kind;

class Scanner {
 public:
  Scanner(std::string_view language, std::string_view code) : language_{language}, rest_{code} {}

  std::vector<ScriptToken> scan(Budget& budget) && {
    while (!rest_.empty()) {
      budget.allocate(sizeof(ScriptToken));
      const char c = rest_[0];
      if (has(" \t\r", c)) {
        take(1);
      } else if (c == '#' || (language_ == "php" && rest_.starts_with("//"))) {
        take(rest_.find('\n'));
      } else if (c == '"' || (language_ != "awk" && has("'`", c))) {
        add_quoted(c == '`' ? Kind::command : Kind::string, c != '\'');
      } else if (c == '/' && language_ != "php" && expects_value()) {
        take_delimited();
      } else if (language_ == "ruby" && c == '%' && expects_value() && rest_.size() > 2 &&
                 has("xqQw", rest_[1])) {
        const char form = take(2)[1];
        add_quoted(form == 'x' ? Kind::command : Kind::string, has("xQ", form));
      } else if (name_length(rest_.substr(has("$@", c) ? 1 : 0)) > 0 || is_digit(c)) {
        read_word();
      } else {
        read_symbol();
      }
    }
    return std::move(tokens_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view text = rest_.substr(0, count);
    rest_.remove_prefix(text.size());
    return text;
  }

  bool expects_value() const {
    if (tokens_.empty()) return true;
    const ScriptToken& last = tokens_.back();
    return last.kind == Kind::symbol ? !has_entry(") ]", last.text)
                                     : has_entry("if unless and or not split while print puts", last.text);
  }

  /// What lies between the next character and its partner.
  std::string_view take_delimited() {
    if (rest_.empty()) return {};
    const char opener = take(1)[0];
    const std::size_t bracket = std::string_view{"([{<"}.find(opener);
    const char closer = bracket == kNowhere ? opener : std::string_view{")]}>"}[bracket];
    std::size_t end = 0;
    for (std::size_t depth = 1; end < rest_.size(); ++end) {
      if (rest_[end] == closer && --depth == 0) break;
      if (rest_[end] == opener) ++depth;
      if (rest_[end] == '\\') ++end;
    }
    closer_ = rest_.substr(std::min(end, rest_.size()));
    return take(end + 1).substr(0, end);
  }

  /// The length of the interpolation that text starts with, or 0.
  std::size_t interpolation_length(std::string_view text) const {
    if (language_ == "awk") return 0;
    if (text.starts_with(language_ == "ruby" ? "#{" : "${"))
      return std::min(text.find('}'), text.size() - 1) + 1;
    if (language_ == "ruby" || text[0] != '$' || name_length(text.substr(1)) == 0) return 0;
    const std::size_t end = 1 + name_length(text.substr(1));
    return text.substr(end).starts_with('{') ? std::min(text.find('}'), text.size() - 1) + 1 : end;
  }

  void add_quoted(Kind kind, bool interpolates) {
    std::string_view text = take_delimited();
    std::string value;
    while (!text.empty()) {
      std::size_t length = interpolates ? interpolation_length(text) : 0;
      if (length > 0) {
        const bool is_home = has_entry("$ENV{HOME} $ENV{'HOME'} #{ENV['HOME']} #{ENV[\"HOME\"]} #{Dir.home}",
                                       text.substr(0, length));
        value += is_home ? '~' : kUnknownPart;
      } else {
        length = text[0] == '\\' ? 2 : 1;
        value += text.substr(0, length);
      }
      text.remove_prefix(std::min(length, text.size()));
    }
    tokens_.push_back(
        {kind, interpolates ? decode_escapes(value, Escapes::format) : replace_all(value, "\\'", "'")});
  }

  /// `$1` and `$_` count as words.
  void read_symbol() {
    const bool is_variable = rest_[0] == '$';
    const bool is_long = is_variable || has_entry(">> |& || -> => >= <=", rest_.substr(0, 2));
    tokens_.push_back({is_variable ? Kind::word : Kind::symbol, std::string{take(is_long ? 2 : 1)}});
  }

  void read_word() {
    std::size_t end = 1;
    const auto in_word = [&](char c) {
      return is_letter(c) || is_digit(c) || has(language_ == "ruby" ? "_.:" : "_:", c);
    };
    while (end < rest_.size() && in_word(rest_[end])) ++end;
    const std::string_view word = take(end);
    const bool is_quote = language_ == "perl" && !rest_.empty() && has("/|!({[<#'\"@~%", rest_[0]);
    if (is_quote && has_entry("q qq qx", word)) {
      add_quoted(word == "qx" ? Kind::command : Kind::string, word != "q");
      return;
    }
    if (is_quote && has_entry("m qr qw s tr y", word)) {
      const bool has_brackets = has("({[<", rest_[0]);
      take_delimited();
      if (has_entry("s tr y", word)) {
        if (!has_brackets) rest_ = closer_;  // It opens the replacement too.
        take_delimited();
      }
    }
    tokens_.push_back({Kind::word, std::string{word}});
  }

  std::string_view language_;
  std::string_view rest_;
  std::string_view closer_;  ///< The code from the last closing delimiter on.
  std::vector<ScriptToken> tokens_;
};

}  // namespace

std::vector<ScriptToken> script_tokens(std::string_view language, std::string_view code, Budget& budget) {
  return Scanner{language, code}.scan(budget);
}

}  // namespace blastwall::shell
