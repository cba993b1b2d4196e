#include "workspace/history/span_writer.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/copier.hpp"

namespace blastwall::history {
namespace {

constexpr std::uint64_t kBytesPerEntry = 256;
constexpr std::uint64_t kQuickCopy = std::uint64_t{64} << 10;

std::string mebibytes(std::uint64_t bytes) { return concat(std::to_string(bytes >> 20U), " MiB"); }

}  // namespace

SpanWriter::SpanWriter(Workbench& bench, SpanName name, Span span)
    : bench_{bench}, name_{std::move(name)}, span_{std::move(span)}, marks_(span_.entries().size()) {
  for (std::size_t index = 0; index < marks_.size(); ++index) {
    const Entry& entry = span_.entries()[index];
    by_path_[entry.path] = index;
    marks_[index].is_by_call = !entry.is_background;
    if (entry.before.stamp.exists())
      files_.try_emplace(id_of(entry.before.stamp), File{entry.before.stamp, entry.time})
          .first->second.entries.push_back(index);
    if (!entry.after || entry.after->is_provisional) {
      marks_[index].state = State::unsettled;
      unsettled_.push_back(index);
    } else {
      unreported_.push_back(index);
    }
  }
  for (std::size_t index = 0; index < span_.versions().size(); ++index) {
    const auto file = files_.find(id_of(span_.versions()[index].stamp));
    if (file != files_.end() && !file->second.version) file->second.version = index;
  }
  // The journal doesn't say which files were changed in place.
  for (auto& [id, file] : files_) file.is_changed_in_place = true;
}

/// The journal says so too, or after a crash the earlier result would pass for the last.
void SpanWriter::unsettle(std::size_t entry) {
  if (marks_[entry].state != State::settled) return;
  marks_[entry].state = State::unsettled;
  unsettled_.push_back(entry);
  if (std::optional<After> after = span_.entries()[entry].after) {
    after->is_provisional = true;
    span_.settle(entry, *after);
  }
}

void SpanWriter::expect_more(std::size_t entry) {
  unsettle(entry);
  marks_[entry].is_by_call |= !bench_.is_background;
  marks_[entry].is_left_open = false;
}

void SpanWriter::add_entry(const std::string& path, std::int64_t time, Attributes before) {
  const std::size_t index = by_path_[path] =
      span_.add(Entry{path, time, std::move(before), {}, bench_.is_background});
  marks_.emplace_back();
  expect_more(index);
  bench_.space.count(kBytesPerEntry);
}

Result<> SpanWriter::note(const std::string& path, const Stamp& stamp) {
  const bool is_file = stamp.exists() && !stamp.is_folder();
  auto file = is_file ? files_.find(id_of(stamp)) : files_.end();
  if (const auto known = by_path_.find(path); known != by_path_.end()) {
    const std::optional<After>& left = span_.entries()[known->second].after;
    const bool is_ours = marks_[known->second].state == State::settled
                             ? left && stamp.looks_like(left->stamp)
                             : !stamp.is_file() || file != files_.end();
    if (is_ours) {
      expect_more(known->second);
      if (is_file && file == files_.end()) arrives(id_of(stamp), path, true);
      if (is_file) static_cast<void>(renew(id_of(stamp), false));
      return {};
    }
    // Someone else has changed it meanwhile, and their version is kept too.
    release(path, stamp);
    file = files_.end();
  }
  if (!is_file) {
    BW_TRY(Attributes before, stamp.is_folder() ? read_attributes(bench_.stamper.disk, path) : Attributes{});
    add_entry(path, next_moment(), std::move(before));
    return {};
  }
  // Another name of a file has changed along with the first.
  const bool is_other_name = file != files_.end() && file->second.first.exists();
  if (!is_other_name) file = files_.insert_or_assign(id_of(stamp), File{stamp, next_moment()}).first;
  add_entry(path, file->second.time, {file->second.first});
  file->second.entries.push_back(by_path_[path]);
  static_cast<void>(renew(file->first, false));
  return {};
}

void SpanWriter::arrives(FileId file, const std::string& path, bool is_new) {
  const auto known = by_path_.find(path);
  if (known == by_path_.end() || (!is_new && !files_.contains(file))) return;
  if (is_new) files_[file] = {};
  if (std::vector<std::size_t>& entries = files_[file].entries; !contains(entries, known->second))
    entries.push_back(known->second);
}

bool SpanWriter::renew(FileId file, bool needs_version) {
  const auto known = files_.find(file);
  if (known == files_.end() || (needs_version && (known->second.is_linked || !known->second.is_covered())))
    return false;
  for (const std::size_t entry : known->second.entries) {
    // A name that the file has left keeps its result, which someone else may have overtaken since.
    const std::optional<After>& left = span_.entries()[entry].after;
    if (left && id_of(left->stamp) == file) expect_more(entry);
  }
  return true;
}

void SpanWriter::release(const std::string& path, const Stamp& stamp) {
  // Its other names must be on record too before they change again.
  const auto file = stamp.links > 1 ? files_.find(id_of(stamp)) : files_.end();
  if (file != files_.end() && file->second.is_changed_in_place && !std::exchange(is_releasing_, true)) {
    const auto settle_names = [&] {
      for (const std::size_t entry : std::vector{files_[id_of(stamp)].entries}) {
        if (marks_[entry].state != State::settled) settle_one(entry, {});
      }
    };
    settle_names();
    add_other_names();
    settle_names();
    static_cast<void>(bench_.stamper.stamp(path));  // The caller counts on its folder being the open one.
    is_releasing_ = false;
  }
  if (const auto known = by_path_.find(path); known != by_path_.end()) {
    if (marks_[known->second].state != State::settled) settle_one(known->second, {});
    by_path_.erase(known);
  }
  files_.erase(id_of(stamp));
}

void SpanWriter::expect_change(FileId file) {
  if (const auto known = files_.find(file); known != files_.end()) known->second.is_changed_in_place = true;
}

bool SpanWriter::is_as_kept(const Stamp& stamp) const {
  const auto file = files_.find(id_of(stamp));
  return file != files_.end() && stamp.is_still(file->second.first);
}

std::string SpanWriter::version_of(const Stamp& stamp) const {
  const auto file = files_.find(id_of(stamp));
  if (file == files_.end() || !file->second.version) return "";
  const Version& version = span_.versions()[*file->second.version];
  return version.kind == Version::Kind::too_large ? "" : span_.path_of(version);
}

Result<> SpanWriter::store(const std::string& path, const Stamp& stamp, const std::string& to,
                           const Keeping& how, File& file) {
  if (!how.same_as.empty() && link(how.same_as.c_str(), to.c_str()) == 0) return {};
  if (how.may_link) {
    if (!folder_) folder_ = open_file(span_.folder(), O_PATH | O_DIRECTORY).value_or(Fd{});
    // A name that another could still write to is no version, but better than none for a very large file.
    file.is_linked = (stamp.links == 1 || !stamp.is_file() || stamp.bytes_used > kLargestCopy) &&
                     linkat(bench_.stamper.folder().get(), &path[path.rfind('/') + 1], folder_.get(),
                            &to[to.rfind('/') + 1], 0) == 0;
    if (file.is_linked) return {};
  }
  Result<> copied;
  // A copy that a kill cuts short must not pass for the version.
  const std::string draft = to + ".part";
  const auto copy = [&] { copied = Copier{bench_.stamper.disk}.copy(path, stamp, draft); };
  stamp.bytes_used > kQuickCopy ? bench_.take_long(copy) : copy();
  if (copied && rename(draft.c_str(), to.c_str()) != 0) copied = fail(errno, "write", to);
  if (!copied) unlink(draft.c_str());
  return copied;
}

Result<> SpanWriter::keep(const std::string& path, const Stamp& stamp, const Keeping& how) {
  const auto known = files_.find(id_of(stamp));
  if (known == files_.end() || S_ISSOCK(stamp.mode)) return save();
  File& file = known->second;
  if (file.is_covered()) return save();

  Space& space = bench_.space;
  const std::uint64_t bytes = stamp.bytes_used;
  const auto make_room = [&](bool disk_is_full) {
    bool has_room = false;
    bench_.take_long([&] { has_room = space.make_room(bytes, disk_is_full); });
    return has_room;
  };
  if (!space.take(bytes) && !(make_room(false) && space.take(bytes))) {
    return fail(
        concat("history has reached its limit of ", mebibytes(bench_.setup.most_bytes),
               bytes > bench_.setup.most_bytes ? ", which is less than this file holds; remove it yourself"
                                               : ", and only that of live runs is left; start a new run",
               ", or raise history_max_bytes"),
        Errno{EDQUOT});
  }
  const Version version{next_moment(), file.first,
                        how.is_output ? Version::Kind::output : Version::Kind::kept,
                        concat(how.is_output ? kOutputPrefix : "", std::to_string(span_.versions().size()))};
  span_.add(version);
  const auto attempt = [&] {
    return save().and_then([&] { return store(path, stamp, span_.path_of(version), how, file); });
  };
  Result<> stored = attempt();
  if (!stored && contains(std::array{ENOSPC, EDQUOT}, stored.error().error_number()) && make_room(true))
    stored = attempt();
  if (stored) {
    file.version = span_.versions().size() - 1;
  } else {
    space.give_back(bytes);
  }
  return stored;
}

void SpanWriter::give_up_on(const Stamp& stamp) {
  drop_link(id_of(stamp));
  const auto known = files_.find(id_of(stamp));
  if (known == files_.end() || known->second.is_covered()) return;
  known->second.version = span_.versions().size();
  span_.add(Version{next_moment(), known->second.first, Version::Kind::too_large});
}

void SpanWriter::drop_link(FileId file) {
  const auto known = files_.find(file);
  if (known == files_.end() || !known->second.version || !std::exchange(known->second.is_linked, false))
    return;
  unlink(span_.path_of(span_.versions()[*known->second.version]).c_str());
  bench_.space.give_back(known->second.first.bytes_used);
  known->second.version.reset();
}

}  // namespace blastwall::history
