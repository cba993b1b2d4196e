#include "base/plain_json.hpp"

#include <array>
#include <charconv>

namespace blastwall {
namespace {

constexpr std::size_t kUnknownSize = static_cast<std::size_t>(-1);

constexpr auto kStandsForItself = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = ' '; c < 0x80; ++c) table.at(c) = c != '"' && c != '\\';
  return table;
}();

/// The builder bounds the depth.
class PlainReader {
 public:
  PlainReader(std::string_view text, nlohmann::json_sax<Json>& builder) : rest_{text}, builder_{builder} {}

  bool whole() {
    if (!value()) return false;
    skip_blanks();
    return rest_.empty();
  }

 private:
  void skip_blanks() {
    while (rest_.starts_with(' ') || rest_.starts_with('\n')) rest_.remove_prefix(1);
  }

  bool takes(std::string_view token) {
    skip_blanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool value() {
    if (takes("\"")) return string() && builder_.string(text_);
    if (takes("{")) return builder_.start_object(kUnknownSize) && members() && builder_.end_object();
    if (takes("[")) return builder_.start_array(kUnknownSize) && elements() && builder_.end_array();
    if (takes("true")) return builder_.boolean(true);
    if (takes("false")) return builder_.boolean(false);
    if (takes("null")) return builder_.null();
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc{} || (rest_.starts_with('0') && end != rest_.begin() + 1)) return false;
    rest_ = {end, rest_.end()};
    return builder_.number_unsigned(number);
  }

  bool members() {
    if (takes("}")) return true;
    do {
      if (!takes("\"") || !string() || !builder_.key(text_) || !takes(":") || !value()) return false;
    } while (takes(","));
    return takes("}");
  }

  bool elements() {
    if (takes("]")) return true;
    do {
      if (!value()) return false;
    } while (takes(","));
    return takes("]");
  }

  /// From after its opening quote.
  bool string() {
    constexpr std::string_view kEscapes = "n\"\\t/rbf";
    constexpr std::string_view kMeanings = "\n\"\\\t/\r\b\f";
    text_.clear();
    while (true) {
      const auto* end = std::ranges::find_if(rest_, [](unsigned char c) { return !kStandsForItself[c]; });
      text_.append(rest_.substr(0, end - rest_.begin()));
      rest_ = {end, rest_.end()};
      if (rest_.starts_with('"')) return takes("\"");
      const std::size_t escape =
          rest_.size() > 1 && rest_[0] == '\\' ? kEscapes.find(rest_[1]) : kEscapes.size();
      if (escape >= kEscapes.size()) return false;
      text_ += kMeanings[escape];
      rest_.remove_prefix(2);
    }
  }

  std::string_view rest_;
  nlohmann::json_sax<Json>& builder_;
  std::string text_;
};

}  // namespace

bool read_plain_json(std::string_view text, nlohmann::json_sax<Json>& builder) {
  return PlainReader{text, builder}.whole();
}

}  // namespace blastwall
