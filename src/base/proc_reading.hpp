#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/fd.hpp"

// Nothing here allocates.
namespace blastwall {

[[nodiscard]] inline Fd open_folder_at(const Fd& parent, const char* name) noexcept {
  return Fd{openat(parent.get(), name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

/// Calls `visit` with the name of each entry but `.` and `..`.
template <class Visit>
void for_each_entry(const Fd& folder, const Visit& visit) noexcept {
  alignas(dirent64) std::array<char, 2048> buffer;
  if (!folder || lseek(folder.get(), 0, SEEK_SET) != 0) return;
  for (ssize_t size = 0; (size = getdents64(folder.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      offset += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..")
        visit(name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
    }
  }
}

/// The start of a small file. Empty if it can't be read.
[[nodiscard]] std::string_view read_at(const Fd& folder, const char* name, std::span<char> buffer) noexcept;
/// The number after `label`, or 0.
[[nodiscard]] std::uint64_t number_after(std::string_view text, std::string_view label) noexcept;
/// The number in a field of /proc/PID/stat, counted as in proc(5), or 0.
[[nodiscard]] std::uint64_t stat_field(std::string_view stat, int field) noexcept;
inline constexpr int kParentField = 4;

/// The letter of the state in /proc/PID/stat, or 0.
[[nodiscard]] char process_state(std::string_view stat) noexcept;

/// Calls `visit` with the id of each child of a process, which is given by its folder in /proc.
template <class Visit>
void for_each_child(const Fd& process, const Visit& visit) noexcept {
  const Fd threads = open_folder_at(process, "task");
  for_each_entry(threads, [&](const char* id) {
    const Fd children{openat(open_folder_at(threads, id).get(), "children", O_RDONLY | O_CLOEXEC)};
    std::array<char, 4096> buffer;
    pid_t child = 0;
    for (ssize_t size = 0; (size = read(children.get(), buffer.data(), buffer.size())) > 0;) {
      for (const char c : std::span{buffer}.first(static_cast<std::size_t>(size))) {
        if (c != ' ') child = child * 10 + (c - '0');
        if (c == ' ') visit(std::exchange(child, 0));
      }
    }
  });
}

/// A path or a number, put together without allocating. What doesn't fit is cut off.
template <std::size_t Capacity>
class FixedText {
 public:
  FixedText() noexcept { text_[0] = '\0'; }

  FixedText& add(std::string_view part) noexcept {
    size_ += part.copy(text_.data() + size_, Capacity - size_);
    text_[size_] = '\0';
    return *this;
  }
  FixedText& add(long number) noexcept {
    std::array<char, 24> digits;
    return add({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
  }
  const char* c_str() const noexcept { return text_.data(); }
  std::string_view view() const noexcept { return {text_.data(), size_}; }

 private:
  std::array<char, Capacity + 1> text_;
  std::size_t size_ = 0;
};
using ShortText = FixedText<63>;

/// A path that leads to the very file, also if that is a link or was opened with O_PATH.
[[nodiscard]] inline ShortText path_through_proc(const Fd& file) noexcept {
  return ShortText{}.add("/proc/self/fd/").add(file.get());
}

}  // namespace blastwall
