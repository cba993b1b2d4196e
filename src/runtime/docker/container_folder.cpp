#include "runtime/docker/container_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <list>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "runtime/machines/machine.hpp"

namespace blastwall::docker {
namespace {

constexpr std::string_view kPrefix = "blastwall-";

std::string container_folders_in(const std::string& state_dir) { return join_path(state_dir, "containers"); }

Result<Fd> lock_folder(const std::string& path, int manner) {
  BW_TRY(Fd folder, open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  if (flock(folder.get(), manner) != 0) return fail(errno, "lock", path);
  return folder;
}

}  // namespace

Result<std::unique_ptr<ContainerFolder>> ContainerFolder::make(const std::string& state_dir) {
  BW_CHECK(make_folders(container_folders_in(state_dir)));
  // No sweep may see it before it is locked.
  BW_TRY(const Fd all, lock_folder(container_folders_in(state_dir), LOCK_SH));
  const std::string path = join_path(container_folders_in(state_dir), concat(kPrefix, new_uuid()));
  BW_CHECK(make_folders(path));
  BW_TRY(Fd lock, lock_folder(path, LOCK_EX));
  return std::make_unique<ContainerFolder>(path, std::move(lock));
}

void ContainerFolder::sweep(const std::string& state_dir,
                            const std::function<void(const std::string&)>& remove_container) {
  std::list<ContainerFolder> forsaken;
  if (const auto all = lock_folder(container_folders_in(state_dir), LOCK_EX)) {
    for (const FolderEntry& entry : list_folder(container_folders_in(state_dir))) {
      if (!entry.name.starts_with(kPrefix) || !is_uuid(entry.name.substr(kPrefix.size()))) continue;
      const std::string path = join_path(container_folders_in(state_dir), entry.name);
      if (auto lock = lock_folder(path, LOCK_EX | LOCK_NB)) forsaken.emplace_back(path, std::move(*lock));
    }
  }
  for (const ContainerFolder& container_folder : forsaken) remove_container(container_folder.name());
}

ContainerFolder::~ContainerFolder() { [[maybe_unused]] const Result<> removed = remove_tree(path_); }

std::string ContainerFolder::name() const { return std::string{file_name(path_)}; }

/// The container's user may be another. On the host, the container folder's own mode keeps others out.
Result<Fd> ContainerFolder::listen() const {
  const std::string agent = shown_folder() + kAgentFile;
  BW_CHECK(make_folders(shown_folder()));
  BW_TRY(const Fd folder, open_file(shown_folder(), O_RDONLY | O_DIRECTORY));
  BW_TRY(const Fd program, open_file(agent, O_WRONLY | O_CREAT | O_EXCL));
  if (!write_all(program.get(), machines::guest_program()) || fchmod(program.get(), 0555) != 0 ||
      fchmod(folder.get(), 0755) != 0)
    return fail(errno, "write", agent);
  Fd listener{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  sockaddr_un address{.sun_family = AF_UNIX};
  concat("/proc/self/fd/", std::to_string(folder.get()), kLinkFile)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(address.sun_path, 0666) != 0 || ::listen(listener.get(), 1) != 0)
    return fail(errno, "listen in", shown_folder());
  return listener;
}

void ContainerFolder::clear() const {
  for (const char* file : {kAgentFile, kLinkFile}) unlink((shown_folder() + file).c_str());
}

}  // namespace blastwall::docker
