#include "wall/broker/shared_memory.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/files.hpp"

namespace blastwall::wall {
namespace {

/// The name in /dev/shm that an argument holds. False for any other path.
bool read_name(const TrappedCall& call, std::size_t index, PathText& name) {
  constexpr std::string_view kFolder = "/dev/shm/";
  PathText path;
  if (!call.read_text(index, path) || !path.view().starts_with(kFolder)) return false;
  name.add(path.view().substr(kFolder.size()));
  return name.view().find('/') == std::string_view::npos;
}

}  // namespace

std::optional<Answer> use_shared_memory(const Plan& plan, const TrappedCall& call) noexcept {
  const long number = call.number();
  const bool has_folder = number == SYS_openat || number == SYS_linkat || number == SYS_unlinkat;
#ifdef __x86_64__
  const bool opens = number == SYS_openat || number == SYS_open;
  const bool links = number == SYS_link;
  if (!opens && !links && number != SYS_unlink) return std::nullopt;
#else
  const bool opens = number == SYS_openat;
  const bool links = number == SYS_linkat;
  if (!has_folder) return std::nullopt;
#endif
  const std::size_t path_at = has_folder ? 1 : 0;
  PathText name;
  PathText new_name;
  if (plan.view.shared_memory.empty() || !read_name(call, path_at, name) ||
      (links && !read_name(call, 2 * path_at + 1, new_name)) || !call.is_waiting()) {
    return Answer::proceed();
  }
  const Fd folder = open_without_links(AT_FDCWD, plan.view.shared_memory.c_str(), O_PATH | O_DIRECTORY);
  if (links) return Answer::of(linkat(folder.get(), name.c_str(), folder.get(), new_name.c_str(), 0));
  if (!opens) return Answer::of(unlinkat(folder.get(), name.c_str(), 0));
  const int flags = call.integer(path_at + 1);
  const int kept = (flags & (O_CREAT | O_EXCL | O_TRUNC)) | O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  return Answer::handing(Fd{openat(folder.get(), name.c_str(), kept, S_IRUSR | S_IWUSR)},
                         (flags & O_CLOEXEC) != 0);
}

}  // namespace blastwall::wall
