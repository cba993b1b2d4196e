#pragma once

#include <cstddef>
#include <string>

namespace blastwall {

/// A line that is too long is skipped, so that the next is still answered. Past this, there is no next.
inline constexpr std::size_t kMostSkippedBytes = std::size_t{2} << 30U;
inline constexpr const char* kEndlessLine =
    "a line has no end within the limit of 2 GiB, so the input is given up";

/// Such as "larger than the limit of 16 MiB".
[[nodiscard]] inline std::string larger_than(std::size_t limit) {
  const bool is_round = limit > 0 && limit % (1U << 20U) == 0;
  return "larger than the limit of " + std::to_string(is_round ? limit >> 20U : limit) +
         (is_round ? " MiB" : " bytes");
}

}  // namespace blastwall
