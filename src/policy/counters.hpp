#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "blastwall/types.hpp"
#include "policy/isolation.hpp"
#include "policy/runtime_name.hpp"

namespace blastwall {

/// The wall that serves a run.
struct Wall {
  RuntimeName runtime = RuntimeName::native;
  Isolation isolation = Isolation::full;  ///< Never `automatic`. Only the native runtime has more than one.

  bool operator==(const Wall&) const = default;
};

/// As users see it: the native runtime's level, or another runtime's name.
constexpr std::string_view name_of(Wall wall) {
  if (wall.isolation == Isolation::namespaces) return kWithoutLandlock;
  return wall.runtime == RuntimeName::native ? kIsolationNames.at(static_cast<std::size_t>(wall.isolation))
                                             : name_of(wall.runtime);
}

/// What a run has used of its caps. Every process of the run maps the same instance, so its layout is part
/// of the run file's format.
struct Counters {
  std::atomic<std::uint64_t> tool_calls{0};
  std::atomic<std::uint64_t> exec_micros{0};
  std::atomic<std::uint64_t> bytes_written{0};
  std::atomic<std::uint64_t> cost_micros{0};
  std::atomic<Status> status{Status::running};
  /// 0 for none, kLandlockOnly, kNamespacesOnly, or a runtime's number. Use the two functions.
  std::atomic<std::uint32_t> wall_number{0};
  static constexpr std::uint32_t kLandlockOnly = 2;
  static constexpr std::uint32_t kNamespacesOnly = 100;

  /// Nothing until a wall has been raised for the run.
  std::optional<Wall> wall() const {
    const std::uint32_t number = wall_number;
    if (number == 0) return std::nullopt;
    if (number == kLandlockOnly) return Wall{RuntimeName::native, Isolation::landlock};
    if (number == kNamespacesOnly) return Wall{RuntimeName::native, Isolation::namespaces};
    return Wall{static_cast<RuntimeName>(number)};
  }
  void set_wall(std::optional<Wall> wall) {
    if (!wall) {
      wall_number = 0;
    } else if (wall->isolation == Isolation::namespaces) {
      wall_number = kNamespacesOnly;
    } else {
      wall_number =
          wall->isolation == Isolation::landlock ? kLandlockOnly : static_cast<std::uint32_t>(wall->runtime);
    }
  }
};
static_assert(std::atomic<std::uint64_t>::is_always_lock_free && sizeof(Counters) == 40);

/// How much of `cap` is left.
constexpr std::uint64_t left_of(std::uint64_t cap, std::uint64_t used) { return cap > used ? cap - used : 0; }

}  // namespace blastwall
