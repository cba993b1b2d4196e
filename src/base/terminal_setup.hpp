#pragma once

#include <sys/ioctl.h>
#include <termios.h>

namespace blastwall {

/// How a new terminal is set up.
struct TerminalSetup {
  termios settings{};
  winsize size{};
  bool starts_in_foreground = false;
};

}  // namespace blastwall
