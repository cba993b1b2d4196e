#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace blastwall::docker {

/// A container's folder in the state folder, for the agent, its socket and the covers. It has the container's
/// name, and is locked for as long as its machine daemon lives.
class ContainerFolder {
 public:
  [[nodiscard]] static Result<std::unique_ptr<ContainerFolder>> make(const std::string& state_dir);
  /// Removes those of dead machine daemons, each after `remove_container` has been given its name.
  static void sweep(const std::string& state_dir,
                    const std::function<void(const std::string&)>& remove_container);

  ContainerFolder(std::string path, Fd lock) : path_{std::move(path)}, lock_{std::move(lock)} {}
  ContainerFolder(const ContainerFolder&) = delete;
  ContainerFolder& operator=(const ContainerFolder&) = delete;
  ~ContainerFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string name() const;
  /// The folder that the container has at kInnerFolder.
  [[nodiscard]] std::string shown_folder() const { return path_ + "/shown"; }
  /// Puts the agent there, and a socket for it.
  [[nodiscard]] Result<Fd> listen() const;
  /// Takes both away again.
  void clear() const;

 private:
  std::string path_;
  Fd lock_;
};

inline constexpr const char* kInnerFolder = "/.blastwall";
inline constexpr const char* kAgentFile = "/agent";
inline constexpr const char* kLinkFile = "/link";

}  // namespace blastwall::docker
