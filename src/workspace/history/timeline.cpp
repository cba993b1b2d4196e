#include "workspace/history/timeline.hpp"

#include "workspace/transaction/content.hpp"
#include "workspace/transaction/file_pair.hpp"
#include "workspace/transaction/git_objects.hpp"

namespace blastwall::history {

Result<Timeline> Timeline::read(Disk& disk, const Catalog& catalog, const std::vector<SpanName>& chosen) {
  Timeline timeline{disk, catalog};
  for (const SpanName& name : chosen) {
    BW_TRY(std::optional<Span> span, Span::read(name.folder));
    if (span) timeline.index(timeline.chosen_.emplace_back(Chosen{name, std::move(*span)}).span);
  }
  return timeline;
}

void Timeline::index(const Span& span) {
  std::set<FileId> changed_in_place;
  for (const Entry& entry : span.entries()) {
    if (entry.after && entry.after->effect == Effect::changed &&
        id_of(entry.after->stamp) == id_of(entry.before.stamp))
      changed_in_place.insert(id_of(entry.before.stamp));
  }
  for (const Version& version : span.versions())
    versions_.try_emplace(
        {lasting_id(version.stamp), version.time},
        Stored{version, span.path_of(version), changed_in_place.contains(id_of(version.stamp))});
  for (const Entry& entry : span.entries()) {
    if (entry.after && has_content(entry.after->stamp))
      names_.emplace(lasting_id(entry.after->stamp), entry.path);
    if (entry.after && entry.after->effect == Effect::byproduct &&
        byproducts_[entry.path].time < entry.after->time)
      byproducts_[entry.path] = *entry.after;
  }
}

void Timeline::read_later_spans() {
  has_later_spans_ = true;
  std::set<std::string> read;
  for (const Chosen& chosen : chosen_) read.insert(chosen.name.folder);
  for (const SpanName& name : catalog_.spans()) {
    if (read.empty() || name.folder < *read.begin() || read.contains(name.folder)) continue;
    if (const auto span = Span::read(name.folder); span && *span) index(**span);
  }
}

/// Content is kept before it changes, so the first version from that time on has it. With no such version,
/// the file itself still has it.
Content Timeline::find_in_index(const Stamp& stamp, std::int64_t time, bool needs_same_time) const {
  const FileId file = lasting_id(stamp);
  bool is_missing = false;
  const auto fits = [&](const Stamp& other) {
    return other.has_type_of(stamp) && other.size == stamp.size &&
           (other.modified == stamp.modified || !(needs_same_time || is_missing));
  };
  for (auto next = versions_.lower_bound({file, time}); next != versions_.end() && next->first.first == file;
       ++next) {
    const auto& [version, path, was_overwritten] = next->second;
    if (!fits(version.stamp)) continue;
    if (version.kind != Version::Kind::too_large && disk_->stamp(path).value_or(Stamp{}).exists())
      return {Content::Kind::stored, path};
    if (version.kind != Version::Kind::kept) return {Content::Kind::left_out};
    // A version that turned out not to be needed is removed. Any other is lost, as after a power cut.
    is_missing |= was_overwritten;
  }
  for (auto [name, end] = names_.equal_range(file); name != end; ++name) {
    const Stamp present = disk_->stamp(name->second).value_or(Stamp{});
    // After a write that put the time back, only the change time differs.
    const bool is_unwritten = !needs_same_time || present.changed == stamp.changed;
    if (lasting_id(present) == file && fits(present) && is_unwritten &&
        (present.modified == stamp.modified || has_later_spans_))
      return {Content::Kind::live, name->second};
  }
  return {};
}

Content Timeline::find(const Stamp& stamp, std::int64_t time, bool needs_same_time) {
  if (!has_content(stamp)) return {};
  Content found = find_in_index(stamp, time, needs_same_time);
  if (found.kind != Content::Kind::gone || has_later_spans_) return found;
  read_later_spans();
  return find_in_index(stamp, time, needs_same_time);
}

bool Timeline::is_as_left(const std::string& path, const After& left, const Stamp& stamp,
                          const std::function<std::string()>& content) {
  if (stamp.mode != left.stamp.mode) return false;
  if (!has_content(stamp) || stamp.is_still(left.stamp)) return true;
  // Git sets a new time on an object that it would have written again.
  if (is_git_object(path) && stamp.size == left.stamp.size) return true;
  const std::string kept = after(left).path;
  const std::string present = kept.empty() ? "" : content();
  if (present.empty()) return stamp.size == left.stamp.size && stamp.modified == left.stamp.modified;
  return have_same_content(*disk_, kept, present) || stage_the_same(*disk_, path, kept, present);
}

Strings Timeline::foreign_paths() const {
  std::set<std::string> paths;
  for (const Chosen& chosen : chosen_) {
    for (const Entry& entry : chosen.span.entries()) {
      if (entry.after && entry.after->effect == Effect::foreign) paths.insert(entry.path);
    }
  }
  return {paths.begin(), paths.end()};
}

bool Timeline::is_byproduct(const std::string& path, const Stamp& stamp) {
  if (!has_later_spans_) read_later_spans();
  const auto left = byproducts_.find(path);
  return left != byproducts_.end() && stamp.is_still(left->second.stamp);
}

std::string Timeline::last_place(const Stamp& stamp) const {
  const auto [first, end] = names_.equal_range(lasting_id(stamp));
  return first == end ? "" : std::prev(end)->second;
}

Chain Timeline::chain_of(const std::string& path, const std::vector<Step>& all, bool with_byproducts) {
  Chain chain;
  const SpanName* first_span = nullptr;
  for (const Step& step : all) {
    const Entry& entry = *step.entry;
    // With no result, its writer is still at work.
    const After left = entry.after
                           ? *entry.after
                           : After{entry.time, disk_->stamp(path).value_or(Stamp{}), Effect::changed, true};
    if (left.effect == Effect::byproduct && !with_byproducts && !chain.is_changed) continue;
    const bool follows = chain.is_changed &&
                         is_as_left(path, chain.last, entry.before.stamp, [&] { return before(entry).path; });
    // Within one call, the version that someone else put there is the one to go back to.
    const bool is_same_call = first_span != nullptr && first_span->call == step.span->call;
    const bool starts_anew =
        chain.first == nullptr ||
        (chain.is_changed
             ? !follows && (is_same_call || (chain.is_byproduct && left.effect == Effect::changed))
             : !entry.before.stamp.is_still(chain.last.stamp));
    if (starts_anew) {
      chain = {&entry};
      first_span = step.span;
    } else if (chain.is_changed && !follows) {
      // What only touched someone else's version doesn't make that the sandbox's.
      if (left.effect != Effect::changed) continue;
      chain.has_gap = true;
    }
    chain.last = left;
    chain.is_changed |= left.effect >= Effect::byproduct;
    chain.is_byproduct &= left.effect != Effect::changed;
  }
  return chain;
}

ByPath<Chain> Timeline::chains(bool with_byproducts) {
  ByPath<std::vector<Step>> steps;
  for (const Chosen& chosen : chosen_) {
    for (const Entry& entry : chosen.span.entries()) {
      if (!entry.after || entry.after->effect > Effect::foreign)
        steps[entry.path].push_back({&entry, &chosen.name});
    }
  }
  ByPath<Chain> chains;
  for (auto& [path, all] : steps) {
    std::ranges::stable_sort(all, {}, [](const Step& step) { return step.entry->time; });
    if (const Chain chain = chain_of(path, all, with_byproducts); chain.first != nullptr)
      chains.emplace_hint(chains.end(), path, chain);
  }
  return chains;
}

}  // namespace blastwall::history
