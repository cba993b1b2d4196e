// The part of FileCalls that renames.
#include <cstdio>

#include "wall/broker/file_calls.hpp"

namespace blastwall::wall {

Answer FileCalls::rename(Argument from_where, Argument to_where, unsigned flags) {
  const auto from = site_at(from_where);
  const auto to = site_at(to_where);
  if (!from || !to || (flags & RENAME_WHITEOUT) != 0) return Answer::proceed();
  if (from->mount == nullptr && to->mount == nullptr)
    return plan_.filtering.has_overlay ? Answer{Answer::Kind::for_init} : Answer::proceed();
  if (!from->status && !is_offered(from->care)) return Answer::failure(ENOENT);
  // What came from a folder that only the kernel guards could still be open for writing.
  if (from->mount == nullptr || to->mount == nullptr || from->is_kept() != to->is_kept())
    return Answer::failure(EXDEV);
  if (is_fixed(*from) || is_fixed(*to)) return Answer::failure(EBUSY);
  if (from->care == Care::refused || !may_make(*to)) return Answer::failure(EACCES);
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  if (takes_out_linked_file(*from, *to) || (exchanges && takes_out_linked_file(*to, *from)))
    return Answer::failure(EXDEV);
  const bool has_link = from->is(S_IFLNK) || to->is(S_IFLNK);
  const bool has_other_names = from->is(S_IFREG) && from->status->stx_nlink > 1;
  if (is_guarded(*from, has_link) || is_guarded(*to, has_link) || (has_other_names && is_for_secrets(*to))) {
    if (exchanges) return Answer::failure(EINVAL);
    if (!from->is(S_IFDIR)) return guarded_.move(*from, *to, (flags & RENAME_NOREPLACE) == 0, false);
  }
  return rename_in_place(*from, *to, flags);
}

Answer FileCalls::rename_in_place(const Site& from, const Site& to, unsigned flags) {
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  if (from.is_mount_point() || to.is_mount_point()) return Answer::failure(EBUSY);
  if (to.status && (flags & RENAME_NOREPLACE) != 0) return Answer::failure(exchanges ? EINVAL : EEXIST);
  // History is not told of a folder's whole tree for a call that can only fail.
  const bool is_hopeless =
      (exchanges && !to.status) || is_within(to.path, from.path) || is_within(from.path, to.path);
  // Programs such as mv then copy the files one by one.
  if (!is_hopeless && (!may_move(from, to) || (exchanges && !may_move(to, from))))
    return Answer::failure(EXDEV);
  if (from.is_kept() && !is_hopeless) {
    const Target source = target_of(from);
    const Target destination = target_of(to);
    const Result<> kept =
        rights_.as_user([&] { return keeper_.before_move(source, destination, exchanges); });
    if (const int error = error_of(kept, from))
      return Answer::failure(error == ESTALE ? error_of(kept, to) : error);
  }
  Answer answer =
      Answer::of(renameat2(from.folder.get(), from.name.c_str(), to.folder.get(), to.name.c_str(), flags));
  if (answer.error != 0 && from.is_kept() && !is_hopeless) rights_.as_user([&] { keeper_.cancel(); });
  return answer;
}

bool FileCalls::may_move(const Site& from, const Site& to) {
  return !from.is(S_IFDIR) || !from.is_kept() ||
         rights_.as_user([&] { return guard_.allows_folder_move(from.path, to.path); });
}

}  // namespace blastwall::wall
