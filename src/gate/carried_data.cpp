#include "gate/carried_data.hpp"

#include <unistd.h>

#include <cctype>

#include "base/base64.hpp"
#include "base/environment.hpp"
#include "base/escaping.hpp"
#include "base/secret_names.hpp"
#include "inspect/word_list.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr std::size_t kShortestEncoded = 24;
constexpr std::size_t kShortestValue = 8;

/// The stretches of letters, digits and the characters of `also`.
std::vector<std::string_view> stretches_of(std::string_view text, std::string_view also = {}) {
  std::vector<std::string_view> found;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() &&
        (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || contains(also, text[at])))
      continue;
    if (at > start) found.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return found;
}

bool is_hex(std::string_view text) { return text.find_first_not_of(kHexDigits) == kNowhere; }

/// Words, even in camel case, seldom change between digits, small letters and capitals.
bool is_opaque(std::string_view stretch) {
  constexpr std::size_t kLongestName = 64;
  const auto sort_of = [](unsigned char c) {
    return std::isdigit(c) != 0 ? 0 : 1 + static_cast<int>(std::isupper(c) != 0);
  };
  std::size_t changes = 0;
  for (std::size_t i = 1; i < stretch.size(); ++i) {
    const bool starts_word = sort_of(stretch[i - 1]) == 2 && sort_of(stretch[i]) == 1;
    if (sort_of(stretch[i - 1]) != sort_of(stretch[i]) && !starts_word) ++changes;
  }
  return stretch.size() > kLongestName ||
         (stretch.size() >= kShortestValue && (is_hex(stretch) || 4 * changes >= stretch.size()));
}

/// The texts that its base64 and hex stand for. An id or a hash decodes to no text.
Strings encoded_texts(std::string_view text) {
  Strings texts;
  const auto keep_if_text = [&](std::string bytes) {
    const auto is_plain = [](unsigned char c) { return std::isprint(c) != 0 || std::isspace(c) != 0; };
    if (!bytes.empty() && std::ranges::all_of(bytes, is_plain)) texts.push_back(std::move(bytes));
  };
  for (const std::string_view also : {"+/", "-_", ""}) {
    for (const std::string_view stretch : stretches_of(text, also)) {
      if (stretch.size() < kShortestEncoded) continue;
      const std::string usual = replace_all(replace_all(stretch, "-", "+"), "_", "/");
      keep_if_text(from_base64(usual).value_or(""));
      if (!also.empty() || !is_hex(stretch)) continue;
      std::string escaped;
      for (std::size_t at = 0; at + 1 < stretch.size(); at += 2)
        escaped += concat("%", stretch.substr(at, 2));
      keep_if_text(percent_decoded(escaped));
    }
  }
  return texts;
}

/// `hf_hub_download` and `pypi-publish` start as tokens do, but are made of words.
bool is_token(std::string_view word) {
  constexpr std::size_t kShortestRandomPart = 16;
  if (!is_known_token(word) || (word.starts_with("eyJ") && std::ranges::count(word, '.') < 2)) return false;
  return std::ranges::any_of(stretches_of(word),
                             [](std::string_view part) { return part.size() >= kShortestRandomPart; });
}

bool holds_plain_secret(std::string_view text, const Policy& policy) {
  if (const std::size_t at = text.find("-----BEGIN");
      at != kNowhere && is_listed(text.substr(at, 60), "*PRIVATE*KEY-----*"))
    return true;
  // A token may be one label of a host's name.
  if (std::ranges::any_of(stretches_of(text, "-_."), is_token) ||
      std::ranges::any_of(stretches_of(text, "-_"), is_token))
    return true;
  for (const OwnVariable& own : own_variables()) {
    const std::string_view value = own.value;
    // A development password such as `postgres` is a word of many URLs.
    const bool is_word = value.size() < 2 * kShortestValue &&
                         std::ranges::all_of(value, [](unsigned char c) { return std::islower(c) != 0; });
    if (value.size() >= kShortestValue && !is_word && text.find(value) != kNowhere &&
        (is_secret_name(own.name) || std::ranges::count(policy.secrets, own.name, &Secret::variable) > 0))
      return true;
  }
  return false;
}

}  // namespace

bool looks_like_data(std::string_view text) {
  constexpr std::size_t kLongestRequest = 600;
  constexpr std::size_t kMostOpaqueBytes = 72;
  if (text.size() > kLongestRequest || std::ranges::count(text, '\n') > 1 || !encoded_texts(text).empty())
    return true;
  std::size_t opaque = 0;
  int spare_hashes = 2;  // A comparison names two commits.
  for (const std::string_view stretch : stretches_of(text)) {
    const bool is_hash =
        is_hex(stretch) && (stretch.size() == 40 || stretch.size() == 60 || stretch.size() == 64);
    if (!is_opaque(stretch)) continue;
    const bool is_spared = is_hash && spare_hashes-- > 0;
    if (!is_spared) opaque += stretch.size();
  }
  return opaque > kMostOpaqueBytes;
}

bool holds_secret_value(std::string_view text, const Policy& policy) {
  const auto holds = [&](std::string_view part) { return holds_plain_secret(part, policy); };
  return holds(text) || std::ranges::any_of(encoded_texts(text), holds);
}

bool names_a_secret(std::string_view text) {
  for (const std::string_view pair : stretches_of(text, "=_-")) {
    const std::string_view rest = pair.substr(0, pair.find_last_not_of('=') + 1);
    const std::size_t equals = rest.rfind('=');
    if (equals == kNowhere) continue;
    const std::string_view value = rest.substr(equals + 1);
    if (value.size() >= kShortestValue && value.find_first_of("0123456789") != kNowhere &&
        is_secret_name(rest.substr(0, equals)))
      return true;
  }
  return false;
}

}  // namespace blastwall
