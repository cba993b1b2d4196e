#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/fd.hpp"

namespace blastwall {

/// Finds the TCP sockets that listen in this process's network. It allocates nothing.
class Listeners {
 public:
  /// The inodes of those on this port, until the next call. If there are too many, the last is 0.
  [[nodiscard]] std::span<const std::uint64_t> at(std::uint16_t port) noexcept;

 private:
  bool ask_kernel(std::uint8_t family, std::uint16_t port) noexcept;
  void read_table(const char* table, std::uint16_t port) noexcept;
  void add(std::uint64_t inode) noexcept;

  Fd diagnostics_;
  std::array<std::uint64_t, 512> inodes_;
  std::size_t count_ = 0;
};

}  // namespace blastwall
