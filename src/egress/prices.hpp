#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "policy/policy.hpp"

namespace blastwall::egress {

/// No count is larger, so that sums of counts can't wrap.
inline constexpr std::uint64_t kMaxTokens = kMillion * kMillion;
/// No request costs more, so that sums of costs can't wrap.
inline constexpr std::uint64_t kMaxCostMicros = 1000 * kMillion * kMillion;

/// How fast a request was served.
enum class Speed { standard, priority, ultrafast };

/// What a request used. No token is in two of the counts.
struct Tokens {
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  std::uint64_t cache_read = 0;
  std::uint64_t cache_write = 0;
  std::uint64_t hour_cache_write = 0;  ///< Kept for an hour instead of five minutes.
  std::uint64_t half_day_cache_write = 0;
  Speed speed = Speed::standard;
};

/// What a prompt of more than `tokens` costs, in percent of the usual price.
struct LongPrompt {
  std::uint64_t tokens = 0;
  std::uint64_t input_percent = 100;
  std::uint64_t output_percent = 100;
};

struct Tariff {
  Price price;
  LongPrompt long_prompt;
  std::array<std::uint64_t, 3> percent_by_speed{100, 100, 100};
};

/// The policy's most specific entry for the model; else its family's list price; else the policy's `*`; else
/// a price that is high on purpose.
[[nodiscard]] Tariff tariff_of(const Policy& policy, std::string_view model);
/// In millionths of a dollar, rounded up.
[[nodiscard]] std::uint64_t cost_of(const Tokens& tokens, const Tariff& tariff);

}  // namespace blastwall::egress
