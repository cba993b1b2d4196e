#include "base/proc_reading.hpp"

#include <charconv>

namespace blastwall {
namespace {

std::uint64_t number_at(std::string_view text, std::size_t at) {
  std::uint64_t number = 0;
  at = text.find_first_not_of(" \t", at);
  if (at != std::string_view::npos) std::from_chars(text.data() + at, text.data() + text.size(), number);
  return number;
}

}  // namespace

std::string_view read_at(const Fd& folder, const char* name, std::span<char> buffer) noexcept {
  const Fd file{openat(folder.get(), name, O_RDONLY | O_CLOEXEC)};
  const ssize_t size = file ? read(file.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

std::uint64_t number_after(std::string_view text, std::string_view label) noexcept {
  const auto at = text.find(label);
  return at == std::string_view::npos ? 0 : number_at(text, at + label.size());
}

std::uint64_t stat_field(std::string_view stat, int field) noexcept {
  std::size_t at = stat.rfind(')');  // Ends field 2, the name, which a process chooses itself.
  for (int passed = 2; passed < field && at != std::string_view::npos; ++passed) at = stat.find(' ', at + 1);
  return number_at(stat, at);
}

char process_state(std::string_view stat) noexcept {
  const std::size_t name_end = stat.rfind(") ");
  return name_end != std::string_view::npos && name_end + 2 < stat.size() ? stat[name_end + 2] : '\0';
}

}  // namespace blastwall
