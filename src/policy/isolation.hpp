#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace blastwall {

/// How much of the kernel's wall is asked for. `automatic` asks for the best that the host allows.
enum class Isolation { automatic, full, landlock };
inline constexpr std::array<std::string_view, 3> kIsolationNames{"auto", "full", "landlock"};

/// What a wall of Landlock and seccomp alone lacks.
inline constexpr auto kLandlockLacks = std::to_array<std::string_view>({
    "the names, sizes and attributes of all files, the user accounts and other processes' command lines are "
    "visible",
    "/tmp is closed; $TMPDIR and $HOME name private folders",
    "ports are shared with the host, whose programs can reach the sandbox's servers; there is no UDP",
    "git hooks and agents' settings are put back after a call, not read-only during it",
    "the process cap is sampled",
    "if blastwall's process inside the sandbox is killed from outside, the programs live on",
});

/// What the wall of that name lacks, as a run's record names it.
inline std::vector<std::string_view> lacks_of(std::string_view wall) {
  if (wall != "landlock") return {};
  return {kLandlockLacks.begin(), kLandlockLacks.end()};
}

}  // namespace blastwall
