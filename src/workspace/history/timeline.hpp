#pragma once

#include <functional>
#include <list>
#include <map>

#include "workspace/history/catalog.hpp"
#include "workspace/history/span.hpp"

namespace blastwall::history {

/// What some spans did to one path, taken together.
struct Chain {
  const Entry* first = nullptr;
  After last;
  bool is_changed = false;
  bool is_byproduct = true;  ///< Of background processes, and no more than that.
  bool has_gap = false;      ///< Someone else changed the path between two of the calls.
};

/// Where a file's content is now.
struct Content {
  enum class Kind { gone, left_out, stored, live };
  Kind kind = Kind::gone;
  std::string path;
};

/// Some spans, in order of time. The content that one of them speaks of may lie in any later span of the
/// workspace, and those are read only if need be.
class Timeline {
 public:
  [[nodiscard]] static Result<Timeline> read(Disk& disk, const Catalog& catalog,
                                             const std::vector<SpanName>& chosen);

  /// A byproduct counts only `with_byproducts`, or once a call has changed its path.
  [[nodiscard]] ByPath<Chain> chains(bool with_byproducts);
  /// The paths that someone else changed while they were kept for one of the calls.
  [[nodiscard]] Strings foreign_paths() const;
  /// Whether it is as a background process left it, in these spans or a later one.
  [[nodiscard]] bool is_byproduct(const std::string& path, const Stamp& stamp);
  /// Where these spans last saw the file. Empty if nowhere.
  [[nodiscard]] std::string last_place(const Stamp& stamp) const;
  [[nodiscard]] Content before(const Entry& entry) { return find(entry.before.stamp, entry.time, false); }
  [[nodiscard]] Content after(const After& left) { return find(left.stamp, left.time, true); }
  /// Whether a path that was left so has the same type, mode and content with this stamp. `content` gives
  /// where the latter is.
  [[nodiscard]] bool is_as_left(const std::string& path, const After& left, const Stamp& stamp,
                                const std::function<std::string()>& content);

 private:
  struct Chosen {
    SpanName name;
    Span span;
  };
  struct Step {
    const Entry* entry;
    const SpanName* span;
  };
  struct Stored {
    Version version;
    std::string path;
    bool was_overwritten = false;
  };

  Timeline(Disk& disk, Catalog catalog) : disk_{&disk}, catalog_{std::move(catalog)} {}

  void index(const Span& span);
  Chain chain_of(const std::string& path, const std::vector<Step>& all, bool with_byproducts);
  void read_later_spans();
  Content find(const Stamp& stamp, std::int64_t time, bool needs_same_time);
  Content find_in_index(const Stamp& stamp, std::int64_t time, bool needs_same_time) const;

  Disk* disk_;
  Catalog catalog_;
  std::list<Chosen> chosen_;
  std::map<std::pair<FileId, std::int64_t>, Stored> versions_;
  std::multimap<FileId, std::string> names_;
  std::map<std::string, After> byproducts_;  ///< The latest at each path.
  bool has_later_spans_ = false;
};

}  // namespace blastwall::history
