#include "egress/prices.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace blastwall::egress {
namespace {

constexpr Price dollars(double input, double output, double cache_read, double cache_write) {
  const auto micros = [](double amount) {
    return (static_cast<std::uint64_t>(amount * 2 * kMillion) + 1) / 2;
  };
  return {micros(input), micros(output), micros(cache_read), micros(cache_write)};
}

struct Family {
  std::string_view name;
  Price price;
  LongPrompt long_prompt;
  std::uint64_t priority_percent = name.starts_with("gemini") ? 180 : 200;
  std::uint64_t ultrafast_percent = 600;
};

constexpr LongPrompt kHaikuLong{100'000, 500, 500};
constexpr LongPrompt kGptLong{272'000, 200, 150};
constexpr LongPrompt kGeminiLong{200'000, 200, 150};
constexpr std::uint64_t kHourCachePercent = 160;
constexpr std::uint64_t kHalfDayCachePercent = 200;
constexpr Price kUnknownPrice = dollars(30, 180, 3, 37.5);

// docs/cost.md has the date and the sources. A model for sound or images has the price of those tokens.
constexpr auto kFamilies = std::to_array<Family>({
    {"claude-fable-5", dollars(10, 50, 1, 12.5)},
    {"claude-fable-5-1", dollars(10, 50, 0.25, 12.5)},
    {"claude-fable-5-2", dollars(8, 40, 0.2, 10)},
    {"claude-mythos", dollars(10, 50, 1, 12.5)},
    {"claude-mythos-5-1", dollars(10, 50, 0.25, 12.5)},
    {"claude-mythos-5-2", dollars(8, 40, 0.2, 10)},
    {"claude-opus-4", dollars(15, 75, 1.5, 18.75)},
    {"claude-opus-4-5", dollars(5, 25, 0.5, 6.25)},
    {"claude-opus-4-6", dollars(5, 25, 0.5, 6.25)},
    {"claude-opus-4-7", dollars(5, 25, 0.5, 6.25)},
    {"claude-opus-4-8", dollars(5, 25, 0.5, 6.25)},
    {"claude-opus-5", dollars(5, 25, 0.5, 6.25)},
    {"claude-opus-5-5", dollars(4, 20, 0.2, 5)},
    {"claude-3-7-sonnet", dollars(3, 15, 0.3, 3.75)},
    {"claude-sonnet-4", dollars(3, 15, 0.3, 3.75)},
    {"claude-sonnet-5", dollars(2, 10, 0.2, 2.5)},
    {"claude-sonnet-5-5", dollars(2, 10, 0.1, 2.5)},
    {"claude-3-5-haiku", dollars(0.8, 4, 0.08, 1)},
    {"claude-haiku-4-5", dollars(1, 5, 0.1, 1.25)},
    {"claude-haiku-5-5", dollars(0.1, 0.5, 0.01, 0.125), kHaikuLong},

    {"chat-latest", dollars(5, 30, 0.5, 5)},
    {"gpt-3.5-turbo", dollars(0.5, 1.5, 0.5, 0.5)},
    {"gpt-4", dollars(30, 60, 30, 30)},
    {"gpt-4-turbo", dollars(10, 30, 10, 10)},
    {"gpt-4o", dollars(2.5, 10, 1.25, 2.5)},
    {"gpt-4o-2024-05-13", dollars(5, 15, 5, 5)},
    {"gpt-4o-mini", dollars(0.15, 0.6, 0.075, 0.15)},
    {"gpt-4o-transcribe", dollars(6, 10, 6, 6)},
    {"gpt-4o-mini-transcribe", dollars(3, 5, 3, 3)},
    {"gpt-4o-mini-tts", dollars(0.6, 12, 0.6, 0.6)},
    {"gpt-4.1", dollars(2, 8, 0.5, 2)},
    {"gpt-4.1-mini", dollars(0.4, 1.6, 0.1, 0.4)},
    {"gpt-4.1-nano", dollars(0.1, 0.4, 0.025, 0.1)},
    {"gpt-5", dollars(1.25, 10, 0.125, 1.25)},
    {"gpt-5-mini", dollars(0.25, 2, 0.025, 0.25)},
    {"gpt-5-nano", dollars(0.05, 0.4, 0.005, 0.05)},
    {"gpt-5-pro", dollars(15, 120, 15, 15)},
    {"gpt-5.1", dollars(1.25, 10, 0.125, 1.25)},
    {"gpt-5.1-codex-mini", dollars(0.25, 2, 0.025, 0.25)},
    {"gpt-5.2", dollars(1.75, 14, 0.175, 1.75)},
    {"gpt-5.2-pro", dollars(21, 168, 21, 21)},
    {"gpt-5.3", dollars(1.75, 14, 0.175, 1.75)},
    {"gpt-5.4", dollars(2.5, 15, 0.25, 2.5), kGptLong},
    {"gpt-5.4-mini", dollars(0.75, 4.5, 0.075, 0.75)},
    {"gpt-5.4-nano", dollars(0.2, 1.25, 0.02, 0.2)},
    {"gpt-5.4-pro", dollars(30, 180, 30, 30), kGptLong},
    {"gpt-5.5", dollars(5, 30, 0.5, 5), kGptLong, 250},
    {"gpt-5.5-pro", dollars(30, 180, 30, 30), kGptLong},
    {"gpt-5.6", dollars(5, 30, 0.5, 6.25), kGptLong},
    {"gpt-5.6-terra", dollars(2, 12, 0.2, 2.5), kGptLong},
    {"gpt-5.6-luna", dollars(0.2, 1.2, 0.02, 0.25), kGptLong},
    {"gpt-6-astra", dollars(10, 50, 1, 12.5), kGptLong},
    {"gpt-6-sol", dollars(2, 10, 0.2, 2.5), kGptLong},
    {"gpt-6-luna", dollars(0.1, 0.5, 0.01, 0.125), kGptLong},
    {"gpt-6.1-sol", dollars(2, 10, 0.1, 2.5), kGptLong},
    {"gpt-6.1-terra", dollars(1, 5, 0.05, 1.25), kGptLong},
    {"gpt-6.2-astra", dollars(8, 40, 0.4, 10), kGptLong, 200, 300},
    {"gpt-6.2-sol", dollars(2, 10, 0.1, 2.5), kGptLong, 200, 300},
    {"gpt-6.3-astra", dollars(8, 40, 0.4, 10), kGptLong},
    {"gpt-audio", dollars(32, 64, 32, 32)},
    {"gpt-audio-mini", dollars(10, 20, 10, 10)},
    {"gpt-image-1", dollars(10, 40, 10, 10)},
    {"gpt-image-1-mini", dollars(2.5, 8, 2.5, 2.5)},
    {"gpt-image-1.5", dollars(8, 32, 8, 8)},
    {"gpt-image-2", dollars(8, 30, 8, 8)},
    {"gpt-image-2.5", dollars(8, 30, 8, 8)},
    {"gpt-image-2.6", dollars(8, 30, 8, 8)},
    {"o1", dollars(15, 60, 7.5, 15)},
    {"o1-pro", dollars(150, 600, 150, 150)},
    {"o3", dollars(2, 8, 0.5, 2)},
    {"o3-mini", dollars(1.1, 4.4, 0.55, 1.1)},
    {"o3-pro", dollars(20, 80, 20, 20)},
    {"o3-deep-research", dollars(10, 40, 2.5, 10)},
    {"o4-mini", dollars(1.1, 4.4, 0.275, 1.1)},
    {"o4-mini-deep-research", dollars(2, 8, 0.5, 2)},
    {"text-embedding-3-large", dollars(0.13, 0, 0.13, 0.13)},
    {"text-embedding-3-small", dollars(0.02, 0, 0.02, 0.02)},
    {"text-embedding-ada-002", dollars(0.1, 0, 0.1, 0.1)},

    {"gemini-2.5-pro", dollars(1.25, 10, 0.125, 1.25), kGeminiLong},
    {"gemini-2.5-flash", dollars(0.3, 2.5, 0.03, 0.3)},
    {"gemini-2.5-flash-lite", dollars(0.1, 0.4, 0.01, 0.1)},
    {"gemini-2.5-flash-image", dollars(0.3, 30, 0.3, 0.3)},
    {"gemini-3-flash", dollars(0.5, 3, 0.05, 0.5)},
    {"gemini-3-pro-image", dollars(2, 120, 2, 2)},
    {"gemini-3.1-pro", dollars(2, 12, 0.2, 2), kGeminiLong},
    {"gemini-3.1-flash-lite", dollars(0.25, 1.5, 0.025, 0.25)},
    {"gemini-3.1-flash-image", dollars(0.5, 60, 0.5, 0.5)},
    {"gemini-3.5-flash", dollars(1.5, 9, 0.15, 1.5)},
    {"gemini-3.5-flash-lite", dollars(0.3, 2.5, 0.03, 0.3)},
    {"gemini-3.6-flash", dollars(0.75, 3.75, 0.075, 0.75)},
    {"gemini-3.7-flash", dollars(0.75, 3.75, 0.075, 0.75)},
    {"gemini-3.8-flash", dollars(0.75, 3.75, 0.075, 0.75)},
    {"gemini-4-argon", dollars(4, 20, 0.2, 4)},
    {"gemini-4-carbon", dollars(4, 20, 0.2, 4)},
    {"gemini-4-neon", dollars(3, 15, 0.15, 3)},
    {"gemini-4-hydrogen", dollars(1.5, 7.5, 0.075, 1.5)},
    {"gemini-pro-latest", dollars(2, 12, 0.2, 2), kGeminiLong},
    {"gemini-flash-latest", dollars(0.75, 3.75, 0.075, 0.75)},
    {"gemini-flash-lite-latest", dollars(0.3, 2.5, 0.03, 0.3)},
    {"gemini-embedding-001", dollars(0.15, 0, 0.15, 0.15)},
    {"gemini-embedding-2", dollars(0.2, 0, 0.2, 0.2)},
});

/// With one of these words in its suffix, a model costs many times what its family does.
bool is_dearer_variant(std::string_view suffix) {
  return std::ranges::any_of(split(suffix, '-'), [](std::string_view word) {
    return is_one_of(word, {"pro", "cyber", "audio", "realtime", "live", "tts", "image"});
  });
}

const Family* listed_family_of(std::string_view model) {
  const Family* best = nullptr;
  for (const Family& family : kFamilies) {
    const bool matches =
        model.starts_with(family.name) && (model == family.name || model[family.name.size()] == '-');
    if (matches && (best == nullptr || family.name.size() > best->name.size())) best = &family;
  }
  return best == nullptr || is_dearer_variant(model.substr(best->name.size())) ? nullptr : best;
}

/// A release that is newer than the table has the price of the latest before it, within its major version.
const Family* family_of(std::string model) {
  const bool is_claude = model.starts_with("claude-");
  if (is_claude) std::ranges::replace(model, '.', '-');
  const std::size_t major = model.find_first_of("0123456789");
  const std::size_t separator = model.find_first_not_of("0123456789", major);
  if (separator == std::string::npos || model[separator] != (is_claude ? '-' : '.'))
    return listed_family_of(model);
  std::uint8_t minor = 0;
  const char* const end = model.data() + model.size();
  const auto [after, error] = std::from_chars(model.data() + separator + 1, end, minor);
  if (error != std::errc{}) return listed_family_of(model);
  const std::string_view rest{after, end};
  for (; minor > 0; --minor) {
    const Family* family =
        listed_family_of(concat(model.substr(0, separator + 1), std::to_string(minor), rest));
    if (family != nullptr && family->name.size() > separator) return family;
  }
  return listed_family_of(concat(model.substr(0, separator), rest));
}

/// Resellers write `anthropic/NAME`, `us.anthropic.NAME-v1:0` or `NAME@DATE`.
std::string_view without_reseller(std::string_view model) {
  model.remove_prefix(model.rfind('/') + 1);
  for (const std::string_view maker : {"anthropic.", "openai."}) {
    if (const std::size_t found = model.find(maker); found != std::string_view::npos)
      model.remove_prefix(found + maker.size());
  }
  return model.substr(0, model.find_first_of("@:"));
}

/// A reply names the snapshot, such as gpt-5-2025-08-07, where the user knows the model as gpt-5.
std::string_view without_date(std::string_view model) {
  const auto fits = [](char form, char c) { return form == '0' ? c >= '0' && c <= '9' : c == form; };
  for (const std::string_view form : {"-0000-00-00", "-00000000"}) {
    if (model.size() <= form.size()) continue;
    const std::size_t start = model.size() - form.size();
    if (std::ranges::equal(form, model.substr(start), fits)) return model.substr(0, start);
  }
  return model;
}

std::optional<Price> policy_price(const Policy& policy, std::string_view model) {
  std::optional<Price> best;
  std::pair<bool, std::size_t> best_rank;
  for (const auto& [written, price] : policy.prices) {
    const std::string pattern = lowercase(written);
    if (pattern == "*") continue;
    if (!matches_wildcard(pattern, model) && !matches_wildcard(pattern, without_date(model))) continue;
    const auto stars = static_cast<std::size_t>(std::ranges::count(pattern, '*'));
    const std::pair rank{stars == 0, pattern.size() - stars};
    if (best && rank <= best_rank) continue;
    best = price;
    best_rank = rank;
  }
  return best;
}

}  // namespace

Tariff tariff_of(const Policy& policy, std::string_view model) {
  if (model.starts_with("models/")) model.remove_prefix(model.find('/') + 1);
  const std::string name = lowercase(model);
  if (const auto price = policy_price(policy, name)) return {*price};
  const std::string_view makers_name = without_reseller(name);
  if (const auto price = policy_price(policy, makers_name)) return {*price};
  if (const Family* family = family_of(std::string{makers_name}))
    return {family->price, family->long_prompt, {100, family->priority_percent, family->ultrafast_percent}};
  const auto fallback = policy.prices.find("*");
  return {fallback == policy.prices.end() ? kUnknownPrice : fallback->second};
}

std::uint64_t cost_of(const Tokens& tokens, const Tariff& tariff) {
  using Wide = __uint128_t;
  const auto count = [](std::uint64_t number) -> Wide { return std::min(number, kMaxTokens); };
  const Price& price = tariff.price;
  Wide input = (count(tokens.input) * price.input) + (count(tokens.cache_read) * price.cache_read) +
               (count(tokens.cache_write) * price.cache_write) +
               (count(tokens.hour_cache_write) * price.cache_write * kHourCachePercent / 100) +
               (count(tokens.half_day_cache_write) * price.cache_write * kHalfDayCachePercent / 100);
  Wide output = count(tokens.output) * price.output;
  const Wide prompt = count(tokens.input) + count(tokens.cache_read) + count(tokens.cache_write) +
                      count(tokens.hour_cache_write) + count(tokens.half_day_cache_write);
  if (prompt > tariff.long_prompt.tokens) {
    input = input * tariff.long_prompt.input_percent / 100;
    output = output * tariff.long_prompt.output_percent / 100;
  }
  const Wide total =
      (input + output) * tariff.percent_by_speed.at(static_cast<std::size_t>(tokens.speed)) / 100;
  return static_cast<std::uint64_t>(std::min<Wide>((total + kMillion - 1) / kMillion, kMaxCostMicros));
}

}  // namespace blastwall::egress
