#include "base/clock.hpp"

#include <array>
#include <cstdio>

namespace blastwall {

std::string timestamp_now() {
  using std::chrono::days;
  using std::chrono::microseconds;
  const auto now = std::chrono::floor<microseconds>(std::chrono::system_clock::now());
  const std::chrono::year_month_day date{std::chrono::floor<days>(now)};
  const std::chrono::hh_mm_ss time{now - std::chrono::floor<days>(now)};
  std::array<char, 128> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02ld:%02ld:%02ld.%06ldZ",
                static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()), time.hours().count(), time.minutes().count(),
                time.seconds().count(), time.subseconds().count());
  return text.data();
}

}  // namespace blastwall
