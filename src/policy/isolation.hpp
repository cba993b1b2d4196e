#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace blastwall {

/// How much of the kernel's wall is asked for. `automatic` asks for the best that the host allows.
/// `namespaces` can't be asked for: it is what a kernel without Landlock gives.
enum class Isolation { automatic, full, landlock, namespaces };
inline constexpr std::array<std::string_view, 3> kIsolationNames{"auto", "full", "landlock"};

/// What a wall of Landlock and seccomp alone lacks.
inline constexpr auto kLandlockLacks = std::to_array<std::string_view>({
    "the names, sizes and attributes of all files, the user accounts and other processes' command lines are "
    "visible",
    "/tmp is closed; $TMPDIR and $HOME name private folders",
    "ports are shared with the host, whose programs can reach the sandbox's servers; there is no UDP",
    "the process cap is sampled",
    "if blastwall's process inside the sandbox is killed from outside, the programs live on",
});

inline constexpr std::string_view kWithoutLandlock = "namespaces";
inline constexpr auto kNamespacesLacks = std::to_array<std::string_view>({
    "only the mounts confine files, with no second check behind them",
    "programs work in a copy of the workspace, whose changes reach it after each call",
    "a Unix socket inside a granted folder can be connected to",
});

/// What the wall of that name lacks, as a run's record names it.
inline std::vector<std::string_view> lacks_of(std::string_view wall) {
  if (wall == kWithoutLandlock) return {kNamespacesLacks.begin(), kNamespacesLacks.end()};
  if (wall != "landlock") return {};
  return {kLandlockLacks.begin(), kLandlockLacks.end()};
}

}  // namespace blastwall
