#include "workspace/transaction/undo.hpp"

#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/git_objects.hpp"

namespace blastwall {
namespace {

class UndoPlanner {
 public:
  UndoPlanner(Disk& disk, Plan& plan, std::vector<Conflict>& conflicts)
      : disk_{disk}, plan_{plan}, conflicts_{conflicts} {}

  Result<> revert(const Swap& done) {
    BW_TRY(const Stamp earlier, disk_.stamp(done.stored));
    BW_TRY(const Stamp present, disk_.stamp(done.path));
    if (!earlier.exists() && !present.exists()) return {};
    const Node left = done.incoming.empty() ? Node{} : done.incoming.begin()->second;
    if (!is_as_listed(disk_, done.path, present, left)) {
      const bool is_reverted = are_alike(disk_, done.path, done.stored);
      const bool is_only_theirs = !earlier.exists() && !left.stamp.exists();
      if (!is_reverted && !is_only_theirs)
        conflicts_.push_back({done.path, what_happened(left.stamp, present)});
      return {};
    }
    BW_TRY(const Stamp parent, disk_.stamp(std::string{parent_path(done.path)}));
    if (!parent.is_folder()) {
      conflicts_.push_back({done.path, "is in a folder that was removed meanwhile"});
      return {};
    }
    Listing own;
    Strings newcomers;
    BW_CHECK(sort_out(done, own, newcomers));
    if (!earlier.exists()) {
      remove_around(done.path, own, newcomers);
      return {};
    }
    for (const std::string& inside : newcomers) {
      conflicts_.push_back({done.path + inside, "was made meanwhile, in a folder that the undo replaces"});
    }
    plan_.swaps.push_back({done.path, done.stored, {{"", {earlier}}}, std::move(own)});
    return {};
  }

  Result<> revert(const std::string& path, const FolderEdit& done) {
    const bool has_new_access = !done.after.has_access_of(done.before);
    BW_TRY(const Stamp stamp, disk_.stamp(path));
    if (!stamp.is_folder()) {
      if (has_new_access) conflicts_.push_back({path, what_happened(done.after.stamp, stamp)});
      return {};
    }
    BW_TRY(const Attributes present, read_attributes(disk_, path));
    if (has_new_access && !present.has_access_of(done.after) && !present.has_access_of(done.before)) {
      conflicts_.push_back({path, "was changed meanwhile"});
    }
    FolderEdit& edit = plan_.folders[path] = {present, has_new_access ? done.before : present};
    edit.after.stamp.modified =
        stamp.modified == done.after.stamp.modified ? done.before.stamp.modified : kLeaveTimes;
    return {};
  }

 private:
  /// Tells what the commit left from what others have added since.
  Result<> sort_out(const Swap& done, Listing& own, Strings& newcomers) {
    return disk_.walk(done.path, [&](const std::string& path, const Stamp& stamp) {
      const std::string inside = path.substr(done.path.size());
      const auto listed = done.incoming.find(inside);
      if (listed == done.incoming.end()) {
        newcomers.push_back(inside);
        return false;
      }
      if (stamp.is_mount || !is_as_listed(disk_, path, stamp, listed->second)) {
        conflicts_.push_back({path, "was changed meanwhile"});
        return false;
      }
      own[inside] = {stamp};
      return true;
    });
  }

  /// Removes a tree that the commit made, but for the folders that lead to other people's files.
  void remove_around(const std::string& top, const Listing& own, const Strings& newcomers) {
    std::set<std::string> staying;
    for (std::string above : newcomers) {
      while (!above.empty()) staying.insert(above.erase(above.rfind('/')));
    }
    for (const auto& [inside, node] : own) {
      if (staying.contains(inside)) continue;
      const std::string path = top + inside;
      if (plan_.swaps.empty() || !is_within(path, plan_.swaps.back().path))
        plan_.swaps.push_back({.path = path});
      plan_.swaps.back().outgoing[path.substr(plan_.swaps.back().path.size())] = node;
    }
  }

  Disk& disk_;
  Plan& plan_;
  std::vector<Conflict>& conflicts_;
};

}  // namespace

Result<Plan> plan_undo(Disk& disk, const Plan& commit, std::vector<Conflict>& conflicts) {
  Plan plan{.is_undo = true,
            .id = new_uuid(),
            .run_id = commit.run_id,
            .undo_folder = commit.undo_folder,
            .changes = commit.changes};
  UndoPlanner planner{disk, plan, conflicts};
  BW_TRY(const Stamp record, disk.stamp(commit.undo_folder + "/record"));
  GitObjects objects{disk, record.modified};
  for (const Swap& swap : commit.swaps) {
    if (exists(swap.stored) || !objects.may_be_needed(swap.path)) BW_CHECK(planner.revert(swap));
  }
  for (const auto& [path, edit] : commit.folders) BW_CHECK(planner.revert(path, edit));
  return plan;
}

}  // namespace blastwall
