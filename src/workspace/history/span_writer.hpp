#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "workspace/history/catalog.hpp"
#include "workspace/history/open_files.hpp"
#include "workspace/history/space.hpp"
#include "workspace/history/span.hpp"
#include "workspace/history/stamper.hpp"

namespace blastwall::history {

/// A file that is changed in place needs a copy. One that holds more gets none, unless it is emptied.
inline constexpr std::uint64_t kLargestCopy = std::uint64_t{256} << 20;

/// What the writers of one process share.
struct Workbench {
  const Setup& setup;
  const Strings& roots;
  Space space;
  ChangeKeepers::Patience patience;
  Stamper stamper;
  std::set<FileId> outputs;    ///< Only what the sandbox itself has made can count as a build's output.
  bool is_background = false;  ///< Whether a background process makes the change at hand.

  void take_long(const std::function<void()>& work) const { patience ? patience(work) : work(); }
};

/// Records one span: how each path stood before its first change, the content that would be lost, and how the
/// path was left.
class SpanWriter {
 public:
  /// Says who may have written to the file at this path, and may bring its stamp up to date.
  using OpenTest = std::function<Writers(const std::string& path, Stamp& stamp)>;
  struct Keeping {
    bool may_link = false;  ///< Its name is about to go, and nothing can write to it afterwards.
    bool is_output = false;
    std::string same_as;  ///< A version that is known to have this content.
  };

  SpanWriter(Workbench& bench, SpanName name, Span span);

  const SpanName& name() const { return name_; }
  const Span& span() const { return span_; }

  /// Before any change at the path, which has this stamp now.
  [[nodiscard]] Result<> note(const std::string& path, const Stamp& stamp);
  /// Before the content of a file that was just noted is lost.
  [[nodiscard]] Result<> keep(const std::string& path, const Stamp& stamp, const Keeping& how);
  void give_up_on(const Stamp& stamp);
  [[nodiscard]] Result<> save() { return span_.save(); }
  /// The file stays after all, so a link would be no version of it.
  void drop_link(FileId file);
  /// The file is at this noted path now, or is about to be.
  void arrives(FileId file, const std::string& path, bool is_new);
  /// True if the file is noted, and kept too if it `needs_version`.
  [[nodiscard]] bool renew(FileId file, bool needs_version);
  /// Another span is about to change it.
  void release(const std::string& path, const Stamp& stamp);
  /// Its content or mode is about to change, under all its names.
  void expect_change(FileId file);
  [[nodiscard]] bool is_as_kept(const Stamp& stamp) const;
  /// Empty if there is none.
  [[nodiscard]] std::string version_of(const Stamp& stamp) const;

  bool has_unsettled() const { return !unsettled_.empty(); }
  bool has_watched() const { return !watched_.empty(); }
  /// Records how so many paths stand now. Those that are still open are watched from then on.
  void settle(std::size_t count, const OpenTest& is_open);
  void look_at_watched(const OpenTest& is_open);
  /// Settles everything, and reports what has changed since the last time. Returns notes for the user.
  Strings flush(const OpenTest& is_open);
  /// After the last flush: the next span begins with this stamp, which may show a later write.
  void hand_over(const std::string& path, const Stamp& stamp);
  /// After the last flush: removes what turned out not to be needed.
  void close();

  // For a span whose writer has gone.

  /// What has changed since `trusted_until` may be someone else's doing.
  void distrust_after(std::int64_t trusted_until) { trusted_until_ = trusted_until; }
  /// Whatever has changed is someone else's doing.
  void disown() { is_disowned_ = true; }

 private:
  enum class State : std::uint8_t { settled, unsettled, watched };
  struct Mark {
    State state = State::settled;
    bool is_reported = false;
    bool is_reported_gone = false;
    bool is_by_call = false;    ///< Not by background processes alone.
    bool is_left_open = false;  ///< At the last look, and no change has been announced since.
    bool has_other_writers = false;
  };
  struct File {
    Stamp first;  ///< Absent if it was made in this span.
    std::int64_t time = 0;
    std::optional<std::size_t> version;
    bool is_linked = false;
    bool is_changed_in_place = false;
    std::vector<std::size_t> entries;

    bool is_covered() const { return !first.exists() || version; }
  };

  void unsettle(std::size_t entry);
  void expect_more(std::size_t entry);
  void add_entry(const std::string& path, std::int64_t time, Attributes before);
  void settle_one(std::size_t index, const OpenTest& is_open);
  bool is_byproduct(const Entry& entry, const Stamp& now);
  Effect effect_on(const Entry& entry, const Stamp& now);
  Result<> store(const std::string& path, const Stamp& stamp, const std::string& to, const Keeping& how,
                 File& file);
  void add_other_names();
  void keep_result(const Entry& entry, const After& after);

  Workbench& bench_;
  SpanName name_;
  Span span_;
  Fd folder_;
  std::vector<Mark> marks_;  ///< One for each entry.
  std::unordered_map<std::string, std::size_t> by_path_;
  std::map<FileId, File> files_;
  std::deque<std::size_t> unsettled_;
  std::vector<std::size_t> watched_;
  std::vector<std::size_t> unreported_;
  std::set<FileId> searched_;
  std::size_t results_kept_ = 0;
  std::int64_t trusted_until_ = INT64_MAX;
  bool is_disowned_ = false;
  bool is_releasing_ = false;
};

}  // namespace blastwall::history
