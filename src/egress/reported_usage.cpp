#include "egress/reported_usage.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

namespace blastwall::egress {
namespace {

using Counts = ReportedUsage::Counts;
using Taken = ReportedUsage::Taken;

struct Field {
  std::string_view name;
  std::uint64_t Counts::* count;
  Taken taken = Taken::nothing;
};

constexpr auto kUsageObjects =
    std::to_array<std::string_view>({"usage.", "message.usage.", "response.usage.", "usageMetadata.",
                                     "response.usageMetadata.", "interaction.usage."});
constexpr std::string_view kSteps = "iterations.";

constexpr auto kFields = std::to_array<Field>({
    // Anthropic. OpenAI's responses and images share the first two.
    {"input_tokens", &Counts::input, Taken::input},
    {"output_tokens", &Counts::output, Taken::output},
    {"cache_read_input_tokens", &Counts::cache_read},
    {"cache_creation_input_tokens", &Counts::cache_write},
    {"cache_creation.ephemeral_1h_input_tokens", &Counts::hour_within_cache_write},
    // OpenAI
    {"input_tokens_details.cached_tokens", &Counts::cache_read_within_input},
    {"input_tokens_details.cache_write_tokens", &Counts::cache_write_within_input},
    {"input_tokens_details.cache_write_tokens_details.ttl_12h_tokens", &Counts::half_day_within_cache_write},
    {"prompt_tokens", &Counts::input, Taken::input},
    {"prompt_tokens_details.cached_tokens", &Counts::cache_read_within_input},
    {"prompt_tokens_details.cache_write_tokens", &Counts::cache_write_within_input},
    {"prompt_tokens_details.cache_write_tokens_details.ttl_12h_tokens", &Counts::half_day_within_cache_write},
    {"completion_tokens", &Counts::output, Taken::output},
    {"total_tokens", &Counts::total},
    // Gemini
    {"promptTokenCount", &Counts::input, Taken::input},
    {"cachedContentTokenCount", &Counts::cache_read_within_input},
    {"toolUsePromptTokenCount", &Counts::tool_input},
    {"candidatesTokenCount", &Counts::output, Taken::output},
    {"thoughtsTokenCount", &Counts::thoughts, Taken::output},
    // Gemini's interactions
    {"total_input_tokens", &Counts::input, Taken::input},
    {"total_cached_tokens", &Counts::cache_read_within_input},
    {"total_tool_use_tokens", &Counts::tool_input},
    {"total_output_tokens", &Counts::output, Taken::output},
    {"total_thought_tokens", &Counts::thoughts, Taken::output},
});

std::optional<std::uint64_t> count_in(std::string_view text) {
  if (text.empty() || text.front() < '0' || text.front() > '9') return std::nullopt;
  double number = kMaxTokens;  // Stays, if the number is out of range.
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end()) return std::nullopt;
  return static_cast<std::uint64_t>(std::min<double>(number, kMaxTokens));
}

constexpr std::array kCountsOfStep{&Counts::input, &Counts::output, &Counts::cache_read, &Counts::cache_write,
                                   &Counts::hour_within_cache_write};

void add(const Counts& step, Counts& sum) {
  for (const auto count : kCountsOfStep) sum.*count = std::min(sum.*count + step.*count, kMaxTokens);
}

std::uint64_t less(std::uint64_t whole, std::uint64_t part) { return whole - std::min(whole, part); }

}  // namespace

Taken ReportedUsage::take(const JsonScanner::Value& value) {
  if (is_one_of(value.path,
                {"service_tier", "response.service_tier", "usage.speed", "message.usage.speed"})) {
    speed_ = is_one_of(value.text, {"priority", "fast"}) ? Speed::priority : Speed::standard;
    if (value.text == "ultrafast") speed_ = Speed::ultrafast;
  }
  for (const std::string_view object : kUsageObjects) {
    if (!value.path.starts_with(object)) continue;
    std::string_view name = value.path.substr(object.size());
    const bool is_of_step = name.starts_with(kSteps);
    if (is_of_step) name.remove_prefix(kSteps.size());
    if (is_of_step && name == "type")
      is_step_extra_ = is_one_of(value.text, {"compaction", "advisor_message"});
    const auto* field = std::ranges::find(kFields, name, &Field::name);
    const auto count = count_in(value.text);
    if (field == kFields.end() || !count) break;
    Counts& counts = is_of_step ? step_ : counts_;
    counts.*field->count = std::max(counts.*field->count, *count);
    return is_of_step ? Taken::nothing : field->taken;
  }
  return Taken::nothing;
}

void ReportedUsage::end_object(std::string_view path) {
  if (!is_one_of(path, {"usage.iterations", "message.usage.iterations"})) return;
  if (std::exchange(is_step_extra_, false)) add(step_, documents_extra_);
  step_ = {};
}

void ReportedUsage::end_document() {
  for (const auto count : kCountsOfStep) extra_.*count = std::max(extra_.*count, documents_extra_.*count);
  documents_extra_ = {};
}

Tokens ReportedUsage::tokens() const {
  Counts c = counts_;
  add(extra_, c);
  const std::uint64_t cache_read = c.cache_read_within_input + c.cache_read;
  const std::uint64_t cache_write = c.cache_write_within_input + c.cache_write;
  const std::uint64_t input =
      less(c.input, c.cache_read_within_input + c.cache_write_within_input) + c.tool_input;
  return {
      .input = input,
      // Some servers that speak OpenAI's format count thinking only in the total.
      .output = std::max(c.output + c.thoughts, less(c.total, input + cache_read + cache_write)),
      .cache_read = cache_read,
      .cache_write = less(cache_write, c.hour_within_cache_write + c.half_day_within_cache_write),
      .hour_cache_write = c.hour_within_cache_write,
      .half_day_cache_write = c.half_day_within_cache_write,
      .speed = speed_,
  };
}

}  // namespace blastwall::egress
