#include "runtime/native/lasting/meeting_place.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/files.hpp"
#include "runtime/native/channel.hpp"
#include "runtime/runtime.hpp"

namespace blastwall::native {
namespace {

/// The number is the version of what is said through it.
constexpr const char* kSocketName = "/socket-1";

/// Through the folder's descriptor, because an address holds only 107 bytes.
sockaddr_un address_in(const Fd& folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  concat("/proc/self/fd/", std::to_string(folder.get()), kSocketName)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

}  // namespace

/// The greeting of a steward that leaves just as it is reached never comes.
Result<Fd> MeetingPlace::reach(const Counters& counters,
                               const std::function<Result<>(const Fd&)>& start_steward) const {
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (Fd steward = connect()) return steward;
    BW_TRY(const Fd held, lock());
    if (counters.status != Status::running) return Fd{};
    if (!is_attended()) BW_CHECK(start_steward(held));
  }
  return nothing_run("the process that keeps the run's sandbox didn't start", "Try again");
}

std::optional<Message> MeetingPlace::tell(const Message& message) const {
  const Fd steward = connect();
  return steward && send_message(steward.get(), message) ? receive_message(steward.get()) : std::nullopt;
}

Fd MeetingPlace::connect() const {
  Fd socket = knock();
  return socket && receive_message(socket.get()) ? std::move(socket) : Fd{};
}

Fd MeetingPlace::knock() const {
  const Fd folder{open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  const sockaddr_un address = address_in(folder);
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  const bool is_connected =
      folder && ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return is_connected ? std::move(socket) : Fd{};
}

Result<Fd> MeetingPlace::lock() const {
  while (true) {
    BW_CHECK(make_folders(path_));
    Fd folder{open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    struct stat status{};
    const bool is_locked = folder && flock(folder.get(), LOCK_EX) == 0 && fstat(folder.get(), &status) == 0;
    if (is_locked && status.st_nlink > 0) return folder;
    if (!is_locked && errno != EINTR && errno != ENOENT) return fail(errno, "lock", path_);
  }
}

Result<Fd> MeetingPlace::listen(const Fd& lock) const {
  unlink((path_ + kSocketName).c_str());
  const sockaddr_un address = address_in(lock);
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0)
    return fail(errno, "listen in", path_);
  return socket;
}

bool MeetingPlace::has_socket() const { return exists(path_ + kSocketName); }

void MeetingPlace::remove() const {
  unlink((path_ + kSocketName).c_str());
  rmdir(path_.c_str());
}

}  // namespace blastwall::native
