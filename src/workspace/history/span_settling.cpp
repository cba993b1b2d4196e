// The half of SpanWriter that records how paths were left. It does so soon after a program has finished with
// them, so that a person's later edit is not taken for the program's.
#include <ranges>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/history/byproducts.hpp"
#include "workspace/history/hard_links.hpp"
#include "workspace/history/span_writer.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/file_pair.hpp"

namespace blastwall::history {
namespace {

/// A write through a mapping may move no time, so up to this size the bytes are compared all the same.
constexpr std::uint64_t kLargestAlwaysCompared = std::uint64_t{16} << 20;
// So many results of a span are kept too, so that its diff stays exact after a person's edit.
constexpr std::size_t kMostResults = 64;
constexpr std::uint64_t kLargestResult = std::uint64_t{1} << 20;

}  // namespace

Effect SpanWriter::effect_on(const Entry& entry, const Stamp& now) {
  const Stamp& then = entry.before.stamp;
  Disk& disk = bench_.stamper.disk;
  if (!then.exists() && !now.exists()) return Effect::none;
  if (!then.has_access_of(now) || is_relinked(then, now)) return Effect::changed;
  if (now.is_folder()) {
    const auto present = read_attributes(disk, entry.path);
    return present && present->xattrs == entry.before.xattrs ? Effect::none : Effect::changed;
  }
  const std::string version = version_of(then);
  const bool is_same_file = id_of(then) == id_of(now);
  if (is_same_file && now.is_still(then) && (version.empty() || now.size > kLargestAlwaysCompared))
    return Effect::none;
  if (version.empty()) {
    const auto file = files_.find(id_of(then));
    const bool was_written = file == files_.end() || file->second.version;
    if (is_same_file && now.looks_like(then)) return Effect::none;
    return is_same_file && !was_written ? Effect::silent : Effect::changed;
  }
  // An open file may have grown between its stamp and its copy.
  if (now.size == then.size && have_same_content(disk, version, entry.path)) {
    if (!have_same_xattrs(disk, version, entry.path)) return Effect::changed;
    return now.looks_like(then) ? Effect::none : Effect::silent;
  }
  return stage_the_same(disk, entry.path, version, entry.path) ? Effect::silent : Effect::changed;
}

/// Nothing of a person's may be at stake.
bool SpanWriter::is_byproduct(const Entry& entry, const Stamp& now) {
  const Stamp& then = entry.before.stamp;
  const bool is_folder = now.exists() ? now.is_folder() : then.is_folder();
  if (is_in_output_folder(is_folder ? entry.path : parent_path(entry.path), bench_.setup.workspace) &&
      (!has_content(then) || bench_.outputs.contains(id_of(then))))
    return true;
  const bool has_grown = !then.exists() || (id_of(then) == id_of(now) && now.size > then.size);
  return now.is_file() && has_grown && is_log(bench_.stamper.disk, entry.path);
}

void SpanWriter::settle_one(std::size_t index, const OpenTest& is_open) {
  const Entry& entry = span_.entries()[index];
  Mark& mark = marks_[index];
  Result<Stamp> now = bench_.stamper.stamp(entry.path);
  if (mark.is_left_open && entry.after && now && id_of(*now) != id_of(entry.after->stamp)) {
    // No change was announced, so someone else has replaced or removed it.
    After last = *entry.after;
    last.is_provisional = mark.is_left_open = false;
    mark.state = State::settled;
    return span_.settle(index, last);
  }
  // A new hard link changes with its file from now on.
  if (now && has_content(*now)) arrives(id_of(*now), entry.path, false);
  const Writers writers = now && now->is_file() && is_open ? is_open(entry.path, *now) : Writers{};
  const bool is_watched = mark.is_left_open = writers.remain;
  mark.has_other_writers |= writers.include_others;
  After after{next_moment(), now.value_or(Stamp{}), Effect::changed, is_watched, false, !now};
  if (now && (!is_watched || mark.state != State::watched)) after.effect = effect_on(entry, *now);
  if (now && after.effect == Effect::changed && !mark.is_by_call && is_byproduct(entry, *now))
    after.effect = Effect::byproduct;
  after.is_doubtful |= after.effect != Effect::none && !after.stamp.is_folder() &&
                       (after.stamp.changed > trusted_until_ || mark.has_other_writers);
  if (is_disowned_ || (mark.has_other_writers && !mark.is_by_call))
    after.effect = std::min(after.effect, Effect::foreign);

  const bool was_watched =
      std::exchange(mark.state, is_watched ? State::watched : State::settled) == State::watched;
  if (is_watched && !was_watched) watched_.push_back(index);
  constexpr std::int64_t kPauseForOpenFile = kNanosPerSecond / 4;
  if (is_watched && was_watched && entry.after && !writers.include_others &&
      (after.stamp.is_still(entry.after->stamp) || after.time < entry.after->time + kPauseForOpenFile))
    return;
  span_.settle(index, after);
  if (after.effect >= Effect::byproduct) unreported_.push_back(index);
}

void SpanWriter::settle(std::size_t count, const OpenTest& is_open) {
  bench_.stamper.forget();
  for (; count > 0 && !unsettled_.empty(); --count, unsettled_.pop_front()) {
    if (marks_[unsettled_.front()].state == State::unsettled) settle_one(unsettled_.front(), is_open);
  }
  bench_.stamper.disk.relock();
  static_cast<void>(save());  // A later try writes it, or else whoever reads the span settles it again.
}

void SpanWriter::look_at_watched(const OpenTest& is_open) {
  bench_.stamper.forget();
  for (const std::size_t index : std::vector{watched_}) {
    if (marks_[index].state == State::watched) settle_one(index, is_open);
  }
  std::erase_if(watched_, [&](std::size_t index) { return marks_[index].state != State::watched; });
  settle(0, is_open);
}

/// A file that was changed in place has changed under all its names.
void SpanWriter::add_other_names() {
  std::map<FileId, std::size_t> missing;
  for (const std::size_t index : unreported_) {
    const Entry& entry = span_.entries()[index];
    const FileId id = id_of(entry.before.stamp);
    const auto file =
        entry.before.stamp.is_file() && entry.before.stamp.links > 1 ? files_.find(id) : files_.end();
    if (file == files_.end() || file->second.is_linked || searched_.contains(id)) continue;
    const auto is_here = [&](std::size_t other) { return id_of(span_.entries()[other].before.stamp) == id; };
    const auto names = static_cast<std::size_t>(std::ranges::count_if(file->second.entries, is_here));
    if (!file->second.is_changed_in_place || names >= file->second.first.links) continue;
    searched_.insert(id);
    missing[id] = file->second.first.links - names;
  }
  if (missing.empty()) return;
  bench_.take_long([&] {
    for (const std::string& root : bench_.roots) {
      search(bench_.stamper.disk, bench_.setup, root, [&](const std::string& path, const Stamp& stamp) {
        const auto file = missing.find(id_of(stamp));
        if (file != missing.end() && !by_path_.contains(path) && note(path, stamp) && --file->second == 0)
          missing.erase(file);
        return !missing.empty();
      });
    }
  });
}

void SpanWriter::keep_result(const Entry& entry, const After& after) {
  const bool is_index = file_name(entry.path) == "index" && is_git_data(entry.path);
  const bool is_worth_it = is_index ? after.stamp.size <= kLargestAlwaysCompared
                                    : after.stamp.size <= kLargestResult && !is_git_data(entry.path) &&
                                          results_kept_ < kMostResults;
  if (!has_content(after.stamp) || after.is_provisional || !is_worth_it ||
      !bench_.space.take(after.stamp.bytes_used))
    return;
  ++results_kept_;
  const Version version{next_moment(), after.stamp, Version::Kind::kept,
                        std::to_string(span_.versions().size())};
  const std::string to = span_.path_of(version);
  Disk& disk = bench_.stamper.disk;
  if (Copier{disk}.copy(entry.path, after.stamp, to) &&
      disk.stamp(entry.path).value_or(Stamp{}).is_still(after.stamp)) {
    span_.add(version);
  } else {
    unlink(to.c_str());
  }
}

Strings SpanWriter::flush(const OpenTest& is_open) {
  // What is still open is recorded as it is now, and not as it was at the last look.
  for (const std::size_t index : std::exchange(watched_, {})) {
    if (marks_[index].state == State::watched) marks_[index].state = State::settled;
    unsettle(index);
  }
  settle(SIZE_MAX, is_open);
  add_other_names();
  settle(SIZE_MAX, is_open);
  std::ranges::sort(unreported_);
  unreported_.erase(std::ranges::unique(unreported_).begin(), unreported_.end());
  Strings changed;
  Strings unkept;
  Strings removed;
  for (const std::size_t index : std::exchange(unreported_, {})) {
    const Entry& entry = span_.entries()[index];
    if (!entry.after || entry.after->effect < Effect::byproduct) continue;
    if (entry.after->effect == Effect::changed) keep_result(entry, *entry.after);
    const bool is_gone = !entry.after->stamp.exists();
    const bool is_new = !std::exchange(marks_[index].is_reported, true);
    if (std::exchange(marks_[index].is_reported_gone, is_gone) == is_gone && !is_new) continue;
    changed.push_back(entry.path);
    if (is_gone) removed.push_back(entry.path);
    const auto file = files_.find(id_of(entry.before.stamp));
    if (is_new && file != files_.end() && file->second.version && version_of(entry.before.stamp).empty())
      unkept.push_back(entry.path);
  }
  settle(0, is_open);
  if (!changed.empty() && bench_.setup.report)
    bench_.setup.report(name_.run_id, name_.call, changed, unkept, removed);
  return first_few(unkept, [](const std::string& path) {
    return concat(
        path, " was changed in place, and its earlier version was not kept, so `undo` can't bring that back");
  });
}

void SpanWriter::hand_over(const std::string& path, const Stamp& stamp) {
  const auto known = by_path_.find(path);
  if (known == by_path_.end()) return;
  const Entry& entry = span_.entries()[known->second];
  if (!entry.after || id_of(entry.after->stamp) != id_of(stamp) || stamp.is_still(entry.after->stamp)) return;
  After after = *entry.after;
  after.time = next_moment();
  after.stamp = stamp;
  if (after.effect != Effect::foreign)
    after.effect =
        !marks_[known->second].is_by_call && is_byproduct(entry, stamp) ? Effect::byproduct : Effect::changed;
  span_.settle(known->second, after);
}

void SpanWriter::close() {
  for (const std::size_t index : watched_) {
    After after = span_.entries()[index].after.value_or(After{});
    after.stays_open = std::exchange(after.is_provisional, false);
    span_.settle(index, after);
  }
  span_.close();
  static_cast<void>(save());
  const auto has_effect = [&](std::size_t index) {
    const std::optional<After>& after = span_.entries()[index].after;
    return !after || after->effect != Effect::none;
  };
  for (const auto& [id, file] : files_) {
    const std::string version = std::ranges::any_of(file.entries, has_effect) ? "" : version_of(file.first);
    if (!version.empty() && unlink(version.c_str()) == 0) bench_.space.give_back(file.first.bytes_used);
  }
  if (std::ranges::none_of(std::views::iota(std::size_t{0}, marks_.size()), has_effect))
    Span::remove(span_.folder());
}

}  // namespace blastwall::history
