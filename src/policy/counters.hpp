#pragma once

#include <atomic>
#include <cstdint>

#include "blastwall/types.hpp"
#include "policy/isolation.hpp"

namespace blastwall {

/// What a run has used of its caps. Every process of the run maps the same instance, so its layout is part
/// of the run file's format.
struct Counters {
  std::atomic<std::uint64_t> tool_calls{0};
  std::atomic<std::uint64_t> exec_micros{0};
  std::atomic<std::uint64_t> bytes_written{0};
  std::atomic<std::uint64_t> cost_micros{0};
  std::atomic<Status> status{Status::running};
  std::atomic<Isolation> isolation{Isolation::automatic};
};
static_assert(std::atomic<std::uint64_t>::is_always_lock_free && sizeof(Counters) == 40);

/// How much of `cap` is left.
constexpr std::uint64_t left_of(std::uint64_t cap, std::uint64_t used) { return cap > used ? cap - used : 0; }

}  // namespace blastwall
