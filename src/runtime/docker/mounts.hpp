#pragma once

#include <map>

#include "runtime/docker/container_folder.hpp"
#include "runtime/machines/machine.hpp"

namespace blastwall::docker {

struct Mount {
  std::string source;  ///< Empty for a folder in memory.
  bool is_writable = true;
};
/// By their paths in the container.
using Mounts = std::map<std::string, Mount>;

struct MountWishes {
  const ContainerFolder& container_folder;
  const Strings& volumes;  ///< The image's, which would otherwise be writable folders on the engine's disk.
  std::string engine_socket;
  bool is_as_caller = true;  ///< Whether the container's user is the caller.
};

/// Makes the covers that it needs in the container folder.
[[nodiscard]] Result<Mounts> plan_mounts(const machines::Order& order, const MountWishes& wishes);

}  // namespace blastwall::docker
