#pragma once

#include <sys/mman.h>

#include <memory>
#include <new>

namespace blastwall {

/// An object that the processes which are forked later share with this one. It is never destroyed.
template <class T>
[[nodiscard]] std::shared_ptr<T> shared_with_children() {
  void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  return {new (memory) T, [](T* object) { munmap(object, sizeof(T)); }};
}

}  // namespace blastwall
