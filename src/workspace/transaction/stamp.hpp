#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace blastwall {

/// What a name in a folder stood for at one moment. All zero if there was no such name.
struct Stamp {
  std::uint32_t mode = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  std::uint32_t links = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::uint64_t device_number = 0;  ///< Of a device file.
  std::int64_t accessed = 0;        ///< In nanoseconds, as are the next two.
  std::int64_t modified = 0;
  std::int64_t changed = 0;
  bool is_mount = false;
  // These two are not stored with the rest.
  std::int64_t born = 0;
  std::uint64_t bytes_used = 0;

  bool exists() const { return mode != 0; }
  bool is_file() const { return S_ISREG(mode); }
  bool is_folder() const { return S_ISDIR(mode); }
  bool is_link() const { return S_ISLNK(mode); }
  std::uint32_t permissions() const { return mode & ALLPERMS; }

  bool has_type_of(const Stamp& other) const { return (mode & S_IFMT) == (other.mode & S_IFMT); }
  /// The same type, permissions and owners.
  bool has_access_of(const Stamp& other) const {
    return mode == other.mode && owner == other.owner && group == other.group;
  }
  /// Unchanged, as far as can be told once it has been renamed. A folder's entries don't count.
  bool looks_like(const Stamp& other) const {
    return has_access_of(other) &&
           (is_folder() || (inode == other.inode && size == other.size && modified == other.modified));
  }
  /// Unchanged, even by a writer that put the time back. Reading a file whose owner may not read it takes a
  /// chmod, so there the change time says nothing.
  bool is_still(const Stamp& other) const {
    return looks_like(other) && (is_folder() || changed == other.changed || (mode & S_IRUSR) == 0);
  }
};

/// Sorts a folder just before all that is beneath it.
struct TreeOrder {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const;
};

template <class T>
using ByPath = std::map<std::string, T, TreeOrder>;

}  // namespace blastwall
