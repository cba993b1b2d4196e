// Reading a call makes and frees a few hundred small objects, more than glibc keeps at hand for a thread.
// This keeps more. Every block still comes from malloc, so any of them may go back through free.

#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {

constexpr std::size_t kStep = 16;
constexpr std::size_t kHeader = 8;  ///< What malloc adds. With it, rounding up costs no memory.
constexpr std::size_t kSizes = 32;
constexpr unsigned kMostOfASize = 64;

struct Block {
  Block* next;
};

struct Shelf {
  Block* top;
  unsigned room;  ///< 0 until the thread has a Keeper, and after it.
};

constinit thread_local std::array<Shelf, kSizes> shelves{};
constinit thread_local bool has_had_keeper = false;

struct Keeper {
  Keeper() {
    for (Shelf& shelf : shelves) shelf.room = kMostOfASize;
  }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() {
    for (Shelf& shelf : shelves) {
      shelf.room = 0;
      while (shelf.top != nullptr) std::free(std::exchange(shelf.top, shelf.top->next));
    }
  }
};

std::size_t shelf_of(std::size_t size) {
  return size < kSizes * kStep ? (size + kHeader - 1) / kStep : kSizes;
}

[[gnu::noinline]] void* allocate(std::size_t size) {
  if (!std::exchange(has_had_keeper, true)) thread_local const Keeper keeper;
  const std::size_t index = shelf_of(size);
  void* block = std::malloc(index < kSizes ? index * kStep + kStep - kHeader : size);
  if (block == nullptr) throw std::bad_alloc{};
  return block;
}

}  // namespace

void* operator new(std::size_t size) {
  const std::size_t index = shelf_of(size);
  if (index >= kSizes || shelves[index].top == nullptr) return allocate(size);
  Shelf& shelf = shelves[index];
  ++shelf.room;
  return std::exchange(shelf.top, shelf.top->next);
}

void operator delete(void* block) noexcept { std::free(block); }

void operator delete(void* block, std::size_t size) noexcept {
  const std::size_t index = shelf_of(size);
  if (block == nullptr || index >= kSizes || shelves[index].room == 0) return std::free(block);
  Shelf& shelf = shelves[index];
  --shelf.room;
  shelf.top = new (block) Block{shelf.top};
}

#endif
