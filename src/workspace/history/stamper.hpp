#pragma once

#include "policy/change_keeper.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall::history {

/// Looks at paths on the host. Changes come in runs within one folder, so it keeps the last folder open.
class Stamper {
 public:
  /// Fails with ESTALE unless the host has there what the sandbox sees.
  [[nodiscard]] Result<Stamp> stamp(const Target& target);
  [[nodiscard]] Result<Stamp> stamp(const std::string& path);
  /// That of the path which was last stamped, if it exists.
  const Fd& folder() const { return folder_; }
  /// Call it when folders may have moved.
  void forget() { folder_.reset(); }

  Disk disk;

 private:
  Fd folder_;
  std::string path_;
  std::optional<FileId> id_;
};

}  // namespace blastwall::history
