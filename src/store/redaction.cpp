#include "store/redaction.hpp"

#include <cctype>
#include <cstring>
#include <map>

#include "base/environment.hpp"
#include "base/secret_names.hpp"
#include "policy/settings.hpp"
#include "store/postgres.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kRedacted = "[redacted]";
constexpr std::size_t kShortestSecret = 4;  // Shorter texts occur everywhere by chance.
constexpr std::size_t kMaxSecrets = 256;

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

bool is_word_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '-'; }

/// The quoted or bare value that starts at `at`.
Span value_at(std::string_view text, std::size_t at) {
  if (at < text.size() && (text[at] == '"' || text[at] == '\'')) {
    return {at + 1, std::min(text.find(text[at], at + 1), text.size())};
  }
  return {at, std::min(text.find_first_of(" \t\r\n\"'&;,)", at), text.size())};
}

/// The value after a secret's name: NAME=value, "name": "value", --name value, Bearer value.
Span named_value(std::string_view text, Span name) {
  const std::string_view word = text.substr(name.begin, name.end - name.begin);
  const auto after_spaces = [&](std::size_t at) {
    return std::min(text.find_first_not_of(' ', at), text.size());
  };
  const bool is_spaced = text.substr(name.end).starts_with(' ');
  if (is_spaced && is_one_of(word, {"Bearer", "bearer", "Basic"}))
    return value_at(text, after_spaces(name.end));
  if (word.size() > 100) return {};
  const std::size_t mark = text.find_first_not_of("\"' ", name.end);
  if (mark != kNowhere && (text[mark] == '=' || text[mark] == ':')) {
    if (!is_secret_name(word)) return {};
    const Span value = value_at(text, after_spaces(mark + 1));
    const bool is_scheme =
        is_one_of(lowercase(text.substr(value.begin, value.end - value.begin)), {"bearer", "basic", "token"});
    return is_scheme ? value_at(text, after_spaces(value.end)) : value;
  }
  const bool is_option = is_spaced && word.starts_with('-') && is_secret_name(word);
  return is_option ? value_at(text, after_spaces(name.end)) : Span{};
}

/// The secret that the word at `word` is, or leads to. Empty if there is none.
Span secret_at(std::string_view text, Span word) {
  const std::string_view rest = text.substr(word.begin);
  if (rest.starts_with("-----BEGIN") && rest.substr(0, 60).find("PRIVATE KEY") != kNowhere) {
    return {word.begin, std::min(text.find("-----END", word.begin), text.size())};
  }
  if (is_known_token(rest.substr(0, word.end - word.begin)) || rest.starts_with("ya29.")) {
    while (word.end < text.size() && (is_word_part(text[word.end]) || text[word.end] == '.')) ++word.end;
    return word;
  }
  if (text.substr(word.end).starts_with("://")) {
    const std::size_t start = word.end + 3;
    const auto at = text.substr(start, text.find_first_of("/ \t\r\n", start) - start).rfind('@');
    return at == kNowhere ? Span{} : Span{start, start + at};
  }
  // A command's output may be a secret, but the command is none, and a reader must see it.
  const Span value = named_value(text, word);
  const std::string_view start = text.substr(value.begin);
  return start.starts_with("$(") || start.starts_with('`') ? Span{} : value;
}

template <class Found>
void find_secrets(std::string_view text, const Found& found) {
  for (std::size_t at = 0; at < text.size();) {
    Span word{at, at};
    while (word.end < text.size() && is_word_part(text[word.end])) ++word.end;
    const Span secret = word.end > at ? secret_at(text, word) : Span{};
    if (secret.end > secret.begin) found(secret);
    at = std::max({at + 1, word.end, secret.end});
  }
}

/// A command with an argument needs a blank, or something that expands to one. A key has only line breaks.
bool could_be_code(std::string_view secret) {
  constexpr std::string_view kEndOfLabel = "PRIVATE KEY-----";
  const std::size_t label = secret.starts_with("-----BEGIN") ? secret.find(kEndOfLabel) : kNowhere;
  if (label <= std::string_view{"-----BEGIN ENCRYPTED "}.size())
    return secret.find_first_of(" \t`$(){};|&<>", label + kEndOfLabel.size()) != kNowhere;
  return secret.find_first_of(" \t\n`") != kNowhere || secret.find("$(") != kNowhere ||
         secret.find("$IFS") != kNowhere || secret.find("${IFS") != kNowhere;
}

bool holds_secret(std::string_view key) {
  return is_secret_name(key) || is_one_of(lowercase(key), {"auth", "cookie", "credentials", "secrets"});
}

/// A service meets the same few names at each call.
bool is_secret_variable(std::string_view name) {
  thread_local std::map<std::string, bool, std::less<>> known;
  const auto found = known.find(name);
  return (found != known.end() ? found : known.emplace(name, is_secret_name(name)).first)->second;
}

}  // namespace

Redactor::Redactor(const Json& args, const std::vector<Secret>& secrets) {
  for (const Secret& secret : secrets) remember(trim(variable(secret.variable)));
  for (const std::string& password : passwords_in(database_url())) remember(password);
  for (const OwnVariable& own : own_variables()) {
    if (is_secret_variable(own.name)) remember(own.value);
  }
  learn(args, false);
  std::ranges::sort(secrets_, std::greater{}, &std::string::size);
}

void Redactor::remember(std::string_view secret) {
  if (secret.size() < kShortestSecret || secret.starts_with('$') || secrets_.size() >= kMaxSecrets) return;
  secret = secret.substr(0, 4096);
  // A host name in a finding is in lower case, whatever was put in it.
  for (const std::string& form : {std::string{secret}, lowercase(secret)}) {
    if (!contains(secrets_, form)) secrets_.push_back(form);
  }
}

void Redactor::learn(const Json& value, bool is_secret) {
  if (value.is_object()) {
    for (const auto& [key, member] : value.items()) learn(member, is_secret || holds_secret(key));
  } else if (value.is_array()) {
    bool follows_secret_option = false;
    for (const Json& item : value) {
      learn(item, is_secret || follows_secret_option);
      const auto* word = item.get_ptr<const std::string*>();
      follows_secret_option =
          word != nullptr && word->starts_with('-') && word->size() < 100 && is_secret_name(*word);
    }
  } else if (const auto* string = value.get_ptr<const std::string*>()) {
    const std::string_view content = *string;
    if (is_secret) remember(content);
    find_secrets(content, [&](Span span) { remember(content.substr(span.begin, span.end - span.begin)); });
  }
}

std::string Redactor::text(std::string_view original) const {
  std::string result;
  std::size_t copied = 0;
  find_secrets(original, [&](Span span) {
    result.append(original.substr(copied, span.begin - copied)).append(kRedacted);
    copied = span.end;
  });
  result.append(original.substr(copied));
  for (const std::string& secret : secrets_) {
    std::string replaced;
    copied = 0;
    while (const void* found =
               memmem(result.data() + copied, result.size() - copied, secret.data(), secret.size())) {
      const auto at = static_cast<std::size_t>(static_cast<const char*>(found) - result.data());
      replaced.append(result, copied, at - copied).append(kRedacted);
      copied = at + secret.size();
    }
    if (copied > 0) result = replaced.append(result, copied);
  }
  return result;
}

bool may_hide_code(const Json& args) {
  if (args.is_structured()) return std::ranges::any_of(args, may_hide_code);
  if (!args.is_string()) return false;
  const std::string_view text = args.get_ref<const std::string&>();
  bool hides = false;
  find_secrets(text,
               [&](Span span) { hides |= could_be_code(text.substr(span.begin, span.end - span.begin)); });
  return hides;
}

Json Redactor::values(Json record) const {
  if (record.is_string()) return text(record.get_ref<const std::string&>());
  if (!record.is_structured()) return record;
  for (Json& member : record) member = values(std::move(member));
  return record;
}

Json Redactor::json(const Json& original) const {
  if (original.is_string()) return text(original.get_ref<const std::string&>());
  if (!original.is_structured()) return original;
  Json result(original.type());
  for (const auto& [key, member] : original.items()) {
    if (original.is_array()) {
      result.push_back(json(member));
    } else {
      std::string name = text(key);
      if (name != key) name += " " + std::to_string(result.size());  // Two may have become alike.
      result[name] = holds_secret(key) ? Json(kRedacted) : json(member);
    }
  }
  return result;
}

}  // namespace blastwall
