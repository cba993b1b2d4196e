#include "policy/env_file.hpp"

#include <cctype>

#include "base/secret_names.hpp"
#include "base/text.hpp"
#include "policy/gateway.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kBlanks = " \t";

bool is_digit(unsigned char c) { return std::isdigit(c) != 0; }
bool is_letter(unsigned char c) { return std::isalpha(c) != 0; }
bool is_token_part(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; }

/// Long, with letters and digits in turns, as no word, version or host name has them.
bool looks_random(std::string_view word) {
  constexpr std::size_t kShortest = 20;
  constexpr int kFewestTurns = 6;
  int turns = 0;
  for (std::size_t at = 1; at < word.size(); ++at) {
    turns +=
        (is_digit(word[at]) && is_letter(word[at - 1])) || (is_letter(word[at]) && is_digit(word[at - 1]))
            ? 1
            : 0;
  }
  return word.size() >= kShortest && turns >= kFewestTurns && word.find_first_of(" \t") == kNowhere;
}

std::string_view known_token_in(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::string_view word =
        rest.substr(0, std::ranges::find_if_not(rest, is_token_part) - rest.begin());
    if (is_known_token(word) || is_placeholder(word)) return word;
    at += word.size() + 1;
  }
  return {};
}

/// What a sandbox could not use anyway, or a program needs as it is.
bool is_no_secret(std::string_view value) {
  constexpr std::size_t kLongestCount = 5;
  const auto is_name = [](std::string_view name) {
    return std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  };
  const bool is_reference =
      value.starts_with("$(") ||
      (value.starts_with("${") && value.ends_with('}') && is_name(value.substr(2, value.size() - 3))) ||
      (value.starts_with('$') && value == uppercase(value) && is_name(value.substr(1)));
  return value.empty() || is_reference ||
         (value.size() <= kLongestCount && std::ranges::all_of(value, is_digit)) ||
         is_one_of(lowercase(value), {"true", "false", "yes", "no", "on", "off", "none", "null"});
}

/// As a connection string or a JSON object does.
bool names_secret_inside(std::string_view value) {
  for (std::size_t mark = value.find_first_of("=:"); mark != kNowhere;
       mark = value.find_first_of("=:", mark + 1)) {
    constexpr std::size_t kLongestName = 64;
    std::string_view name = value.substr(0, mark).substr(mark - std::min(mark, kLongestName));
    name = name.substr(0, name.find_last_not_of("\"' \\") + 1);
    name.remove_prefix(name.find_last_of(";,{\"' ?&/:\n") + 1);
    if (is_secret_name(name) || is_one_of(lowercase(name), {"pwd", "accountkey"})) return true;
  }
  return false;
}

/// The password in a URL, or its first part that looks like a token. All of it, if it has several.
std::string_view secret_in_url(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  std::vector<std::string_view> found;
  std::size_t at = rest.substr(0, rest.find('?')).rfind('@');
  if (at != kNowhere) {
    const std::string_view login = rest.substr(0, at);
    const std::size_t colon = login.find(':');
    const std::string_view password = colon == kNowhere ? login : login.substr(colon + 1);
    // One that repeats the user's name tells nothing, and is usual for a local database.
    if (!is_no_secret(password) && (colon == kNowhere || password != login.substr(0, colon)) &&
        (colon != kNowhere || looks_random(login) || is_known_token(login) ||
         login.starts_with(kPlaceholderPrefix)))
      found.push_back(password);
  }
  std::string_view name;
  for (at = rest.find_first_of("/?", at == kNowhere ? 0 : at); at < rest.size();) {
    const std::size_t end = std::min(rest.find_first_of("/?&=;", at + 1), rest.size());
    const std::string_view part = rest.substr(at + 1, end - at - 1);
    const bool is_named = rest[at] == '=' && (is_secret_name(name) || name == "key" || name == "sig");
    if (!part.empty() &&
        (is_named || looks_random(part) || is_known_token(part) || part.starts_with(kPlaceholderPrefix)))
      found.push_back(part);
    name = part;
    at = end;
  }
  if (found.empty()) return {};
  return found.size() > 1 ? url : found.front();
}

std::string_view secret_in(std::string_view name, std::string_view value) {
  if (is_no_secret(value)) return {};
  const std::string upper = "_" + uppercase(name) + "_";
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return upper.find(word) != kNowhere; });
  };
  if (is_secret_name(name) || upper.ends_with("_PW_") || (upper.ends_with("_AUTH_") && value.size() > 8) ||
      value.find("PRIVATE KEY") != kNowhere || value.starts_with(kPlaceholderPrefix))
    return value;
  if (value.find("://") != kNowhere) {
    const std::string_view part = secret_in_url(value);
    return !part.empty() || !names_secret_inside(value.substr(value.find("://") + 3)) ? part : value;
  }
  const std::size_t at = value.find('@');
  const bool has_login =
      at != kNowhere && value.find(':') < at && has({"_DSN_", "_URL_", "_URI_", "_DATABASE_", "_DB_"});
  if (has_login || !known_token_in(value).empty() || names_secret_inside(value)) return value;
  const auto ends_with = [&](std::string_view word) { return upper.ends_with(word); };
  if (has({"_PUBLIC_KEY_", "_PUBLISHABLE_", "_SHA", "_CHECKSUM_", "_COMMIT_"}) ||
      std::ranges::any_of(std::array{"_ID_", "_VERSION_", "_HOST_", "_IMAGE_", "_DOMAIN_", "_NAME_",
                                     "_PREFIX_", "_PATH_", "_FILE_", "_DIR_", "_CREDENTIALS_", "_BUCKET_"},
                          ends_with) ||
      value.starts_with("./") || value.starts_with("~/"))
    return {};
  const std::string lower = lowercase(value);
  constexpr std::size_t kShortestKey = 12;
  const bool is_key =
      has({"KEY_", "SECRET", "_SALT_", "_PEPPER_", "_SEED_", "_MNEMONIC_", "_AUTH_", "_COOKIE_"}) &&
      value.size() >= kShortestKey &&
      (std::ranges::any_of(value, is_digit) || has({"_SALT_", "_MNEMONIC_"}) ||
       (value != lower && value != uppercase(value)));
  return is_key || looks_random(value) ? value : std::string_view{};
}

/// In a line that assigns nothing. A list of indexes may have each URL on such a line.
std::string_view first_secret_in(std::string_view line) {
  for (const std::string_view word : split(line, ' ')) {
    const bool has_login = word.find("://") != kNowhere && contains(word, '@');
    std::string_view secret = has_login ? secret_in_url(word) : std::string_view{};
    if (secret.empty()) secret = known_token_in(word);
    if (!secret.empty()) return secret;
  }
  return {};
}

/// As in TOML or HCL. Its members are read one by one, so that the file still parses with placeholders.
bool is_inline_table(std::string_view text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  return (line.starts_with('{') || line.starts_with("[{")) && !line.starts_with("{\"") &&
         line.find(" = \"") != kNowhere;
}

/// Takes a value, which may go over several lines, from the start of `rest`.
std::string_view take_value(std::string_view& rest, bool is_comment) {
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  if (!rest.empty() && contains(std::string_view{"\"'`"}, rest[0])) {
    const std::string_view within = is_comment ? line : rest;
    std::size_t end = 1;
    while (end < within.size() && within[end] != rest[0])
      end += within[end] == '\\' && rest[0] == '"' ? 2 : 1;
    if (end < within.size()) return std::exchange(rest, rest.substr(end + 1)).substr(1, end - 1);
  }
  if (const std::string_view mark =
          line.starts_with("<<") && !is_comment ? trim(line.substr(line.starts_with("<<-") ? 3 : 2)) : "";
      !mark.empty()) {
    const std::size_t end = rest.find(mark, line.size());
    if (end != kNowhere)
      return trim(std::exchange(rest, rest.substr(end + mark.size())).substr(line.size(), end - line.size()));
  }
  std::size_t end = std::min({line.find(" #"), line.find("\t#"), line.size()});
  if (const std::size_t last = rest.find("-----END"); line.starts_with("-----BEGIN") && last != kNowhere)
    end = std::min(rest.find('\n', last), rest.size());
  return trim(std::exchange(rest, rest.substr(end)).substr(0, end));
}

}  // namespace

std::vector<Assignment> assignments_in(std::string_view text) {
  std::vector<Assignment> found;
  const auto skip = [](std::string_view& rest, std::string_view letters) {
    rest.remove_prefix(std::min(rest.find_first_not_of(letters), rest.size()));
  };
  for (std::string_view rest = without_bom(text); skip(rest, " \t\r\n"), !rest.empty();) {
    const bool is_comment = rest.starts_with('#') || rest.starts_with(';');
    std::string_view start = rest;
    skip(start, "#; \t,[{}");
    for (const std::string_view word : {"export ", "set ", "declare ", "-x ", "readonly "}) {
      if (start.starts_with(word)) start.remove_prefix(word.size());
    }
    skip(start, kBlanks);
    std::string_view name = start.substr(0, start.find_first_of(" \t\r\n="));
    std::string_view after = start.substr(name.size());
    skip(after, kBlanks);
    if (!name.empty() && name.find("://") == kNowhere &&
        (after.starts_with('=') || (name.ends_with(':') && !is_comment))) {
      if (after.starts_with('=')) after.remove_prefix(1);
      if (name.ends_with(':')) name.remove_suffix(1);
      skip(after, kBlanks);
      if (!is_comment && !is_secret_name(name) && is_inline_table(after)) {
        rest = after;
        continue;
      }
      const std::string_view value = take_value(after, is_comment);
      found.push_back({name, value, secret_in(name, value), is_comment});
      rest = after;
      continue;
    }
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    const std::string_view token = first_secret_in(line);
    if (!token.empty()) found.push_back({{}, token, token, true});
    rest.remove_prefix(token.empty() ? line.size() : token.data() + token.size() - rest.data());
  }
  return found;
}

std::string with_secrets_replaced(std::string_view text,
                                  const std::function<std::string(const Assignment&)>& replacement) {
  std::string result;
  std::size_t copied = 0;
  for (const Assignment& assignment : assignments_in(text)) {
    if (assignment.secret.empty()) continue;
    const auto start = static_cast<std::size_t>(assignment.secret.data() - text.data());
    result.append(text.substr(copied, start - copied)).append(replacement(assignment));
    copied = start + assignment.secret.size();
  }
  return result.append(text.substr(copied));
}

std::vector<std::string_view> secrets_in_text(std::string_view text) {
  std::vector<std::string_view> secrets;
  for (const Assignment& assignment : assignments_in(text)) {
    if (!assignment.secret.empty() && !is_placeholder(assignment.secret))
      secrets.push_back(assignment.secret);
  }
  return secrets;
}

}  // namespace blastwall
