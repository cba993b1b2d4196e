#include "workspace/transaction/plan.hpp"

#include "base/path.hpp"
#include "workspace/transaction/content.hpp"

namespace blastwall {

std::string Plan::staged_name(const Swap& swap) const {
  return concat(parent_path(swap.path), "/.blastwall-", id.substr(0, 8), "-",
                std::to_string(&swap - swaps.data()));
}

std::string Plan::spare_name(const Swap& swap) const { return staged_name(swap) + "-old"; }

Result<> add_parent_folders(Disk& disk, Plan& plan) {
  for (const Swap& swap : plan.swaps) {
    const std::string parent{parent_path(swap.path)};
    if (plan.folders.contains(parent)) continue;
    BW_TRY(const Attributes present, read_attributes(disk, parent));
    FolderEdit& edit = plan.folders[parent] = {present, present};
    edit.after.stamp.modified = kLeaveTimes;
  }
  return {};
}

Result<Listing> list_tree(Disk& disk, const std::string& top) {
  Listing listing;
  BW_CHECK(disk.walk(top, [&](const std::string& path, const Stamp& stamp) {
    listing.emplace_hint(listing.end(), path.substr(top.size()), Node{stamp});
    return true;
  }));
  return listing;
}

bool is_as_listed(Disk& disk, const std::string& path, const Stamp& stamp, const Node& node) {
  if (node.digest.empty()) return stamp.looks_like(node.stamp);
  return stamp.is_still(node.stamp) ||
         (stamp.has_access_of(node.stamp) && content_digest(disk, path, stamp) == node.digest);
}

}  // namespace blastwall
