#include "base/moment.hpp"

#include <string>

namespace blastwall {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::microseconds;
using std::chrono::minutes;
using std::chrono::seconds;
using std::chrono::sys_seconds;

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::size_t kFractionDigits = 6;

bool take(std::string_view& text, std::string_view marks) {
  if (text.empty() || marks.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDecimalDigits));
  text.remove_prefix(digits.size());
  return digits;
}

/// -1 unless there are just so many digits, and they come to no more than `most`.
int take_number(std::string_view& text, std::size_t width, int most) {
  const std::string_view digits = take_digits(text);
  const int number = digits.size() == width ? std::stoi(std::string{digits}) : -1;
  return number <= most ? number : -1;
}

std::optional<minutes> take_hours_and_minutes(std::string_view& text) {
  const int hour = take_number(text, 2, 23);
  const int minute = take(text, ":") ? take_number(text, 2, 59) : -1;
  if (hour < 0 || minute < 0) return std::nullopt;
  return hours{hour} + minutes{minute};
}

microseconds fraction_of_second(std::string_view digits) {
  std::string micros{digits};
  micros.resize(kFractionDigits, '0');
  return microseconds{std::stoi(micros)};
}

}  // namespace

std::optional<Moment> read_moment(std::string_view text, bool is_end) {
  const bool is_shown = text.ends_with(" UTC");
  if (is_shown) text.remove_suffix(4);
  const int year = take_number(text, 4, 9999);
  const int month = take(text, "-") ? take_number(text, 2, 12) : -1;
  const int day = take(text, "-") ? take_number(text, 2, 31) : -1;
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  sys_seconds moment = std::chrono::sys_days{date};
  if (text.empty()) return moment + days{is_end ? 1 : 0};

  const auto time = take(text, "T ") ? take_hours_and_minutes(text) : std::nullopt;
  const seconds unit{text.starts_with(':') ? 1 : 60};
  const int second = take(text, ":") ? take_number(text, 2, 60) : 0;
  if (!time || second < 0) return std::nullopt;
  moment += *time + seconds{second} + (is_end && is_shown ? unit : seconds{0});
  const std::string_view fraction = take(text, ".") ? take_digits(text) : "";
  const bool is_west = text.starts_with('-');
  if (!take(text, "Z") && take(text, "+-")) {
    const auto offset = take_hours_and_minutes(text);
    if (!offset) return std::nullopt;
    moment += is_west ? *offset : -*offset;
  }
  return text.empty() ? std::optional<Moment>{moment + fraction_of_second(fraction)} : std::nullopt;
}

}  // namespace blastwall
