#include "workspace/transaction/diff.hpp"

#include "base/path.hpp"
#include "workspace/transaction/file_pair.hpp"
#include "workspace/transaction/git_patch.hpp"
#include "workspace/transaction/line_diff.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kContextLines = 3;
constexpr std::size_t kBufferSize = std::size_t{1} << 16;
constexpr std::string_view kPlain;
constexpr std::string_view kBold = "\x1b[1m";
constexpr std::string_view kRed = "\x1b[31m";
constexpr std::string_view kGreen = "\x1b[32m";
constexpr std::string_view kYellow = "\x1b[33m";
constexpr std::string_view kCyan = "\x1b[36m";

/// What the patch of a change doesn't tell, or empty.
std::string remark_on(const Change& change, bool has_changes_beneath) {
  const Stamp& before = change.before;
  const Stamp& after = change.after;
  const auto is_untold = [&](const Stamp& stamp) {
    return stamp.exists() && !has_content(stamp) && !(stamp.is_folder() && has_changes_beneath);
  };
  if (before.has_type_of(after)) {
    const bool is_told = before.is_file() && (before.mode ^ after.mode) == (S_IXUSR | S_IXGRP | S_IXOTH);
    if (before.mode != after.mode && !is_told) {
      return concat("mode ", octal_permissions(before), " becomes ", octal_permissions(after));
    }
    return has_content(after) ? "" : concat("the ", type_name(after), "'s attributes change");
  }
  Strings remarks;
  if (is_untold(before)) remarks.push_back(concat("the ", type_name(before), " is removed"));
  const bool has_special_bits = after.is_file() && (after.mode & (S_ISUID | S_ISGID)) != 0;
  if (is_untold(after) || has_special_bits) {
    remarks.push_back(concat("a ", type_name(after), " is added, with mode ", octal_permissions(after)));
  }
  return join(remarks, "; ");
}

class DiffWriter {
 public:
  DiffWriter(const DiffStyle& style, const Sink& sink) : style_{style}, sink_{sink} {}

  Result<> write(std::span<const Change> changes) {
    write_remarks(changes);
    for (const Change& change : changes) {
      const std::string name = shown_path(change.path, style_.workspace);
      if (is_git_data(name) && !style_.shows_git_data) continue;
      if (change.before.has_type_of(change.after)) {
        BW_CHECK(write_file(name, change));
        continue;
      }
      BW_CHECK(write_file(name, {.path = change.path, .before = change.before, .earlier = change.earlier}));
      BW_CHECK(write_file(name, {.path = change.path, .source = change.source, .after = change.after}));
    }
    flush();
    return status_;
  }

 private:
  void flush() {
    if (status_ && !buffer_.empty()) status_ = sink_(buffer_);
    buffer_.clear();
  }

  void line(std::string_view colour, std::string_view text) {
    const bool is_coloured = style_.colour && !colour.empty();
    if (is_coloured) buffer_ += colour;
    buffer_ += text;
    buffer_ += is_coloured ? "\x1b[m\n" : "\n";
    if (buffer_.size() >= kBufferSize) flush();
  }

  void write_remarks(std::span<const Change> changes) {
    std::size_t in_git = 0;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Change& change = changes[i];
      const std::string name = shown_path(change.path, style_.workspace);
      if (!change.conflict.empty())
        line(kRed, concat("# conflict: ", quote_name(name), " ", change.conflict));
      if (is_git_data(name) && !style_.shows_git_data) {
        ++in_git;
        continue;
      }
      const bool has_changes_beneath = i + 1 < changes.size() && is_within(changes[i + 1].path, change.path);
      const std::string remark = remark_on(change, has_changes_beneath);
      if (!remark.empty()) line(kYellow, concat("# ", quote_name(name), ": ", remark));
    }
    if (in_git > 0) line(kYellow, concat("# changes under .git, not shown: ", std::to_string(in_git)));
  }

  Result<> write_file(const std::string& name, const Change& change) {
    const bool had = has_content(change.before);
    const bool has = has_content(change.after);
    if (!had && !has) return {};
    BW_TRY(const FilePair pair, read_pair(change));
    const bool keeps_mode = had && has && git_mode(change.before) == git_mode(change.after);
    if (keeps_mode && !pair.differs) return {};
    const std::string from = had ? quote_name("a/" + name) : "/dev/null";
    const std::string to = has ? quote_name("b/" + name) : "/dev/null";
    line(kBold, concat("diff --git ", header_name("a/" + name), " ", header_name("b/" + name)));
    if (had && !keeps_mode)
      line(kBold, concat(has ? "old mode " : "deleted file mode ", git_mode(change.before)));
    if (has && !keeps_mode) line(kBold, concat(had ? "new mode " : "new file mode ", git_mode(change.after)));
    if (had && has && !pair.differs) return status_;
    if (pair.form != FilePair::Form::unread) write_index_line(change, pair, keeps_mode);
    if (pair.form == FilePair::Form::binary && !style_.for_terminal) {
      line(kPlain, "GIT binary patch");
      buffer_ += binary_hunk(pair.after);
      flush();
    } else if (pair.form != FilePair::Form::text) {
      line(kPlain, concat("Binary files ", from, " and ", to, " differ"));
    } else if (pair.differs) {
      // The tab tells patch where a name with spaces ends.
      const auto ended = [](const std::string& label) { return contains(label, ' ') ? label + "\t" : label; };
      line(kBold, "--- " + ended(from));
      line(kBold, "+++ " + ended(to));
      write_hunks(diff_lines(pair.before, pair.after));
    }
    return status_;
  }

  /// Where a change has no hunk, this is the only name that patch sees, and it splits at spaces.
  static std::string header_name(const std::string& name) {
    std::string quoted = quote_name(name);
    return quoted == name && contains(name, ' ') ? concat("\"", name, "\"") : quoted;
  }

  void write_index_line(const Change& change, const FilePair& pair, bool keeps_mode) {
    const std::size_t digits = pair.form == FilePair::Form::binary && !style_.for_terminal ? 40 : 7;
    const auto id = [&](const Stamp& stamp, std::string_view content) {
      return has_content(stamp) ? blob_id(content).substr(0, digits) : std::string(digits, '0');
    };
    line(kBold, concat("index ", id(change.before, pair.before), "..", id(change.after, pair.after),
                       keeps_mode ? concat(" ", git_mode(change.after)) : ""));
  }

  struct Position {
    std::size_t before = 0;
    std::size_t after = 0;
  };

  static bool is_changed(const Lines& lines, std::size_t at) {
    return at < lines.text.size() && lines.is_changed[at];
  }

  static bool starts_change(const LineDiff& diff, Position at) {
    return is_changed(diff.before, at.before) || is_changed(diff.after, at.after);
  }

  /// How many lines from here on both sides share.
  static std::size_t shared_run(const LineDiff& diff, Position at) {
    std::size_t run = 0;
    while (at.before + run < diff.before.text.size() && !is_changed(diff.before, at.before + run) &&
           !is_changed(diff.after, at.after + run)) {
      ++run;
    }
    return run;
  }

  void write_hunks(const LineDiff& diff) {
    std::size_t run = shared_run(diff, {});
    for (Position at{run, run}; starts_change(diff, at);) {
      const std::size_t lead = std::min(run, kContextLines);
      const Position start{at.before - lead, at.after - lead};
      do {
        while (is_changed(diff.before, at.before)) ++at.before;
        while (is_changed(diff.after, at.after)) ++at.after;
        run = shared_run(diff, at);
        at = {at.before + run, at.after + run};
      } while (run <= 2 * kContextLines && starts_change(diff, at));
      const std::size_t unshown = run - std::min(run, kContextLines);
      const Position end{at.before - unshown, at.after - unshown};
      write_hunk(diff, start, end);
    }
  }

  void write_hunk(const LineDiff& diff, Position at, Position end) {
    const auto range = [](std::size_t first, std::size_t past) {
      const std::string start = std::to_string(first == past ? first : first + 1);
      return past - first == 1 ? start : concat(start, ",", std::to_string(past - first));
    };
    line(kCyan, concat("@@ -", range(at.before, end.before), " +", range(at.after, end.after), " @@"));
    while (at.before < end.before || at.after < end.after) {
      if (is_changed(diff.before, at.before)) {
        content_line(kRed, "-", diff.before.text[at.before++]);
      } else if (is_changed(diff.after, at.after)) {
        content_line(kGreen, "+", diff.after.text[at.after++]);
      } else {
        content_line(kPlain, " ", diff.before.text[at.before++]);
        ++at.after;
      }
    }
  }

  void content_line(std::string_view colour, std::string_view sign, std::string_view text) {
    const bool is_ended = text.ends_with('\n');
    if (is_ended) text.remove_suffix(1);
    std::string shown{sign};
    while (style_.for_terminal && !text.empty()) {
      const std::size_t tab = std::min(text.find('\t'), text.size());
      shown.append(printable(text.substr(0, tab))).append(text.substr(tab, 1));
      text.remove_prefix(std::min(tab + 1, text.size()));
    }
    line(colour, shown.append(text));
    if (!is_ended) line(kPlain, "\\ No newline at end of file");
  }

  const DiffStyle& style_;
  const Sink& sink_;
  std::string buffer_;
  Result<> status_;
};

}  // namespace

Result<> write_diff(std::span<const Change> changes, const DiffStyle& style, const Sink& sink) {
  return DiffWriter{style, sink}.write(changes);
}

}  // namespace blastwall
