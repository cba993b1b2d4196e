#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "base/child.hpp"
#include "base/text.hpp"

namespace blastwall::firecracker {

/// Firecracker's process, and the end of what it and the guest's console print.
///
/// A reaper process stands between. When this object or its process goes, however that happens, the reaper
/// kills Firecracker and removes its folder. A parent-death signal alone would not outlive the jailer's
/// change of user.
class Monitor {
 public:
  struct Command {
    Strings argv;
    std::string cwd;
    std::string folder;  ///< To remove.
    bool is_jailer = false;
  };

  [[nodiscard]] static Result<std::unique_ptr<Monitor>> start(const Command& command);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  /// Readable when there is something to `listen` to.
  int console() const { return console_.get(); }
  /// Takes what has been printed, without waiting. False once Firecracker has ended.
  bool listen();
  /// One bounded, printable line. Empty if nothing was printed.
  [[nodiscard]] std::string last_words();

 private:
  Monitor(Child reaper, Fd lifeline, Fd console)
      : reaper_{std::move(reaper)}, lifeline_{std::move(lifeline)}, console_{std::move(console)} {}

  Child reaper_;
  Fd lifeline_;
  Fd console_;
  std::mutex mutex_;
  std::string tail_;
};

}  // namespace blastwall::firecracker
