#pragma once

#include <sys/types.h>

#include <array>
#include <cerrno>

// Nothing here allocates.
namespace blastwall::wall {

/// Gives the calling process a network of its own, with only a loopback device. Making one takes as long as
/// all the mounts, so a helper does it meanwhile.
class PrivateNetwork {
 public:
  [[nodiscard]] bool begin(bool opens_low_ports) noexcept;
  [[nodiscard]] bool enter() const noexcept;

 private:
  static int make(void* self) noexcept;

  alignas(16) std::array<char, 32768> stack_;
  pid_t helper_ = -1;
  long result_ = -EINTR;  ///< The namespace's descriptor, or minus the helper's error number.
  bool opens_low_ports_ = false;
};

/// Connects to a port of this process's loopback, and sends the socket, or none, through the channel.
void answer_connect(int channel, int port) noexcept;

}  // namespace blastwall::wall
