#include "doors/cli/progress_line.hpp"

#include "base/text.hpp"
#include "doors/cli/output.hpp"

namespace blastwall::cli {

Progress ProgressLine::callback() {
  return [this](std::string_view activity, std::uint64_t done, std::uint64_t total) {
    show(activity, done, total);
  };
}

void ProgressLine::show(std::string_view activity, std::uint64_t done, std::uint64_t total) {
  constexpr std::chrono::milliseconds kQuietStart{1000};
  const auto now = Clock::now();
  if (done <= 1 && now - last_told_ > kQuietStart) due_ = now + kQuietStart;
  last_told_ = now;
  if (now < due_) return;
  due_ = now + 2 * kQuietStart;
  say(concat(activity, ": ", std::to_string(done), total == 0 ? "" : " of " + std::to_string(total)));
}

}  // namespace blastwall::cli
