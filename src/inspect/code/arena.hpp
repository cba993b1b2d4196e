#pragma once

#include <array>
#include <cstddef>

namespace blastwall::code {

/// While it lives, it holds all the memory that tree-sitter takes on this thread. A parse makes very many
/// small blocks, and all of them go at once with it.
class Arena {
 public:
  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  std::size_t held_bytes() const { return held_bytes_; }

 private:
  /// Stands before each block. Large blocks form a ring, and free small ones a list for each size.
  struct alignas(std::max_align_t) Header {
    std::size_t size = 0;
    Header* next = nullptr;
  };
  struct LargeHeader {
    LargeHeader* previous = this;
    LargeHeader* next = this;
    Header header;
  };

  static constexpr std::size_t kStep = sizeof(Header);
  static constexpr std::size_t kLargestSmall = 512;
  static constexpr std::size_t kChunkBytes = std::size_t{32} << 10;

  void* take(std::size_t size) noexcept;
  void* take_large(std::size_t size) noexcept;
  void* resize(void* block, std::size_t size) noexcept;
  void give_back(void* block) noexcept;

  LargeHeader large_;
  std::array<Header*, kLargestSmall / kStep + 1> free_{};
  std::byte* unused_ = nullptr;
  std::size_t unused_bytes_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace blastwall::code
