#pragma once

#include <optional>

#include "wall/broker/trapped_call.hpp"
#include "wall/plan/plan.hpp"

// Nothing here allocates.
namespace blastwall::wall {

/// Whether the sandbox may change this file.
[[nodiscard]] bool is_changeable(const Plan& plan, const Fd& file) noexcept;

/// A call that changes a mode, an owner, times or attributes. Landlock doesn't control those, so a broker
/// always makes it.
class MetadataChange {
 public:
  /// How the call names its file. An empty path means `folder` itself.
  struct Subject {
    int folder = AT_FDCWD;
    PathText path;
    bool follows = true;
  };
  struct Form;

  /// Nothing for another kind of system call.
  [[nodiscard]] static std::optional<MetadataChange> of(const TrappedCall& call) noexcept;
  [[nodiscard]] bool read(Subject& subject) const noexcept;
  [[nodiscard]] bool is_of_attributes() const noexcept;
  /// The mode that it sets, if it is that kind of change.
  [[nodiscard]] std::optional<mode_t> mode() const noexcept;
  /// Refuses a file that the sandbox may not change.
  [[nodiscard]] Answer make(const Plan& plan, const Fd& file) const noexcept;

 private:
  MetadataChange(const TrappedCall& call, const Form& form) : call_{call}, form_{form} {}

  const TrappedCall& call_;
  const Form& form_;
};

}  // namespace blastwall::wall
