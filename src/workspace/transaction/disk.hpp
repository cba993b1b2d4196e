#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "workspace/transaction/stamp.hpp"

namespace blastwall {

/// Reaches files by absolute paths, longer than PATH_MAX too, and never through a link. What the user owns
/// but has locked with its mode is unlocked for the moment; stamps show the true mode all along.
class Disk {
 public:
  /// A name in a folder that is held open.
  struct Entry {
    Fd folder;
    std::string name;
  };
  /// Returns whether to go into a folder.
  using Visitor = std::function<Result<bool>(const std::string& path, const Stamp& stamp)>;

  Disk() = default;
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk() { relock(); }

  /// Absent if the way to it is missing, or leads through a link or a file.
  [[nodiscard]] Result<Stamp> stamp(const std::string& path);
  [[nodiscard]] Result<Stamp> stamp(const Fd& file, const std::string& path) const;
  [[nodiscard]] Result<Stamp> stamp_at(int folder, const char* name, const std::string& path) const;
  /// An O_PATH descriptor of the name itself.
  [[nodiscard]] Result<Fd> handle(const std::string& path);
  /// Opens a regular file or a folder for reading.
  [[nodiscard]] Result<Fd> open(const std::string& path);
  [[nodiscard]] Result<std::string> link_target(const std::string& path);
  [[nodiscard]] Result<Strings> list(const std::string& path);
  /// Visits `top`, if it exists, and what is beneath it, in TreeOrder.
  [[nodiscard]] Result<> walk(const std::string& top, const Visitor& visit);

  [[nodiscard]] Result<Entry> entry(const std::string& path);
  [[nodiscard]] Result<Entry> writable_entry(const std::string& path);
  /// `flags` are those of renameat2.
  [[nodiscard]] Result<> rename(const std::string& from, const std::string& to, unsigned flags);
  /// Removes a tree of any depth, if it exists. Stops at a mount.
  [[nodiscard]] Result<> remove(const std::string& path);
  /// Makes these files and folders durable.
  [[nodiscard]] Result<> sync(const Strings& paths);

  /// Gives the owner these permission bits until relock().
  void unlock(const Fd& handle, mode_t bits);
  /// Sets a mode that relock() leaves alone.
  [[nodiscard]] Result<> set_mode(const Fd& handle, mode_t mode, const std::string& path);
  void relock();

 private:
  struct Unlocked {
    Fd handle;
    mode_t mode = 0;
  };

  [[nodiscard]] Result<Fd> folder(std::string_view path);

  std::map<std::pair<dev_t, ino_t>, Unlocked> unlocked_;
};

/// A path to what a descriptor stands for, for the calls that don't take O_PATH descriptors.
[[nodiscard]] std::string path_of(const Fd& handle);

}  // namespace blastwall
