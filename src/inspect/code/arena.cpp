#include "inspect/code/arena.hpp"

#include <tree_sitter/api.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace blastwall::code {
namespace {

thread_local Arena* current = nullptr;

}  // namespace

Arena::Arena() {
  [[maybe_unused]] static const bool is_installed = [] {
    ts_set_allocator([](std::size_t size) { return current->take(size); },
                     [](std::size_t count, std::size_t size) {
                       return std::memset(current->take(count * size), 0, count * size);
                     },
                     [](void* block, std::size_t size) { return current->resize(block, size); },
                     [](void* block) { current->give_back(block); });
    return true;
  }();
  current = this;
}

Arena::~Arena() {
  for (LargeHeader* block = large_.next; block != &large_;) std::free(std::exchange(block, block->next));
  current = nullptr;
}

void* Arena::take(std::size_t size) noexcept {
  if (size > kLargestSmall) return take_large(size);
  const std::size_t steps = (size + kStep - 1) / kStep;
  if (free_[steps] != nullptr) return std::exchange(free_[steps], free_[steps]->next) + 1;
  const std::size_t bytes = (steps + 1) * kStep;
  if (unused_bytes_ < bytes) {
    unused_ = static_cast<std::byte*>(take_large(kChunkBytes));
    unused_bytes_ = kChunkBytes;
  }
  unused_bytes_ -= bytes;
  return new (std::exchange(unused_, unused_ + bytes)) Header{steps * kStep} + 1;
}

void* Arena::take_large(std::size_t size) noexcept {
  void* memory = std::malloc(sizeof(LargeHeader) + size);
  if (memory == nullptr)
    std::abort();  // tree-sitter can't go on without it. The budget stops it long before.
  auto* block = new (memory) LargeHeader{&large_, large_.next, {size}};
  large_.next = large_.next->previous = block;
  held_bytes_ += size;
  return block + 1;
}

void* Arena::resize(void* block, std::size_t size) noexcept {
  if (block == nullptr) return take(size);
  const std::size_t room = (static_cast<Header*>(block) - 1)->size;
  if (size <= room) return block;
  void* larger = std::memcpy(take(size), block, room);
  give_back(block);
  return larger;
}

void Arena::give_back(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = static_cast<Header*>(block) - 1;
  if (header->size <= kLargestSmall) {
    header->next = std::exchange(free_[header->size / kStep], header);
    return;
  }
  LargeHeader* large = static_cast<LargeHeader*>(block) - 1;
  large->previous->next = large->next;
  large->next->previous = large->previous;
  held_bytes_ -= header->size;
  std::free(large);
}

}  // namespace blastwall::code
