#pragma once

#include <cstdint>

#include "egress/json_scanner.hpp"
#include "egress/prices.hpp"

namespace blastwall::egress {

/// The token counts that a reply names, in any provider's words. Only fields at the provider's own places
/// count, which nothing that a model writes can reach.
class ReportedUsage {
 public:
  enum class Taken { nothing, input, output };

  /// Counts in a stream are running totals, so each field keeps its largest value.
  Taken take(const JsonScanner::Value& value);
  void end_object(std::string_view path);
  void end_document();
  [[nodiscard]] Tokens tokens() const;

  struct Counts {
    std::uint64_t input = 0;
    std::uint64_t cache_read_within_input = 0;
    std::uint64_t cache_write_within_input = 0;
    std::uint64_t tool_input = 0;
    std::uint64_t cache_read = 0;
    std::uint64_t cache_write = 0;
    std::uint64_t hour_within_cache_write = 0;
    std::uint64_t half_day_within_cache_write = 0;
    std::uint64_t output = 0;
    std::uint64_t thoughts = 0;
    std::uint64_t total = 0;
  };

 private:
  Counts counts_;
  // Anthropic lists a request's steps, and leaves compaction and advice out of the totals.
  Counts step_;
  bool is_step_extra_ = false;
  Counts documents_extra_;
  Counts extra_;
  Speed speed_ = Speed::standard;
};

}  // namespace blastwall::egress
