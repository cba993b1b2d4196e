#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/deadline.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace blastwall {

/// Ends an inspection. It never leaves this folder: the entry points turn it into a Failure.
struct LimitPassed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The hard limits of one call, shared by all the code nested in it, whatever its language.
class Budget {
 public:
  /// Holds one level of nesting.
  class Level {
   public:
    explicit Level(Budget& budget) : budget_{budget} {
      if (budget_.depth_ >= kMaxDepth) {
        throw LimitPassed{concat("the command nests past the depth limit of ", std::to_string(kMaxDepth))};
      }
      ++budget_.depth_;
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

  /// Accounts for work on this many bytes.
  void work(std::size_t bytes) {
    unclocked_ += bytes + 1;
    if (unclocked_ < kBytesPerClockReading) return;
    unclocked_ = 0;
    check_deadline();
  }

  [[nodiscard]] bool is_past_deadline() const { return deadline_.has_passed(); }

  void check_deadline() const {
    if (!is_past_deadline()) return;
    throw LimitPassed{concat("reading the command passed the deadline of ",
                             std::to_string(kInspectionDeadline.count()), " ms")};
  }

  /// Accounts for memory. Nothing is given back, so this also bounds copying.
  void allocate(std::size_t bytes) {
    allocated_ += bytes;
    if (allocated_ > kMaxAllocated) {
      throw LimitPassed{concat("reading the command passed the memory limit of ",
                               std::to_string(kMaxAllocated >> 20), " MiB")};
    }
    work(bytes);
  }

  /// Makes room for one more item, and accounts for it. A vector that grows holds its items twice for a
  /// moment.
  template <class Item>
  std::vector<Item>& room_in(std::vector<Item>& items) {
    if (items.size() < items.capacity()) return items;
    const std::size_t more = std::max<std::size_t>(items.size(), 1);
    allocate(more * sizeof(Item) + (items.empty() ? kBytesBesideBlock : 0));
    items.reserve(items.size() + more);
    return items;
  }

  /// Accounts for the program itself, and for the copies of a call that its way to the inspectors makes.
  void hold_call(std::size_t bytes) { allocated_ += kBytesOfProgram + kCopiesOfCall * bytes; }

 private:
  static constexpr std::size_t kBytesBesideBlock = 16;
  static constexpr std::size_t kBytesOfProgram = std::size_t{32} << 20;
  static constexpr std::size_t kCopiesOfCall = 4;
  static constexpr std::size_t kBytesPerClockReading = std::size_t{64} << 10;
  static constexpr std::size_t kMaxAllocated = 16 * kMaxCallBytes;

  Deadline deadline_{kInspectionDeadline};
  std::size_t unclocked_ = 0;
  std::size_t allocated_ = 0;
  int depth_ = 0;
};

}  // namespace blastwall
