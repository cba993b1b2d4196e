#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/change_keeper.hpp"
#include "workspace/transaction/attributes.hpp"

namespace blastwall::history {

enum class Effect {
  none,
  foreign,    ///< Someone else has changed it.
  silent,     ///< Nothing that a person would call a change, such as a new time or a refreshed git index.
  byproduct,  ///< A background process has changed its log or its build output.
  changed,
};

/// How a path was left.
struct After {
  std::int64_t time = 0;
  Stamp stamp;
  Effect effect = Effect::none;
  bool is_provisional = false;  ///< A program may still have been writing to it.
  bool stays_open = false;      ///< It was still open when its span was closed.
  bool is_doubtful = false;     ///< Someone else may have changed it too, or after its recorder died.
  FileId stands_for;            ///< If an undo or a redo put a copy there: the lasting id of the original.
};

/// One path, from its first change in a span to its last.
struct Entry {
  std::string path;
  std::int64_t time = 0;
  Attributes before;  ///< Extended attributes only for a folder. A file's are on its version.
  std::optional<After> after;
  bool is_background = false;  ///< A background process began it.
};

/// A file's content at one moment. It belongs to the inode and not to a path, so a rename needs none.
struct Version {
  enum class Kind {
    kept,
    output,     ///< A build's, which goes first when room is short.
    too_large,  ///< It was not kept.
  };
  std::int64_t time = 0;
  Stamp stamp;
  Kind kind = Kind::kept;
  std::string name;  ///< In the span's folder. It is removed if the content turns out not to have changed.
};

[[nodiscard]] inline FileId id_of(const Stamp& stamp) { return {stamp.device, stamp.inode, stamp.born}; }
/// A device's number may change at a reboot.
[[nodiscard]] inline FileId lasting_id(const Stamp& stamp) { return {0, stamp.inode, stamp.born}; }
/// Whether a name has joined or left a file with other names, which is a change even if it reads the same.
[[nodiscard]] inline bool is_relinked(const Stamp& then, const Stamp& now) {
  return then.is_file() && now.is_file() && lasting_id(then) != lasting_id(now) &&
         (then.links > 1 || now.links > 1);
}
/// Nanoseconds since 1970, and never the same twice in one thread.
[[nodiscard]] std::int64_t next_moment();

/// What one writer recorded for one call, or what an undo did: a folder with a journal and the versions. Its
/// writer holds a lock on the journal.
class Span {
 public:
  /// The folder must exist.
  [[nodiscard]] static Result<Span> create(const std::string& folder);
  /// It is read up to the last whole item. Nothing if it has no journal.
  [[nodiscard]] static Result<std::optional<Span>> read(const std::string& folder);
  /// To go on writing. Nothing if it has a writer, or no journal.
  [[nodiscard]] static Result<std::optional<Span>> take_over(const std::string& folder);
  [[nodiscard]] static bool has_writer(const std::string& folder);
  static void remove(const std::string& folder);

  const std::string& folder() const { return folder_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Version>& versions() const { return versions_; }
  /// When the journal was last written, before it was taken over.
  std::int64_t written_at() const { return written_at_; }
  /// Its writer came to its end, and has reported the changes.
  bool is_closed() const { return is_closed_; }
  std::string path_of(const Version& version) const { return concat(folder_, "/", version.name); }

  // These are in the journal once `save` has succeeded.
  std::size_t add(Entry entry);
  void add(Version version);
  void settle(std::size_t entry, const After& after);
  void close();
  [[nodiscard]] Result<> save();

 private:
  explicit Span(std::string folder) : folder_{std::move(folder)} {}

  Result<> load(const Fd& journal);

  std::string folder_;
  Fd journal_;
  off_t size_ = 0;
  std::int64_t written_at_ = 0;
  bool is_closed_ = false;
  std::string unsaved_;
  std::vector<Entry> entries_;
  std::vector<Version> versions_;
};

}  // namespace blastwall::history
