#include "workspace/history/reverting.hpp"

#include <ranges>
#include <thread>

#include "base/path.hpp"
#include "workspace/history/byproducts.hpp"
#include "workspace/history/hard_links.hpp"
#include "workspace/history/open_files.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/file_pair.hpp"
#include "workspace/transaction/git_objects.hpp"

namespace blastwall::history {
namespace {

class Planner {
 public:
  Planner(Disk& disk, Timeline& timeline, const Setup& setup, Terms terms)
      : disk_{disk}, timeline_{timeline}, setup_{setup}, terms_{terms} {}

  Result<Reversal> run(const Progress& progress) {
    const ByPath<Chain> chains = timeline_.chains(terms_.with_byproducts);
    std::int64_t first_time = INT64_MAX;
    for (const auto& [path, chain] : chains) first_time = std::min(first_time, chain.first->time);
    GitObjects objects{disk_, first_time, [&](const std::string& path, const Stamp& stamp) {
                         const auto chain = chains.find(path);
                         const bool goes_back =
                             chain != chains.end() &&
                             timeline_.is_as_left(path, chain->second.last, stamp, [&] { return path; });
                         return goes_back ? chain->second.first->before.stamp : stamp;
                       }};
    std::uint64_t done = 0;
    for (const auto& [path, chain] : chains) {
      if (progress) progress("comparing", ++done, chains.size());
      if (chain.first->before.stamp.exists() || !objects.may_be_needed(path)) BW_CHECK(revert(path, chain));
    }
    BW_CHECK(spare_folders_in_use());
    BW_CHECK(check_parents());
    BW_CHECK(share_files());
    rejoin_names();
    // It must not pass for an undo if someone else has left nothing to take back.
    if (changes_.size() == silent_ && !terms_.overrides) {
      for (const std::string& path : overtaken_) object(path, "was put back or removed meanwhile");
    }
    tell(overtaken_, " was put back or removed meanwhile");
    tell(left_out_, " stays as it is, because its earlier version was not kept");
    tell(timeline_.foreign_paths(), " stays as it is, because someone else has written to it");
    tell(altered_, " comes back with the changes that were made at its new place");
    tell(shared_, " has hard links outside the workspace, which keep the change");
    for (auto& [path, change] : changes_) result_.changes.push_back(std::move(change));
    result_.count = changes_.size() - silent_;
    return std::move(result_);
  }

 private:
  void object(const std::string& path, std::string reason) {
    result_.conflicts.push_back({path, std::move(reason)});
  }

  void tell(const Strings& paths, std::string_view what) {
    for (const std::string& line : first_few(paths, [&](const std::string& path) {
           return concat(shown_path(path, setup_.workspace), what);
         }))
      result_.notes.push_back(line);
  }

  bool is_there_already(const Change& change) {
    if (change.before.mode != change.after.mode || change.before.is_folder()) return false;
    if (!has_content(change.after) || change.source == change.path) return true;
    return !change.source.empty() && have_same_content(disk_, change.source, change.path) &&
           have_same_xattrs(disk_, change.source, change.path);
  }

  Result<> revert(const std::string& path, const Chain& chain) {
    const Attributes& goal = chain.first->before;
    // A socket is of no use without its server.
    Change change{.path = path, .after = S_ISSOCK(goal.stamp.mode) ? Stamp{} : goal.stamp};
    if (!change.after.exists() && (!chain.last.stamp.exists() || goal.stamp.has_type_of(chain.last.stamp)))
      return {};
    BW_TRY(change.before, disk_.stamp(path));
    if (!chain.is_changed && !change.before.is_still(chain.last.stamp)) return {};
    Content content = timeline_.before(*chain.first);
    change.source = content.kind == Content::Kind::live && id_of(change.before) == id_of(goal.stamp)
                        ? path
                        : content.path;
    const bool must_relink = chain.is_changed && is_relinked(goal.stamp, chain.last.stamp) &&
                             change.source != path && objection(change, chain).empty();
    if (!must_relink && is_there_already(change)) {
      if (!chain.is_byproduct && !objection(change, chain).empty()) overtaken_.push_back(path);
      return {};
    }
    const bool is_gone = has_content(change.after) && content.kind == Content::Kind::gone;
    if (content.kind == Content::Kind::left_out ||
        (is_gone && terms_.overrides && chain.is_changed && !follow_move(change, content))) {
      left_out_.push_back(path);
      return {};
    }
    if (!chain.is_changed && (is_gone || content.kind == Content::Kind::live)) return {};
    if (change.before.is_folder() && change.after.is_folder())
      return revert_folder(std::move(change), goal, chain);
    if (!may_replace(change, chain, is_gone)) return {};
    silent_ += chain.is_changed ? 0 : 1;
    if (change.after.exists())
      result_.origins[path] = {change.source, goal.xattrs, content.kind == Content::Kind::live};
    changes_.emplace(path, std::move(change));
    return {};
  }

  bool is_written(const std::string& path, const Chain& chain) {
    constexpr std::chrono::milliseconds kPause{10};
    const bool is_backgrounds = chain.last.stays_open && !terms_.has_no_writers;
    const Fd file = disk_.open(path).value_or(Fd{});
    // The programs of a call that has just been killed take a moment to go.
    for (; has_writers(file).value_or(is_backgrounds); std::this_thread::sleep_for(kPause)) {
      if (is_backgrounds || !chain.is_changed || --pauses_left_ < 0) return true;
    }
    return false;
  }

  /// Notes the conflict, if there is one.
  bool may_replace(const Change& change, const Chain& chain, bool is_gone) {
    // A program would go on writing to the file that is taken out.
    const bool is_open =
        change.before.is_file() && change.source != change.path && is_written(change.path, chain);
    if (is_open && !chain.is_changed) return false;
    result_.has_open_files |= is_open && chain.last.stays_open && !terms_.has_no_writers;
    std::string reason = objection(change, chain);
    if (reason.empty() && is_open) reason = "is open for writing in another program";
    if (reason.empty() && is_gone)
      reason = "has lost its earlier version, as when it was moved and then changed at its new place";
    if (terms_.overrides) reason.clear();
    if (change.before.is_mount) reason = "is a mount point, which can't be replaced or removed";
    if (!reason.empty() && !chain.is_byproduct) object(change.path, reason);
    return reason.empty();
  }

  /// For a moved file whose earlier content is gone: what stands at its new place comes back instead.
  bool follow_move(Change& change, Content& content) {
    const std::string place = timeline_.last_place(change.after);
    const Stamp present = place.empty() ? Stamp{} : disk_.stamp(place).value_or(Stamp{});
    if (place == change.path || !present.has_type_of(change.after)) return false;
    content = {Content::Kind::live, place};
    change.source = place;
    change.after = present;
    altered_.push_back(change.path);
    return true;
  }

  std::string objection(const Change& change, const Chain& chain) {
    if (chain.has_gap) return "was changed by someone else between the calls";
    if (chain.last.is_doubtful) return "may also have been changed by someone else";
    const bool is_as_left =
        timeline_.is_as_left(change.path, chain.last, change.before, [&] { return change.path; }) ||
        timeline_.is_byproduct(change.path, change.before);
    return is_as_left ? "" : what_happened(chain.last.stamp, change.before);
  }

  Result<> revert_folder(Change change, const Attributes& goal, const Chain& chain) {
    BW_TRY(const Attributes present, read_attributes(disk_, change.path));
    if (present.has_access_of(goal)) return {};
    // If the call removed it, this is someone else's folder, and it keeps its mode.
    if (!chain.last.stamp.is_folder()) return {};
    if (!terms_.overrides && present.stamp.mode != chain.last.stamp.mode) {
      object(change.path, "was changed meanwhile");
      return {};
    }
    edit(change.path, present, goal);
    changes_.emplace(change.path, std::move(change));
    return {};
  }

  void edit(const std::string& path, const Attributes& present, Attributes goal) {
    goal.stamp.modified = kLeaveTimes;
    result_.edits[path] = {present, std::move(goal)};
  }

  bool is_leaving(const std::string& path) const {
    const auto change = changes_.find(path);
    return change != changes_.end() && !change->second.after.exists();
  }

  /// A folder stays while it holds anything that stays.
  Result<> spare_folders_in_use() {
    Strings folders;
    for (const auto& [path, change] : std::views::reverse(changes_)) {
      if (change.before.is_folder() && !change.after.is_folder()) folders.push_back(path);
    }
    for (const std::string& folder : folders) {
      BW_TRY(const Strings names, disk_.list(folder));
      const auto staying = std::ranges::find_if(
          names, [&](const std::string& name) { return !is_leaving(join_path(folder, name)); });
      if (staying == names.end()) continue;
      if (changes_[folder].after.exists() && result_.conflicts.empty())
        object(join_path(folder, *staying), "was made meanwhile, in a folder that would be replaced");
      changes_.erase(folder);
    }
    return {};
  }

  Result<> check_parents() {
    for (const auto& [path, change] : changes_) {
      if (change.before.exists() || !result_.conflicts.empty()) continue;
      const std::string parent{parent_path(path)};
      const auto planned = changes_.find(parent);
      BW_TRY(const Stamp folder, planned == changes_.end() ? disk_.stamp(parent) : planned->second.after);
      if (!folder.is_folder()) object(path, "is in a folder that was removed meanwhile");
    }
    return {};
  }

  /// Decides which names get a live file, which share a copy, and which time a copy has.
  Result<> share_files() {
    std::map<FileId, std::string> sources;
    const std::int64_t now = next_moment();
    for (auto& [path, change] : changes_) {
      if (!has_content(change.after)) continue;
      Origin& origin = result_.origins[path];
      const auto holder = changes_.find(origin.path);
      origin.moves &= holder != changes_.end();
      if (origin.moves) {
        // The second name moves its change time.
        if (origin.path != path) holder->second.before.links = std::max(holder->second.before.links, 2U);
        BW_TRY(const Attributes present, read_attributes(disk_, origin.path));
        if (!present.stamp.has_access_of(change.after)) edit(path, present, {change.after, present.xattrs});
        continue;
      }
      // Names share a copy only if they had the same content, which an inode's number alone doesn't say.
      const std::string& first = sources.try_emplace(id_of(change.after), origin.path).first->second;
      if (first != origin.path && !have_same_content(disk_, first, origin.path)) change.after.links = 1;
      // With its old time, a source file would look older than what was built from the version that goes.
      if (change.before.is_file() && change.after.is_file() && !is_git_data(path) &&
          looks_like_text(disk_, origin.path))
        change.after.modified = now;
    }
    return {};
  }

  /// Makes a name come back as a link to the live file at `path`, if that is still as the name's file was.
  bool joins(const Change& change, const std::string& path, const Stamp& stamp) {
    Origin& origin = result_.origins[change.path];
    const bool is_same = stamp.has_access_of(change.after) && have_same_content(disk_, origin.path, path) &&
                         have_same_xattrs(disk_, origin.path, path);
    if (is_same) origin = {path, {}, true};
    return is_same;
  }

  /// A file that lost only some of its names gets them back as hard links, if it is still as it was.
  void rejoin_names() {
    std::map<FileId, std::vector<const Change*>> lost;
    for (const auto& [path, change] : changes_) {
      if (change.after.is_file() && change.after.links > 1 && !result_.origins[path].moves)
        lost[lasting_id(change.after)].push_back(&change);
    }
    for (const auto& [path, change] : changes_) {
      const auto file = change.after.is_file() ? lost.find(lasting_id(change.after)) : lost.end();
      if (file == lost.end() || !result_.origins[path].moves) continue;
      const std::string live = result_.origins[path].path;
      std::erase_if(file->second, [&](const Change* other) { return joins(*other, live, change.after); });
      if (file->second.empty()) lost.erase(file);
    }
    std::erase_if(lost, [](const auto& file) { return file.second.size() >= file.second[0]->after.links; });
    if (lost.empty()) return;
    const Lineage lineage{Catalog{setup_.state_dir, setup_.workspace}};
    std::map<FileId, std::vector<const Change*>> wanted;
    for (const auto& [id, changes] : lost) {
      if (lasting_id(changes[0]->before) == id) shared_.push_back(changes[0]->path);
      std::ranges::copy(changes, std::back_inserter(wanted[lineage.original_of(changes[0]->after)]));
    }
    search(disk_, setup_, setup_.workspace, [&](const std::string& path, const Stamp& stamp) {
      const auto file = changes_.contains(path) ? wanted.end() : wanted.find(lineage.original_of(stamp));
      if (file == wanted.end()) return true;
      std::erase_if(file->second, [&](const Change* change) { return joins(*change, path, stamp); });
      if (file->second.empty()) wanted.erase(file);
      return !wanted.empty();
    });
  }

  Disk& disk_;
  Timeline& timeline_;
  const Setup& setup_;
  Terms terms_;
  ByPath<Change> changes_;
  std::size_t silent_ = 0;
  int pauses_left_ = 50;
  Strings overtaken_;
  Strings left_out_;
  Strings altered_;
  Strings shared_;
  Reversal result_;
};

}  // namespace

Result<Reversal> plan_reversal(Disk& disk, Timeline& timeline, const Setup& setup, Terms terms,
                               const Progress& progress) {
  return Planner{disk, timeline, setup, terms}.run(progress);
}

}  // namespace blastwall::history
