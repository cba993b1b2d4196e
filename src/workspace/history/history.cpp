#include "workspace/history/history.hpp"

#include <sys/file.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/history/file_tools.hpp"
#include "workspace/history/hard_links.hpp"
#include "workspace/history/reverting.hpp"
#include "workspace/history/space.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/file_pair.hpp"
#include "workspace/transaction/recovery.hpp"

namespace blastwall::history {
namespace {

using Kind = SpanName::Kind;

bool has_effect(const SpanName& name, Effect least) {
  const Result<std::optional<Span>> span = Span::read(name.folder);
  // One that can't be read is chosen, so that the reason is told.
  return !span || (*span && std::ranges::any_of((*span)->entries(), [&](const Entry& entry) {
    const Effect expected = entry.is_background ? Effect::byproduct : Effect::changed;
    return (entry.after ? entry.after->effect : expected) >= least;
  }));
}

bool has_changes(const SpanName& name) { return has_effect(name, Effect::byproduct); }
bool has_own_changes(const SpanName& name) { return has_effect(name, Effect::changed); }

std::vector<SpanName> spans_of(const Catalog& catalog, const std::string& run_id) {
  std::vector<SpanName> spans = catalog.spans();
  if (!run_id.empty()) std::erase_if(spans, [&](const SpanName& span) { return span.run_id != run_id; });
  return spans;
}

std::vector<SpanName> standing_in(const Catalog& catalog, Kind kind, const std::string& run_id) {
  std::vector<SpanName> spans = spans_of(catalog, run_id);
  const std::set<std::string> taken_back = catalog.taken_back(spans);
  std::erase_if(spans, [&](const SpanName& span) {
    return span.kind != kind || taken_back.contains(span.folder) ||
           (kind != Kind::call && catalog.reverted_by(span).empty());
  });
  drop_awaited(catalog, spans);
  return spans;
}

Plan plan_of(Reversal& reversal, const SpanName& span) {
  std::vector<Change> swapped = reversal.changes;
  std::erase_if(swapped, [](const Change& change) { return change.source == change.path; });
  Plan plan{.id = new_uuid(),
            .run_id = span.run_id,
            .undo_folder = span.folder,
            .changes = reversal.count,
            .swaps = swaps_for(swapped, span.folder),
            .folders = reversal.edits};
  for (Swap& swap : plan.swaps) {
    for (auto& [inside, node] : swap.incoming) node.origin = reversal.origins[swap.path + inside];
  }
  return plan;
}

/// An undo is recorded like a call, with what it takes out as the versions. Returns the names that it will
/// store of files that only move, which must not stay.
Strings record(Span& span, const Reversal& reversal, const Plan& plan, Space& space) {
  for (const Change& change : reversal.changes) {
    const auto edit = reversal.edits.find(change.path);
    Attributes before{change.before};
    if (change.before.is_folder()) {
      Disk disk;
      before.xattrs = edit != reversal.edits.end()
                          ? edit->second.before.xattrs
                          : read_attributes(disk, change.path).value_or(before).xattrs;
    }
    const std::size_t index = span.add(Entry{change.path, next_moment(), std::move(before)});
    span.settle(index, {next_moment(), change.after, Effect::changed});
  }
  std::set<std::string> moving;
  for (const auto& [path, origin] : reversal.origins) {
    if (origin.moves) moving.insert(origin.path);
  }
  Strings aliases;
  for (const Swap& swap : plan.swaps) {
    for (const auto& [inside, node] : swap.outgoing) {
      if (!has_content(node.stamp)) continue;
      span.add(
          Version{next_moment(), node.stamp, Version::Kind::kept, concat(file_name(swap.stored), inside)});
      if (moving.contains(swap.path + inside)) aliases.push_back(swap.stored + inside);
      if (!moving.contains(swap.path + inside)) space.count(node.stamp.bytes_used);
    }
  }
  return aliases;
}

Result<Applied> carry_out(Disk& disk, const Setup& setup, const SpanName& name, Reversal& reversal,
                          const ApplyHooks& hooks) {
  BW_TRY(Space space, Space::open(setup));
  BW_TRY(Span span, Span::create(name.folder));
  Plan plan = plan_of(reversal, name);
  const Strings aliases = record(span, reversal, plan, space);
  BW_CHECK(span.save());
  BW_TRY(Applied applied, apply(disk, Shelf{setup.state_dir}, std::move(plan), hooks));
  if (!applied.conflicts.empty()) return applied;
  for (const std::string& alias : aliases) {
    if (disk.stamp(alias).value_or(Stamp{}).links > 1) static_cast<void>(disk.remove(alias));
  }
  Strings shared;
  for (const Version& version : span.versions()) {
    if (version.stamp.links > 1) shared.push_back(span.path_of(version));
  }
  detach(disk, shared);
  for (std::size_t index = 0; index < span.entries().size(); ++index) {
    const Stamp& goal = reversal.changes[index].after;
    if (const Result<Stamp> left = disk.stamp(span.entries()[index].path))
      span.settle(index, {.time = next_moment(),
                          .stamp = *left,
                          .effect = Effect::changed,
                          .stands_for = goal.is_file() ? lasting_id(goal) : FileId{}});
  }
  static_cast<void>(span.save());  // The results that were foreseen will do.
  return applied;
}

}  // namespace

std::optional<SpanName> last_standing(const Catalog& catalog, Kind kind, const std::string& run_id) {
  std::vector<SpanName> spans = standing_in(catalog, kind, run_id);
  std::ranges::reverse(spans);
  auto last = kind == Kind::call ? std::ranges::find_if(spans, has_own_changes) : spans.begin();
  if (last == spans.end()) last = std::ranges::find_if(spans, has_changes);
  return last == spans.end() ? std::nullopt : std::optional{*last};
}

Result<std::vector<Change>> History::changes(std::optional<std::uint64_t> call,
                                             const Progress& progress) const {
  std::vector<SpanName> spans = call ? catalog_.spans() : standing_in(catalog_, Kind::call, setup_.run_id);
  std::erase_if(spans, [&](const SpanName& span) {
    return span.run_id != setup_.run_id || span.kind != Kind::call || span.call != call.value_or(span.call);
  });
  drop_awaited(catalog_, spans);
  settle_abandoned(setup_, spans);
  Disk disk;
  BW_TRY(Timeline timeline, Timeline::read(disk, catalog_, spans));
  const ByPath<Chain> chains = timeline.chains(true);
  std::vector<Change> changes;
  for (const auto& [path, chain] : chains) {
    if (progress) progress("comparing", changes.size() + 1, chains.size());
    const Content earlier = timeline.before(*chain.first);
    Change change{
        path, timeline.after(chain.last).path, chain.first->before.stamp, chain.last.stamp, "", earlier.path};
    const Stamp present =
        has_content(change.after) && change.source.empty() ? disk.stamp(path).value_or(Stamp{}) : Stamp{};
    if (present.exists() && timeline.is_as_left(path, chain.last, present, [&] { return path; }))
      change.source = path;
    const bool is_back = change.before.mode == change.after.mode &&
                         (!change.after.exists() || (!earlier.path.empty() && !change.source.empty() &&
                                                     have_same_content(disk, earlier.path, change.source)));
    if (!chain.is_changed || is_back) continue;
    if (has_content(change.after) && change.source.empty())
      change.conflict = "was changed meanwhile, and the call's version is gone";
    if (chain.has_gap) change.conflict = "was also changed by someone else between the calls";
    changes.push_back(std::move(change));
  }
  return changes;
}

Result<Reverted> History::undo(const Choice& choice, const Manner& manner) const {
  const auto choose = [&] {
    std::vector<SpanName> spans = standing_in(catalog_, Kind::call, setup_.run_id);
    std::optional<std::uint64_t> call = choice.call;
    for (const auto counts : {has_own_changes, has_changes}) {
      for (auto span = spans.rbegin(); !call && !choice.all && span != spans.rend(); ++span) {
        settle_abandoned(setup_, {*span});
        if (counts(*span)) call = span->call;
      }
    }
    if (!choice.all) std::erase_if(spans, [&](const SpanName& span) { return span.call != call; });
    settle_abandoned(setup_, spans);
    return spans;
  };
  Strings unconfirmed = unconfirmed_changes(
      setup_, [&](std::uint64_t call) { return manner.overrides && (choice.all || choice.call == call); });
  BW_TRY(Reverted done, revert(choose, Kind::undo, manner, choice.all));
  std::ranges::move(unconfirmed, std::back_inserter(done.applied.notes));
  return done;
}

void History::settle() const { settle_abandoned(setup_, standing_in(catalog_, Kind::call, setup_.run_id)); }

bool History::is_empty() const { return spans_of(catalog_, setup_.run_id).empty(); }

Result<Reverted> History::redo(const Manner& manner) const {
  const auto choose = [&] {
    const std::optional<SpanName> last = last_standing(catalog_, Kind::undo, setup_.run_id);
    return last ? std::vector{*last} : std::vector<SpanName>{};
  };
  return revert(choose, Kind::redo, manner, true);
}

Result<Reverted> History::revert(const Chooser& choose, Kind kind, const Manner& manner,
                                 bool is_whole_run) const {
  const Shelf shelf{setup_.state_dir};
  BW_CHECK(make_folders(shelf.folder()));
  BW_TRY(const Lock turn, Lock::take(shelf.folder(), LOCK_EX));
  BW_TRY(Strings notes, recover(shelf, manner.hooks));
  std::vector<SpanName> spans = choose();
  Reverted done;
  // What its writer adds later could never be undone.
  std::erase_if(spans, [&](const SpanName& span) {
    const bool is_live = Span::has_writer(span.folder);
    done.waits_for_writers |= is_live && (is_whole_run ? has_changes(span) : has_own_changes(span));
    return is_live;
  });
  if (done.waits_for_writers) return done;
  std::set<std::uint64_t> calls;
  for (const SpanName& span : kind == Kind::redo && !spans.empty() ? catalog_.reverted_by(spans[0]) : spans) {
    if (!has_changes(span)) continue;
    if (manner.running_calls.contains(span.call))
      return fail(concat("call ", std::to_string(span.call), " is still running; wait for it, or end it"));
    calls.insert(span.call);
  }
  done.calls.assign(calls.begin(), calls.end());
  done.applied.nothing_to_undo = calls.empty();
  Disk disk;
  BW_TRY(Timeline timeline, Timeline::read(disk, catalog_, spans));
  const Terms terms{manner.overrides, is_whole_run || std::ranges::none_of(spans, has_own_changes),
                    manner.has_no_writers};
  BW_TRY(Reversal reversal, plan_reversal(disk, timeline, setup_, terms, manner.hooks.progress));
  done.waits_for_writers = reversal.has_open_files;
  done.applied.conflicts = std::move(reversal.conflicts);
  if (!calls.empty() && !done.waits_for_writers && done.applied.conflicts.empty()) {
    BW_TRY(const SpanName name, catalog_.make(setup_.run_id, kind));
    Result<Applied> applied = Catalog::set_reverted(name, spans).and_then([&] {
      return carry_out(disk, setup_, name, reversal, manner.hooks);
    });
    // While the journal stands, what lies in the span may be the only copy.
    if (!exists(name.folder + "/record") && !exists(shelf.journal())) Span::remove(name.folder);
    shelf.empty_trash();
    BW_TRY(done.applied, std::move(applied));
    done.changes = std::move(reversal.changes);
    std::ranges::move(reversal.notes, std::back_inserter(notes));
  }
  done.applied.notes.insert(done.applied.notes.begin(), notes.begin(), notes.end());
  return done;
}

}  // namespace blastwall::history
