#include "wall/broker/trapped_call.hpp"

#include <sched.h>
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

/// The kernel wakes a thread that takes a descriptor on an idle processor, and moving there and back costs
/// more than the rest of the call. So both threads are held on this one meanwhile. The program runs no code
/// then.
class SameProcessor {
 public:
  explicit SameProcessor(pid_t caller) : threads_{caller, 0} {
    cpu_set_t here{};
    CPU_SET(sched_getcpu(), &here);
    while (held_ < threads_.size() && sched_getaffinity(threads_[held_], sizeof here, &masks_[held_]) == 0 &&
           sched_setaffinity(threads_[held_], sizeof here, &here) == 0)
      ++held_;
  }
  SameProcessor(const SameProcessor&) = delete;
  SameProcessor& operator=(const SameProcessor&) = delete;
  ~SameProcessor() {
    for (std::size_t index = 0; index < held_; ++index)
      sched_setaffinity(threads_[index], sizeof(cpu_set_t), &masks_[index]);
  }

 private:
  std::array<pid_t, 2> threads_;
  std::array<cpu_set_t, 2> masks_;
  std::size_t held_ = 0;
};

}  // namespace

bool TrappedCall::read_at_address(std::uint64_t address, void* into, std::size_t size) const noexcept {
  const iovec here{into, size};
  const iovec there = remote(address, size);
  const ssize_t copied = process_vm_readv(thread(), &here, 1, &there, 1, 0);
  return std::cmp_equal(copied, size) || failing(copied < 0 ? errno : EFAULT, false);
}

bool TrappedCall::write(std::size_t index, const void* from, std::size_t size) const noexcept {
  const Fd memory{open(ShortText{}.add("/proc/").add(thread()).add("/mem").c_str(), O_WRONLY | O_CLOEXEC)};
  return memory && is_waiting() &&
         std::cmp_equal(pwrite(memory.get(), from, size, static_cast<off_t>(raw(index))), size);
}

bool TrappedCall::read_text(std::size_t index, PathText& text) const noexcept {
  constexpr std::size_t kUsualLength = 256;
  std::array<char, PATH_MAX> buffer;
  for (std::size_t size = 0; size < buffer.size();) {
    // A piece ends with its page, because the next may not be mapped.
    const std::size_t piece = std::min(kSmallestPage - (raw(index) + size) % kSmallestPage,
                                       size == 0 ? kUsualLength : buffer.size() - size);
    if (!read_at_address(raw(index) + size, &buffer[size], piece)) return false;
    if (std::memchr(&buffer[size], 0, piece) != nullptr) {
      text.add(buffer.data());
      return true;
    }
    size += piece;
  }
  return failing(ENAMETOOLONG, false);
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

bool TrappedCall::replace(int fd, const Fd& file) const noexcept {
  constexpr std::string_view kLabel = "flags:\t";
  std::array<char, 256> buffer;
  const std::string_view facts =
      read_at(Fd{}, ShortText{}.add("/proc/").add(thread()).add("/fdinfo/").add(fd).c_str(), buffer);
  const std::size_t label = facts.find(kLabel);
  if (label == std::string_view::npos) return failing(EBADF, false);
  unsigned flags = 0;
  std::from_chars(facts.data() + label + kLabel.size(), facts.data() + facts.size(), flags, 8);
  seccomp_notif_addfd addition{.id = notice_.id,
                               .flags = SECCOMP_ADDFD_FLAG_SETFD,
                               .srcfd = static_cast<__u32>(file.get()),
                               .newfd = static_cast<__u32>(fd),
                               .newfd_flags = flags & O_CLOEXEC};
  return fcntl(file.get(), F_SETFL, flags & O_NONBLOCK) == 0 &&
         ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &addition) >= 0;
}

bool TrappedCall::is_waiting() const noexcept {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id) == 0;
}

void TrappedCall::give(Answer answer) const noexcept {
  seccomp_notif_resp response{.id = notice_.id, .error = -answer.error};
  if (answer.kind == Answer::Kind::proceed) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  if (answer.kind == Answer::Kind::descriptor) {
    seccomp_notif_addfd addition{.id = notice_.id,
                                 .srcfd = static_cast<__u32>(answer.descriptor.get()),
                                 .newfd_flags = answer.closes_on_exec ? O_CLOEXEC : 0U};
    const SameProcessor together{thread()};
    seccomp_notif_addfd numbered = addition;
    numbered.flags = SECCOMP_ADDFD_FLAG_SETFD;
    numbered.newfd = static_cast<__u32>(answer.number);
    // The number may be above the program's limit.
    response.val = answer.number < 0 ? -1 : ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &numbered);
    if (response.val < 0) response.val = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
    if (response.val < 0) response.error = -errno;
    // Before the program goes on: it couldn't run a file that is still open for writing here.
    answer.descriptor.reset();
  }
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace blastwall::wall
