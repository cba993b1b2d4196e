#include "wall/broker/trapped_call.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstring>

namespace blastwall::wall {
namespace {

constexpr std::size_t kSmallestPage = 4096;

iovec remote(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

template <class Result>
Result failing(int error, Result result) {
  errno = error;
  return result;
}

}  // namespace

bool TrappedCall::read(std::size_t index, void* into, std::size_t size) const noexcept {
  const iovec here{into, size};
  const iovec there = remote(raw(index), size);
  const ssize_t copied = process_vm_readv(thread(), &here, 1, &there, 1, 0);
  return std::cmp_equal(copied, size) || failing(copied < 0 ? errno : EFAULT, false);
}

bool TrappedCall::read_text(std::size_t index, PathText& text) const noexcept {
  std::array<char, PATH_MAX> buffer;
  // In two parts, because the page after the text may not be mapped.
  const std::size_t first = kSmallestPage - raw(index) % kSmallestPage;
  const iovec here{buffer.data(), buffer.size()};
  const std::array<iovec, 2> there{remote(raw(index), first),
                                   remote(raw(index) + first, buffer.size() - first)};
  const ssize_t size = process_vm_readv(thread(), &here, 1, there.data(), there.size(), 0);
  if (size < 0) return false;
  if (std::memchr(buffer.data(), 0, static_cast<std::size_t>(size)) == nullptr)
    return failing(ENAMETOOLONG, false);
  text.add(buffer.data());
  return true;
}

Fd TrappedCall::find(int folder, std::string_view path, int flags) const noexcept {
  PathText own;
  own.add("/proc/").add(thread());
  constexpr std::string_view kSelf = "/proc/self";
  constexpr std::string_view kDevices = "/dev";
  if (path.starts_with("/proc/self/") || path.starts_with("/dev/fd/")) {
    own.add(path.substr(path.starts_with(kSelf) ? kSelf.size() : kDevices.size()));
    return Fd{open(own.c_str(), O_PATH | O_CLOEXEC | flags)};
  }
  Fd start;
  if (!path.starts_with('/')) {
    start = Fd{open((folder == AT_FDCWD ? own.add("/cwd") : own.add("/fd/").add(folder)).c_str(),
                    O_PATH | O_CLOEXEC)};
    if (!start) return failing(errno == ENOENT ? EBADF : errno, Fd{});
    if (path.empty()) return start;
  }
  return Fd{openat(start.get(), PathText{}.add(path).c_str(), O_PATH | O_CLOEXEC | flags)};
}

std::uint64_t TrappedCall::fact(std::string_view file, std::string_view label) const noexcept {
  std::array<char, 1024> buffer;
  return number_after(
      read_at(Fd{}, ShortText{}.add("/proc/").add(thread()).add("/").add(file).c_str(), buffer), label);
}

Fd TrappedCall::borrow(int fd) const noexcept {
  Fd process{syscall(SYS_pidfd_open, thread(), 0)};
  if (!process) process = Fd{syscall(SYS_pidfd_open, fact("status", "\nTgid:"), 0)};
  if (!process || !is_waiting()) return {};
  return Fd{syscall(SYS_pidfd_getfd, process.get(), fd, 0)};
}

bool TrappedCall::is_waiting() const noexcept {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id) == 0;
}

void TrappedCall::give(const Answer& answer) const noexcept {
  seccomp_notif_resp response{.id = notice_.id, .error = -answer.error};
  if (answer.kind == Answer::Kind::proceed) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  if (answer.kind == Answer::Kind::descriptor) {
    seccomp_notif_addfd addition{.id = notice_.id,
                                 .flags = SECCOMP_ADDFD_FLAG_SEND,
                                 .srcfd = static_cast<__u32>(answer.descriptor.get()),
                                 .newfd_flags = answer.closes_on_exec ? O_CLOEXEC : 0U};
    if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &addition) >= 0) return;
    response.error = -errno;
  }
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace blastwall::wall
