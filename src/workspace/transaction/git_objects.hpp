#pragma once

#include <functional>
#include <map>
#include <string>

#include "workspace/transaction/disk.hpp"

namespace blastwall {

[[nodiscard]] bool is_git_object(const std::string& path);

/// A branch, a tag or the index, if changed since a change, may need the git objects that the change added.
/// They do no harm if they stay.
class GitObjects {
 public:
  /// How a file with this stamp will stand after the undo.
  using Outlook = std::function<Stamp(const std::string& path, const Stamp& stamp)>;

  GitObjects(Disk& disk, std::int64_t changed_at, Outlook outlook = {})
      : disk_{disk}, changed_at_{changed_at}, outlook_{std::move(outlook)} {}

  [[nodiscard]] bool may_be_needed(const std::string& path);

 private:
  bool has_newer_refs(const std::string& git_dir);

  Disk& disk_;
  std::int64_t changed_at_;
  Outlook outlook_;
  std::map<std::string, bool> has_new_refs_;
};

}  // namespace blastwall
