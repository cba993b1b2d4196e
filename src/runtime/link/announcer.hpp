#pragma once

#include <memory>
#include <set>
#include <string>

#include "policy/change_guard.hpp"

namespace blastwall::link {

/// Tells the guard and history of the changes that one transfer makes on the host, and remembers those that
/// it refuses.
class Announcer {
 public:
  /// The guest's versions of refused changes go beneath `set_aside`.
  Announcer(const ChangeKeepers& history, std::uint64_t call, const std::string& set_aside);

  /// Must come first. `is_new` says that nothing has this name yet.
  [[nodiscard]] Care care_for(const std::string& path, bool is_new);
  /// Leaves a guarded change to the guard.
  void offer(const std::string& path, const Result<FileVersion>& version);
  /// False if the change must not be made.
  [[nodiscard]] bool allows(const std::string& path, Intent intent);
  /// Whether a refusal above this path, or beneath it, is in the way of what would be put there.
  [[nodiscard]] bool is_blocked(const std::string& path, bool is_folder) const;
  /// Makes the folders that lead to the place for the guest's version of `path`, and returns that place.
  [[nodiscard]] Result<std::string> place_for(const std::string& path);
  /// Returns notes for the user.
  [[nodiscard]] Strings finish();

 private:
  const Strings& roots_;
  std::unique_ptr<ChangeKeeper> keeper_;
  std::unique_ptr<ChangeGuard> guard_;
  std::string set_aside_;
  std::set<std::string, std::less<>> refused_;
  Strings causes_;
  bool has_set_aside_ = false;
};

}  // namespace blastwall::link
