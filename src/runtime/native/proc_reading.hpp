#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/fd.hpp"

// Nothing here allocates.
namespace blastwall::native {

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

}  // namespace blastwall::native
