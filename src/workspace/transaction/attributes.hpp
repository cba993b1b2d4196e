#pragma once

#include <map>
#include <string>

#include "workspace/transaction/disk.hpp"

namespace blastwall {

/// A user's own extended attributes and access lists. An overlay's markers and file capabilities are left
/// out.
using Xattrs = std::map<std::string, std::string>;

/// A modification time that leaves the file's times as they are.
inline constexpr std::int64_t kLeaveTimes = INT64_MIN;

/// All of a file but its content.
struct Attributes {
  Stamp stamp;
  Xattrs xattrs;

  bool has_access_of(const Attributes& other) const {
    return stamp.has_access_of(other.stamp) && xattrs == other.xattrs;
  }
};

[[nodiscard]] Result<Attributes> read_attributes(Disk& disk, const std::string& path);
/// Sets what differs. Owners and times that this user may not set are left as they are.
[[nodiscard]] Result<> set_attributes(Disk& disk, const std::string& path, const Attributes& wanted);

/// What an overlay has noted on a file in its upper folder.
struct OverlayMarks {
  bool is_opaque = false;     ///< The folder hides the one beneath it.
  bool is_copied_up = false;  ///< It began as a copy of a file in the root.
};
[[nodiscard]] Result<OverlayMarks> read_overlay_marks(Disk& disk, const std::string& path);

/// False if either can't be read.
[[nodiscard]] bool have_same_xattrs(Disk& disk, const std::string& one, const std::string& other);

}  // namespace blastwall
