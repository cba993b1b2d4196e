#pragma once

#include <map>
#include <string>

#include "base/writers.hpp"
#include "workspace/history/span.hpp"
#include "workspace/history/stamper.hpp"

namespace blastwall::history {

struct Writers {
  bool remain = false;
  bool include_others = false;  ///< A process outside the sandbox has had it open for writing too.
};

/// The files that a sandbox has opened for writing and may not have closed, and how much they have grown.
class OpenFiles {
 public:
  /// Once for each descriptor that the sandbox gets.
  void add(FileId file, const std::string& path, std::uint64_t bytes_used);
  bool has(FileId file) const { return files_.contains(file); }
  bool is_watched(FileId file) const { return has(file) && files_.at(file).watch >= 0; }
  void move(FileId file, const std::string& path);
  /// Counts what it has grown by, if it is one of these.
  void measure(const Stamp& stamp);
  /// Measures the next few, in turn.
  void measure_some(Stamper& stamper);
  void remove(FileId file);
  void clear();
  /// From now on files may stay open for long, so it looks out for other writers.
  void watch_for_others();
  /// Asks the kernel, about the path that `stamper` has just stamped. A file that is closed is forgotten.
  [[nodiscard]] Writers writers_of(Stamper& stamper, const std::string& path, Stamp& stamp);

  [[nodiscard]] Strings paths() const;
  std::uint64_t growth() const { return growth_; }

 private:
  struct File {
    std::string path;
    std::uint64_t bytes_used = 0;
    int descriptors = 0;  ///< Those that the sandbox got, less all that anyone was seen to close.
    int watch = -1;
  };

  void count_closings();

  std::map<FileId, File> files_;
  Fd closings_;
  std::map<int, FileId> watches_;
  FileId measured_;
  std::size_t rounds_ = 0;
  std::uint64_t growth_ = 0;
};

}  // namespace blastwall::history
