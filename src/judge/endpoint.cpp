#include "judge/endpoint.hpp"

#include "base/host.hpp"
#include "policy/settings.hpp"

namespace blastwall::judge {
namespace {

constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.-_";

struct Defaults {
  std::string_view name;
  std::string_view host;
  std::string_view version;  ///< The first part of the API's paths.
  std::string_view model;
  std::string_view key_variables;
};

/// In the order of Provider. If none is named, the first whose key is set is used.
constexpr auto kProviders = std::to_array<Defaults>({
    {"anthropic", "api.anthropic.com", "/v1", "claude-haiku-4-5", "ANTHROPIC_API_KEY"},
    {"openai", "api.openai.com", "/v1", "gpt-5.4-nano", "OPENAI_API_KEY"},
    {"gemini", "generativelanguage.googleapis.com", "/v1beta", "gemini-flash-lite-latest",
     "GEMINI_API_KEY GOOGLE_API_KEY"},
});

const Defaults& defaults_of(Provider provider) { return kProviders.at(static_cast<std::size_t>(provider)); }

std::string origin_of(std::string_view setting) {
  return concat(setting, " (BLASTWALL_", uppercase(setting), ")");
}

std::string key_for(const Defaults& provider) {
  for (const std::string_view name : split(provider.key_variables, ' ')) {
    if (std::string key{trim(variable(std::string{name}))}; !key.empty()) return key;
  }
  return {};
}

struct BaseUrl {
  std::string origin;
  Host host;
  std::string path;  ///< Without a slash at its end.

  /// A key would cross a network in the clear.
  bool is_exposed() const { return origin.starts_with("http:") && !host.is_loopback(); }
};

/// The failure never quotes the URL, which may hold a password.
Result<BaseUrl> read_url(std::string_view url) {
  const auto refuse = [](std::string_view cause) {
    return fail(concat(origin_of("judge_url"), ": ", cause));
  };
  const std::size_t mark = url.find("://");
  const std::string scheme = lowercase(url.substr(0, mark));
  if (mark == kNowhere || !is_one_of(scheme, {"http", "https"}))
    return refuse("expected a base URL such as http://127.0.0.1:8080/v1");
  url.remove_prefix(mark + 3);
  const std::string authority = lowercase(url.substr(0, url.find('/')));
  if (authority.find('@') != kNowhere || url.find_first_of("?#") != kNowhere)
    return refuse(
        "it is stored, so it may hold no user, password or query; put the key in the provider's variable");
  const auto server = parse_authority(authority);
  if (!server) return refuse(server.error().message);
  std::string_view path = url.substr(authority.size());
  if (std::ranges::any_of(path, [](unsigned char c) { return c <= ' ' || c >= 0x7f || c == '\\'; }))
    return refuse("its path holds a character that must be percent-encoded");
  while (path.ends_with('/')) path.remove_suffix(1);
  return BaseUrl{concat(scheme, "://", server->text()), server->host, std::string{path}};
}

/// Nothing if there is no telling.
Result<std::optional<Provider>> provider_of(const JudgeModel& settings) {
  if (!settings.provider.empty()) {
    constexpr std::array kNames{kProviders[0].name, kProviders[1].name, kProviders[2].name};
    BW_TRY(const std::size_t index, choose({settings.provider, origin_of("judge_provider")}, kNames));
    return static_cast<Provider>(index);
  }
  BW_TRY(const BaseUrl base, settings.url.empty() ? BaseUrl{} : read_url(settings.url));
  for (std::size_t index = 0; index < kProviders.size(); ++index) {
    if (settings.url.empty() ? !key_for(kProviders[index]).empty() : base.host.name == kProviders[index].host)
      return static_cast<Provider>(index);
  }
  if (settings.url.empty()) return std::nullopt;
  return Provider::openai;  // What local servers speak.
}

/// Gemini's goes into the URL.
Result<std::string> model_of(const JudgeModel& settings, Provider provider) {
  std::string model{settings.model.empty() ? defaults_of(provider).model : settings.model};
  if (provider != Provider::gemini) return model;
  if (model.starts_with("models/")) model.erase(0, model.find('/') + 1);
  if (!model.empty() && lowercase(model).find_first_not_of(kNameCharacters) == kNowhere) return model;
  return fail(concat(origin_of("judge_model"), ": can't read \"", shorten(settings.model, 80),
                     "\"; expected a name such as ", defaults_of(provider).model));
}

/// Each provider's own SDK takes a base URL in its own way; people give either, or the whole path.
std::string path_for(Provider provider, std::string base, const std::string& model) {
  std::string last = provider == Provider::openai ? "/chat/completions" : "/messages";
  if (provider == Provider::gemini) last = concat("/models/", model, ":generateContent");
  if (base.ends_with(last)) return base;
  const bool has_version =
      provider == Provider::openai ? !base.empty() : base.ends_with("/v1") || base.ends_with("/v1beta");
  if (!has_version) base += defaults_of(provider).version;
  return base + last;
}

}  // namespace

Result<> resolve_settings(Policy& policy) {
  JudgeModel& settings = policy.judge;
  const bool is_on = policy.switches.judge && policy.switches.enabled;
  if (!is_on && settings.provider.empty() && settings.url.empty()) return {};
  BW_TRY(const BaseUrl base, settings.url.empty() ? BaseUrl{} : read_url(settings.url));
  BW_TRY(const std::optional<Provider> provider, provider_of(settings));
  if (!is_on) return {};
  if (policy.tuning.judge_timeout_micros == 0)
    return fail(origin_of("judge_timeout_seconds") + ": expected more than 0");
  if (provider) {
    settings.provider = defaults_of(*provider).name;
    BW_TRY(settings.model, model_of(settings, *provider));
  }
  if (const auto endpoint = endpoint_of(settings); !endpoint) {
    policy.notices.push_back("the judge is on and will let every call proceed: " + endpoint.error().message);
  } else if (base.is_exposed() && !key_for(defaults_of(endpoint->provider)).empty()) {
    policy.notices.emplace_back(
        "the judge's key is not sent over plain http to another machine; use https if it needs one");
  }
  return {};
}

Result<Endpoint> endpoint_of(const JudgeModel& settings) {
  BW_TRY(const std::optional<Provider> provider, provider_of(settings));
  if (!provider) {
    return fail(
        "it has no model; set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or BLASTWALL_JUDGE_URL "
        "for a "
        "local server");
  }
  const Defaults& defaults = defaults_of(*provider);
  BW_TRY(const BaseUrl base,
         read_url(settings.url.empty() ? concat("https://", defaults.host) : settings.url));
  BW_TRY(std::string model, model_of(settings, *provider));
  std::string key = base.is_exposed() ? "" : key_for(defaults);
  if (key.empty() && base.host.name == defaults.host)
    return fail(concat("it has no key; set ", split(defaults.key_variables, ' ').front()));
  return Endpoint{*provider, base.origin + path_for(*provider, base.path, model), std::move(model),
                  std::move(key), base.host.is_loopback()};
}

}  // namespace blastwall::judge
