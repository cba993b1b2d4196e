#pragma once

#include <map>
#include <string>

#include "workspace/history/span.hpp"
#include "workspace/history/stamper.hpp"

namespace blastwall::history {

/// Whether any process may have this file open or mapped for writing.
[[nodiscard]] bool may_have_writers(const Fd& file);

/// The files that a sandbox has opened for writing and may not have closed, and how much they have grown.
class OpenFiles {
 public:
  void add(FileId file, const std::string& path, std::uint64_t bytes_used) {
    files_.insert_or_assign(file, File{path, bytes_used});
  }
  bool has(FileId file) const { return files_.contains(file); }
  void move(FileId file, const std::string& path);
  /// Counts what it has grown by, if it is one of these.
  void measure(const Stamp& stamp);
  /// Measures the next few, in turn.
  void measure_some(Stamper& stamper);
  void remove(FileId file) { files_.erase(file); }
  void clear() { files_.clear(); }
  /// Asks the kernel, about the path that `stamper` has just stamped. A file that is closed is forgotten.
  [[nodiscard]] bool is_still_open(Stamper& stamper, const std::string& path, Stamp& stamp);

  [[nodiscard]] Strings paths() const;
  std::uint64_t growth() const { return growth_; }

 private:
  struct File {
    std::string path;
    std::uint64_t bytes_used = 0;
  };

  std::map<FileId, File> files_;
  FileId measured_;
  std::uint64_t growth_ = 0;
};

}  // namespace blastwall::history
