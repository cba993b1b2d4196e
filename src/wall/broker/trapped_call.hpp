#pragma once

#include <linux/seccomp.h>

#include <cerrno>
#include <climits>
#include <span>

#include "base/proc_reading.hpp"

// Nothing here allocates.
namespace blastwall::wall {

/// What the program's system call returns.
struct Answer {
  enum class Kind {
    result,
    proceed,
    descriptor,
    later,    ///< The call has to wait, and is tried again.
    for_init  ///< The file broker leaves it to init.
  };
  Kind kind = Kind::result;
  int error = 0;
  Fd descriptor;
  bool closes_on_exec = false;
  int number = -1;  ///< Which the descriptor should get, in place of the lowest that is free.

  static Answer failure(int error) { return {.error = error}; }
  /// The result of a system call that the broker has just made in the program's place.
  static Answer of(long result) { return {.error = result < 0 ? errno : 0}; }
  /// The kernel makes the call after all. The program may have changed its memory or descriptors by then, so
  /// this is only for a call that the kernel's own rules confine, or that was judged by its numbers alone.
  static Answer proceed() { return {.kind = Kind::proceed}; }
  static Answer handing(Fd file, bool closes_on_exec) {
    return file ? Answer{Kind::descriptor, 0, std::move(file), closes_on_exec} : failure(errno);
  }
};

using PathText = FixedText<PATH_MAX + 32>;

/// A system call in which a thread of the sandbox waits. What fails here sets errno.
class TrappedCall {
 public:
  TrappedCall(int listener, const seccomp_notif& notice) noexcept : listener_{listener}, notice_{notice} {}

  long number() const noexcept { return notice_.data.nr; }
  std::uint64_t id() const noexcept { return notice_.id; }
  pid_t thread() const noexcept { return static_cast<pid_t>(notice_.pid); }
  std::uint64_t raw(std::size_t index) const noexcept { return notice_.data.args[index]; }
  int integer(std::size_t index) const noexcept { return static_cast<int>(raw(index)); }

  /// Copies what an argument points to.
  [[nodiscard]] bool read(std::size_t index, void* into, std::size_t size) const noexcept {
    return read_at_address(raw(index), into, size);
  }
  [[nodiscard]] bool write(std::size_t index, const void* from, std::size_t size) const noexcept;
  [[nodiscard]] bool read_text(std::size_t index, PathText& text) const noexcept;
  /// Opens, with O_PATH, what the thread means by this path. An empty path means `folder` itself.
  [[nodiscard]] Fd find(int folder, std::string_view path, int flags) const noexcept;
  /// A copy of one of the thread's descriptors.
  [[nodiscard]] Fd borrow(int fd) const noexcept;
  /// Puts a file in the place of one of the thread's descriptors, with that one's flags.
  [[nodiscard]] bool replace(int fd, const Fd& file) const noexcept;
  /// The number after `label` in a file of the thread's folder in /proc.
  [[nodiscard]] std::uint64_t fact(std::string_view file, std::string_view label) const noexcept;
  /// Whether the call still waits. If not, the thread's id may have been reused, and what was read is void.
  [[nodiscard]] bool is_waiting() const noexcept;
  void give(Answer answer) const noexcept;

 private:
  bool read_at_address(std::uint64_t address, void* into, std::size_t size) const noexcept;

  int listener_;
  const seccomp_notif& notice_;
};

}  // namespace blastwall::wall
