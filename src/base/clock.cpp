#include "base/clock.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

#include "base/timestamp.hpp"

namespace blastwall {

using std::chrono::microseconds;

microseconds thread_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + microseconds{used.tv_nsec / 1000};
}

std::string timestamp_now() {
  return timestamp_of(std::chrono::floor<microseconds>(std::chrono::system_clock::now()));
}

std::string timestamp_of(const struct stat& file) {
  return timestamp_of(std::chrono::sys_seconds{std::chrono::seconds{file.st_mtim.tv_sec}} +
                      microseconds{file.st_mtim.tv_nsec / 1000});
}

std::string timestamp_of(std::chrono::sys_time<microseconds> moment) {
  using std::chrono::days;
  // The year keeps four digits.
  moment = std::clamp<decltype(moment)>(moment, {}, std::chrono::sys_days{days{2'900'000}});
  const std::chrono::year_month_day date{std::chrono::floor<days>(moment)};
  const std::chrono::hh_mm_ss time{moment - std::chrono::floor<days>(moment)};
  std::array<char, 128> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02ld:%02ld:%02ld.%06ldZ",
                static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()), time.hours().count(), time.minutes().count(),
                time.seconds().count(), time.subseconds().count());
  return text.data();
}

}  // namespace blastwall
