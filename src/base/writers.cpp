#include "base/writers.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/text.hpp"

namespace blastwall {

/// The kernel grants a lease for reading only while there is no writer.
std::optional<bool> has_writers(const Fd& file) {
  // Whoever opens it meanwhile causes a signal. The usual one would end this process.
  if (fcntl(file.get(), F_SETSIG, SIGURG) != 0 || fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) {
    // Network file systems give the same error for want of a delegation.
    struct statfs system{};
    const bool is_busy =
        errno == EAGAIN && fstatfs(file.get(), &system) == 0 &&
        !contains(std::array<decltype(system.f_type), 3>{NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC},
                  system.f_type);
    return is_busy ? std::optional{true} : std::nullopt;
  }
  fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return false;
}

}  // namespace blastwall
