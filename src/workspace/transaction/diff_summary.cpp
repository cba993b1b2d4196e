// The two short forms of a diff.
#include "base/json.hpp"
#include "workspace/transaction/diff.hpp"
#include "workspace/transaction/file_pair.hpp"
#include "workspace/transaction/git_patch.hpp"
#include "workspace/transaction/line_diff.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kWidestName = 60;
constexpr std::size_t kWidestBar = 40;

struct LineCount {
  bool is_binary = false;
  std::size_t added = 0;
  std::size_t removed = 0;
};

Result<LineCount> count_lines(const Change& change) {
  BW_TRY(const FilePair pair, read_pair(change));
  if (pair.form != FilePair::Form::text) return LineCount{.is_binary = true};
  const LineDiff diff = diff_lines(pair.before, pair.after);
  const auto changed = [](const Lines& lines) {
    return static_cast<std::size_t>(std::count(lines.is_changed.begin(), lines.is_changed.end(), true));
  };
  return LineCount{.added = changed(diff.after), .removed = changed(diff.before)};
}

std::string size_of(const Stamp& stamp) { return std::to_string(has_content(stamp) ? stamp.size : 0); }

struct Row {
  std::string name;
  const Change* change;
  LineCount count;
};

std::string describe(const Row& row, std::size_t most_lines, bool colour) {
  const Change& change = *row.change;
  if (!has_content(change.before) && !has_content(change.after)) {
    return concat(type_name(change.after.exists() ? change.after : change.before), " ", kind_of(change));
  }
  if (row.count.is_binary)
    return concat("Bin ", size_of(change.before), " -> ", size_of(change.after), " bytes");
  const auto bar = [&](std::size_t lines, char sign, std::string_view tint) {
    const std::size_t width =
        most_lines <= kWidestBar ? lines : (lines * kWidestBar + most_lines - 1) / most_lines;
    return colour && width > 0 ? concat(tint, std::string(width, sign), "\x1b[m") : std::string(width, sign);
  };
  const std::size_t lines = row.count.added + row.count.removed;
  const std::string number = std::to_string(lines);
  return concat(std::string(std::to_string(most_lines).size() - number.size(), ' '), number,
                lines > 0 ? " " : "", bar(row.count.added, '+', "\x1b[32m"),
                bar(row.count.removed, '-', "\x1b[31m"));
}

Json side_json(const Stamp& stamp) {
  if (!stamp.exists()) return nullptr;
  Json side{{"type", type_name(stamp)}, {"mode", octal_permissions(stamp)}};
  if (has_content(stamp)) side["size"] = stamp.size;
  return side;
}

}  // namespace

Result<> write_diff_stat(std::span<const Change> changes, const DiffStyle& style, const Sink& sink) {
  std::vector<Row> rows;
  std::size_t in_git = 0;
  std::size_t name_width = 0;
  std::size_t most_lines = 0;
  LineCount total;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Change& change = changes[i];
    const std::string name = shown_path(change.path, style.workspace);
    const bool comes_with_entries = (!change.before.exists() || !change.after.exists()) &&
                                    i + 1 < changes.size() &&
                                    changes[i + 1].path.starts_with(change.path + "/");
    in_git += is_git_data(name);
    if (change.conflict.empty() && (comes_with_entries || is_git_data(name))) continue;
    BW_TRY(const LineCount count, count_lines(change));
    rows.push_back({quote_name(name), &change, count});
    name_width = std::max(name_width, std::min(rows.back().name.size(), kWidestName));
    most_lines = std::max(most_lines, count.added + count.removed);
    total.added += count.added;
    total.removed += count.removed;
  }
  for (const Row& row : rows) {
    const std::string padding(name_width - std::min(name_width, row.name.size()), ' ');
    const std::string& conflict = row.change->conflict;
    BW_CHECK(sink(concat(" ", row.name, padding, " | ", describe(row, most_lines, style.colour),
                         conflict.empty() ? "" : "  conflict: it ", conflict, "\n")));
  }
  if (changes.empty()) return {};
  return sink(concat(" ", counted(rows.size(), "file"), " changed, ", counted(total.added, "insertion"),
                     "(+), ", counted(total.removed, "deletion"), "(-)",
                     in_git > 0 ? concat("; ", counted(in_git, "change"), " under .git") : "", "\n"));
}

Result<> write_diff_json(std::span<const Change> changes, const DiffStyle& style, const Sink& sink) {
  for (const Change& change : changes) {
    const std::string name = shown_path(change.path, style.workspace);
    BW_TRY(const LineCount count, count_lines(change));
    Json row{{"path", name},
             {"change", kind_of(change)},
             {"before", side_json(change.before)},
             {"after", side_json(change.after)},
             {"binary", count.is_binary},
             {"lines_added", count.added},
             {"lines_removed", count.removed},
             {"conflict", change.conflict.empty() ? Json{} : Json(change.conflict)}};
    // JSON can't hold bytes that aren't UTF-8.
    if (std::string quoted = quote_name(name); quoted != name) row["quoted_path"] = std::move(quoted);
    BW_CHECK(sink(to_line(row) + "\n"));
  }
  return {};
}

}  // namespace blastwall
