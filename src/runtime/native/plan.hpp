#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "runtime/native/file_view.hpp"
#include "runtime/native/identity.hpp"
#include "runtime/native/seccomp.hpp"

namespace blastwall::native {

/// Where one of the program's standard streams comes from.
struct StreamSource {
  int fd = -1;                 ///< Passed on as it is.
  const char* path = nullptr;  ///< Opened inside the sandbox.
  int flags = 0;
  off_t offset = 0;
  bool is_terminal = false;  ///< The sandbox's own terminal.
};

struct TerminalSetup {
  termios settings{};
  winsize size{};
  bool starts_in_foreground = false;
};

/// All that init needs, worked out beforehand because init can't allocate.
struct Plan {
  const Launch& launch;
  Identity identity;
  uid_t uid = 0;
  gid_t gid = 0;
  FileView view;
  std::string root_size;
  std::string root_inodes;
  Caps caps;  ///< The policy's, or none if they are switched off.
  SyscallFilter filter;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::array<StreamSource, 3> streams;
  std::optional<TerminalSetup> terminal;
};

}  // namespace blastwall::native
