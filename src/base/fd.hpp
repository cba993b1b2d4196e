#pragma once

#include <unistd.h>

#include <utility>

namespace blastwall {

/// Owns a file descriptor. Open descriptors close-on-exec, and wrap them at once.
class Fd {
 public:
  Fd() = default;
  explicit Fd(long fd) noexcept : fd_{static_cast<int>(fd)} {}
  Fd(Fd&& other) noexcept : fd_{other.release()} {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { reset(); }

  int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }
  int release() noexcept { return std::exchange(fd_, -1); }
  void reset() noexcept {
    if (fd_ >= 0) close(release());
  }

 private:
  int fd_ = -1;
};

}  // namespace blastwall
