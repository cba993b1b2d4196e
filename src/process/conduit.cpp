#include "process/conduit.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace blastwall {
namespace {

bool must_wait() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void Conduit::add_events(std::vector<pollfd>& events) const {
  if (!is_done())
    events.push_back(held_.empty() ? pollfd{from_.get(), POLLIN, 0} : pollfd{to_.get(), POLLOUT, 0});
}

std::size_t Conduit::pump() {
  if (is_done()) return 0;
  if (held_.empty()) {
    std::array<char, 65536> buffer;
    const ssize_t size = read(from_.get(), buffer.data(), buffer.size());
    if (size == 0 || (size < 0 && !must_wait())) finish();
    if (size <= 0 || !to_) return 0;
    held_.assign(buffer.data(), static_cast<std::size_t>(size));
  }
  ssize_t size = send(to_.get(), held_.data(), held_.size(), MSG_NOSIGNAL);
  if (size < 0 && errno == ENOTSOCK) size = write(to_.get(), held_.data(), held_.size());
  if (size < 0 && !must_wait()) finish();
  if (size <= 0) return 0;
  held_.erase(0, static_cast<std::size_t>(size));
  return static_cast<std::size_t>(size);
}

/// A socket's other direction has descriptors of its own, so closing these would tell the peer nothing.
void Conduit::finish() {
  shutdown(to_.get(), SHUT_WR);
  shutdown(from_.get(), SHUT_RD);
  from_.reset();
  to_.reset();
}

}  // namespace blastwall
