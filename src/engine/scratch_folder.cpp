#include "engine/scratch_folder.hpp"

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall {

Result<> make_scratch_folder(const Policy& policy) {
  if (!contains(policy.write_roots, policy.scratch)) return {};
  // All users share the parent, as they share /tmp.
  const std::string parent{parent_path(policy.scratch)};
  if (mkdir(parent.c_str(), S_IRWXU) == 0) chmod(parent.c_str(), S_ISVTX | ACCESSPERMS);
  const auto status = link_status(parent);
  const bool lets_others_swap =
      status && (status->st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status->st_mode & S_ISVTX) == 0;
  if (status && (!S_ISDIR(status->st_mode) || lets_others_swap)) {
    return fail(concat(
        parent, " is no safe place for scratch folders; remove it, or make it a folder with mode 1777"));
  }
  if (mkdir(policy.scratch.c_str(), S_IRWXU) != 0)
    return fail(errno, "make the scratch folder", policy.scratch);
  return {};
}

Result<> remove_scratch_folder(const Policy& policy) {
  const auto status = link_status(policy.scratch);
  const bool is_ours =
      status && status->st_uid == geteuid() && resolve_path(policy.scratch) == policy.scratch;
  return is_ours ? remove_tree(policy.scratch) : Result<>{};
}

}  // namespace blastwall
