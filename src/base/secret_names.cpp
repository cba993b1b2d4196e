#include "base/secret_names.hpp"

#include <array>
#include <cctype>

#include "base/text.hpp"

namespace blastwall {
namespace {

constexpr auto kTokenPrefixes = std::to_array<std::string_view>(
    {"sk-",  "sk_live_",    "sk_test_", "rk_live_", "ghp_",  "gho_",  "ghs_",  "ghu_",
     "ghr_", "github_pat_", "glpat-",   "xoxb-",    "xoxp-", "xoxa-", "xapp-", "AKIA",
     "ASIA", "AIza",        "ya29.",    "hf_",      "npm_",  "pypi-", "eyJ",   "e2b_"});

/// The lower-case words of a name in snake, kebab or camel case.
Strings words_of(std::string_view name) {
  Strings words;
  unsigned char previous = '_';
  for (const unsigned char c : name) {
    if (std::isalpha(c)) {
      if (!std::isalpha(previous) || (std::isupper(c) && std::islower(previous))) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    previous = c;
  }
  return words;
}

}  // namespace

bool is_known_token(std::string_view word) {
  constexpr std::size_t kShortest = 16;
  return word.size() >= kShortest && std::ranges::any_of(kTokenPrefixes, [&](std::string_view prefix) {
           return word.starts_with(prefix);
         });
}

bool is_secret_name(std::string_view name) {
  Strings words = words_of(name);
  // API_KEY_PROD is as secret as API_KEY.
  while (words.size() > 1 &&
         is_one_of(words.back(), {"prod", "production", "staging", "dev", "live", "value", "v"})) {
    words.pop_back();
  }
  if (words.empty()) return false;
  const std::string& last = words.back();
  const std::string_view before = words.size() > 1 ? std::string_view{words[words.size() - 2]} : "";
  if (last == "key") {
    return contains(words, "secret") ||
           is_one_of(before,
                     {"api",      "access",       "private",    "signing", "encryption", "master", "deploy",
                      "account",  "auth",         "license",    "service", "app",        "admin",  "client",
                      "ssh",      "storage",      "session",    "jwt",     "hmac",       "gpg",    "webhook",
                      "consumer", "subscription", "aws",        "openai",  "anthropic",  "stripe", "sendgrid",
                      "mailgun",  "supabase",     "role",       "gemini",  "google",     "azure",  "cohere",
                      "mistral",  "groq",         "openrouter", "twilio",  "sas",        "age",    "fernet"});
  }
  if (last == "token") return !is_one_of(before, {"page", "next", "max", "eos", "bos", "pad", "unk", "stop"});
  if (is_one_of(last, {"pass", "pwd", "pat"}))
    return !before.empty() &&
           !is_one_of(before, {"old", "first", "second", "to", "test", "tests", "all", "num", "render"});
  if (last == "id") return before == "key" && contains(words, "access");
  if (last == "credentials") return before != "application";  // That one names a file.
  if (last == "url") return before == "webhook" && is_one_of(words.front(), {"slack", "discord"});
  if (last == "string") return before == "connection" && contains(words, "storage");
  if (last == "config") return before == "auth" && contains(words, "docker");
  if (last == "ident") return before == "auth";
  if (last == "base") return contains(words, "secret");
  return last.ends_with("password") || last.ends_with("secret") ||
         is_one_of(last, {"passwd", "passphrase", "apikey", "authtoken", "accesstoken", "authorization",
                          "secrets", "secretkey", "privatekey", "sshpass"});
}

}  // namespace blastwall
