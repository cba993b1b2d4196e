#pragma once

#include <map>
#include <string>

#include "workspace/transaction/disk.hpp"

namespace blastwall {

[[nodiscard]] bool is_git_object(const std::string& path);

/// A branch or a tag made since a change may need the git objects that the change added. They do no harm if
/// they stay.
class GitObjects {
 public:
  GitObjects(Disk& disk, std::int64_t changed_at) : disk_{disk}, changed_at_{changed_at} {}

  [[nodiscard]] bool may_be_needed(const std::string& path);

 private:
  Disk& disk_;
  std::int64_t changed_at_;
  std::map<std::string, bool> has_new_refs_;
};

}  // namespace blastwall
