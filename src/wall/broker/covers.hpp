#pragma once

#include <map>

#include "policy/change_guard.hpp"
#include "wall/broker/sentry.hpp"
#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// Keeps a live sandbox's covers in step with the host's files. The kernel drops a mount when a person's
/// editor replaces the file beneath it.
class Covers {
 public:
  /// `init` is the channel on which init hands out its namespace.
  Covers(const Plan& plan, ChangeGuard& guard, const Fd& init);
  Covers(const Covers&) = delete;
  Covers& operator=(const Covers&) = delete;
  ~Covers();

  /// Readable when `on_event` has something to do. Not open before `watch`.
  int fd() const { return events_.get(); }
  /// True if it must be called again soon.
  [[nodiscard]] bool watch();
  /// New folders count only if they are unlikely to be the sandbox's, which may make thousands.
  void on_event(bool is_sandbox_busy);
  /// `outdated` is a path whose cover is to be replaced whatever it held.
  void refresh(const std::string& outdated = "");

 private:
  struct Laid {
    std::optional<std::string> text;
    std::optional<FileId> over;
    bool operator==(const Laid&) const = default;
  };

  Strings add_former(std::vector<Cover>& wanted);
  Fd mount_namespace() const;
  bool enter(const Fd& mounts) const noexcept;
  bool lay(const std::vector<Cover>& covers) const;
  void post_sentry();

  const Plan& plan_;
  ChangeGuard& guard_;
  const Fd& init_;
  Fd events_;
  std::map<int, std::string> folders_;  ///< By watch.
  std::map<std::string, Laid> laid_;
  std::vector<Cover> masks_;  ///< Of the credentials that lie in a grant.
  bool is_watching_ = false;
  bool wants_sentry_ = false;
  std::optional<Sentry> sentry_;
};

}  // namespace blastwall::wall
