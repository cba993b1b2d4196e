#include "wall/broker/file_calls.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "wall/broker/shared_memory.hpp"

namespace blastwall::wall {
namespace {

constexpr int kUnnamed = O_TMPFILE & ~O_DIRECTORY;
constexpr int kOwnFlags = O_CLOEXEC | O_NOCTTY;

/// Opening a fifo waits for a reader, which must not hold up other calls.
Answer open_fifo(const Fd& fifo, int flags) {
  Fd file = reopen(fifo, flags | O_NONBLOCK);
  if (!file && errno == ENXIO && (flags & O_NONBLOCK) == 0) return {Answer::Kind::later};
  if (file) fcntl(file.get(), F_SETFL, flags);
  return Answer::handing(std::move(file), (flags & O_CLOEXEC) != 0);
}

}  // namespace

Answer FileCalls::answer(const TrappedCall& call) {
  call_ = &call;
  callers_.turn_to(call);
  lookup_error_ = 0;
  if (const auto change = MetadataChange::of(call)) return change_metadata(*change);
  std::optional<Answer> answer = change_files();
  if (!answer) return {Answer::Kind::for_init};
  if (answer->kind == Answer::Kind::later) {
    if (const int error = callers_.interruption()) return Answer::failure(error);
  }
  if (answer->kind != Answer::Kind::proceed) return std::move(*answer);
  if (lookup_error_ == ENOENT || lookup_error_ == ENOTDIR || lookup_error_ == ELOOP)
    return Answer::failure(lookup_error_);
  return plan_.has_namespaces ? Answer::proceed()
                              : use_shared_memory(plan_, call).value_or(Answer::proceed());
}

std::optional<Answer> FileCalls::change_files() {
  const TrappedCall& call = *call_;
  const auto at = [&](std::size_t index) { return Argument{call.integer(index), index + 1}; };
  [[maybe_unused]] const auto plain = [](std::size_t index) { return Argument{AT_FDCWD, index}; };
  // clang-format off
  switch (call.number()) {
    case SYS_openat: return open(at(0), call.integer(2), call.integer(3));
    case SYS_truncate: return truncate(static_cast<off_t>(call.raw(1)));
    case SYS_mkdirat: return make_node(at(0), call.integer(2), true);
    case SYS_mknodat: return make_node(at(0), call.integer(2), false);
    case SYS_symlinkat: return make_symlink(at(1));
    case SYS_unlinkat: return remove(at(0), call.integer(2));
    case SYS_renameat: return rename(at(0), at(2), 0);
    case SYS_renameat2: return rename(at(0), at(2), call.integer(4));
    case SYS_linkat: return link(at(0), at(2), call.integer(4));
    case SYS_bind: return bind();
    case SYS_fstat:
    case SYS_newfstatat: return reads_.describe(call);
#ifdef __x86_64__
    case SYS_open: return open(plain(0), call.integer(1), call.integer(2));
    case SYS_creat: return open(plain(0), O_WRONLY | O_CREAT | O_TRUNC, call.integer(1));
    case SYS_mkdir: return make_node(plain(0), call.integer(1), true);
    case SYS_mknod: return make_node(plain(0), call.integer(1), false);
    case SYS_symlink: return make_symlink(plain(1));
    case SYS_unlink: return remove(plain(0), 0);
    case SYS_rmdir: return remove(plain(0), AT_REMOVEDIR);
    case SYS_rename: return rename(plain(0), plain(1), 0);
    case SYS_link: return link(plain(0), plain(1), 0);
#endif
    default: return std::nullopt;
  }
  // clang-format on
}

std::optional<Site> FileCalls::site_of(std::optional<Place> place) {
  if (!place && lookup_error_ == 0) lookup_error_ = errno;
  if (!place) return std::nullopt;
  std::optional<std::string> path = callers_.path_of(*place);
  if (!path || !call_->is_waiting()) return std::nullopt;
  const Mount* mount = path->starts_with('/') ? plan_.view.mount_at(*path) : nullptr;
  Site site{std::move(*place), std::move(*path), mount != nullptr && mount->is_brokered ? mount : nullptr};
  if (guard_.follows_git() &&
      !rights_.as_user([&] { return guard_.allows_git(call_->thread(), site.path); })) {
    site.care = Care::refused;
    return site;
  }
  if (!site.is_kept() || (site.status && site.status->stx_nlink == 0)) return site;
  const std::optional<Care> known = guard_.before_if_known(site.path);
  site.care = known ? *known : rights_.as_user([&] { return guard_.before(site.path); });
  // A file that has lost its secrets keeps its cover.
  if (site.care != Care::refused && site.is_mount_point() && site.is(S_IFREG) &&
      site.path != site.mount->target)
    site.care = Care::masked;
  return site;
}

void FileCalls::note_if_read_only(const std::optional<Site>& site) {
  // Python tries to keep bytecode beside each module, and does without.
  if (!site || site->mount != nullptr || !site->path.starts_with('/') ||
      site->path.find("/__pycache__") != kNowhere)
    return;
  const Mount* mount = plan_.view.mount_at(site->path);
  if (mount == nullptr || mount->kind != Mount::Kind::host || mount->is_writable) return;
  std::string note = concat(kRefusedWrite, mount->target);
  if (!contains(refused_writes_, note)) refused_writes_.push_back(std::move(note));
}

std::optional<Site> FileCalls::site_at(Argument where) {
  PathText path;
  if (!call_->read_text(where.path_at, path)) return std::nullopt;
  return site_of(callers_.find_name(where.folder, path.view()));
}

/// Nothing unless the broker makes changes there.
std::optional<Site> FileCalls::name_at(Argument where) {
  auto site = site_at(where);
  // `mkdir -p` tries to make each folder on its way.
  if (site && !site->is(S_IFDIR)) note_if_read_only(site);
  return site && site->mount != nullptr && !is_fixed(*site) ? std::move(site) : std::nullopt;
}

std::optional<Site> FileCalls::file_at(Argument where, bool follows) {
  PathText path;
  if (!call_->read_text(where.path_at, path) || is_one_of(path.view(), {"", "/dev/null", "/dev/tty"}))
    return std::nullopt;
  auto site = site_of(callers_.find_file(where.folder, path.view(), follows));
  note_if_read_only(site);
  // The kernel has an error of its own for a file that is to be made under such a name.
  if (path.view().ends_with('/')) lookup_error_ = 0;
  if (site) site = with_own_copy(std::move(*site));
  return site && site->mount != nullptr && (site->status || !is_fixed(*site)) ? std::move(site)
                                                                              : std::nullopt;
}

/// Whether this name must be neither made nor moved. A mount must stay at the path by which it is known here.
/// With no namespaces, Landlock lets nothing be read that is added beside a secret.
bool FileCalls::is_fixed(const Site& site) const {
  const std::string_view above = plan_.has_namespaces ? site.path : parent_path(site.path);
  return std::ranges::any_of(plan_.view.mounts, [&](const Mount& other) {
    if (&other == site.mount) return site.path == other.target;
    const bool matters = plan_.has_namespaces ? other.is_kept : !other.is_writable;
    return matters && is_within(other.target, above) && other.target != site.mount->target;
  });
}

bool FileCalls::may_make(const Site& site) {
  if (site.care == Care::refused) return false;
  return !site.is_kept() || !guard_.could_make_repository(site.path) ||
         rights_.as_user([&] { return guard_.allows_name(site.path); });
}

Target FileCalls::target_of(const Site& site) {
  const auto seen = site.status ? site.status : status_at(site.folder, "");
  return {site.path, seen ? FileId::of(*seen) : FileId{}, site.status.has_value()};
}

/// Returns 0, or the error for the program.
int FileCalls::announce(const Site& site, Intent intent) {
  if (!site.is_kept()) return 0;
  if (site.care == Care::refused || (intent == Intent::make && !site.status && !may_make(site)))
    return EACCES;
  const Target target = target_of(site);
  return error_of(rights_.as_user([&] { return keeper_.before(target, intent); }), site);
}

/// History refuses what is not the same on the host. The program gets the error that the kernel has for that.
int FileCalls::error_of(const Result<>& kept, const Site& site) const {
  if (!rights_.is_in_force()) return EPERM;
  if (kept) return 0;
  const int error = kept.error().error_number();
  if (error != ESTALE) return error != 0 ? error : EIO;
  const Fd& nearest = site.file ? site.file : site.folder;
  if (faccessat(nearest.get(), "", W_OK, AT_EACCESS | AT_EMPTY_PATH) != 0 && errno == EROFS) return EROFS;
  return site.status ? ESTALE : ENOENT;
}

template <class Change>
Answer FileCalls::make(const Site& site, Intent intent, const Change& change) {
  if (const int error = announce(site, intent)) return Answer::failure(error);
  Answer answer = change();
  if (answer.error != 0 && site.is_kept()) rights_.as_user([&] { keeper_.cancel(); });
  return answer;
}

/// A thread has no umask of its own where `unshare` is forbidden, so the program's is applied here. A
/// folder's default access list takes the place of either.
template <class Create>
Answer FileCalls::create(const Site& site, const Fd& folder, mode_t mode, const Create& make_with) {
  const mode_t wanted = mode & ~callers_.umask();
  const bool needs_no_help =
      wanted == (mode & ~own_umask_) ||
      getxattr(path_through_proc(folder).c_str(), "system.posix_acl_default", nullptr, 0) > 0;
  Answer answer = make_with(needs_no_help ? mode : wanted);
  if (answer.error != 0 || needs_no_help || (wanted & own_umask_) == 0) return answer;
  const Fd named{answer.descriptor ? -1
                                   : openat(folder.get(), std::string{file_name(site.path)}.c_str(),
                                            O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  const Fd& made = answer.descriptor ? answer.descriptor : named;
  if (const auto status = status_at(made, ""); status && !S_ISLNK(status->stx_mode))
    chmod(path_through_proc(made).c_str(), (status->stx_mode & ALLPERMS) | (wanted & own_umask_));
  return answer;
}

Answer FileCalls::open(Argument where, int flags, mode_t mode) {
  const bool changes = (flags & O_PATH) == 0 && (flags & (O_ACCMODE | O_CREAT | O_TRUNC | kUnnamed)) != 0;
  Answer answer = changes ? open_to_change(where, flags, mode) : Answer::proceed();
  // Landlock refuses to open a covered file for writing, but not for reading.
  if (answer.kind != Answer::Kind::proceed || !plan_.filtering.traps_reads ||
      (changes && (flags & O_ACCMODE) != O_RDONLY))
    return answer;
  return reads_.open(*call_, where.folder, where.path_at, flags,
                     (flags & O_CREAT) != 0 ? mode & ~callers_.umask() : 0);
}

Answer FileCalls::open_to_change(Argument where, int flags, mode_t mode) {
  constexpr int kAttempts = 8;
  const bool must_create = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
  for (int attempt = 1;; ++attempt) {
    const bool changes_nothing = (flags & O_CREAT) != 0 && (flags & O_DIRECTORY) != 0;
    const auto site =
        changes_nothing ? std::nullopt : file_at(where, !must_create && (flags & O_NOFOLLOW) == 0);
    if (!site) return Answer::proceed();
    if (site->care == Care::refused || (is_offered(site->care) && !site->status && !may_make(*site)) ||
        (plan_.filtering.traps_reads && reads_.is_removed_secret(*site)))
      return Answer::failure(EACCES);
    if ((flags & kUnnamed) != 0) return open_unnamed(*site, flags, mode);
    if (is_offered(site->care)) return guarded_.open(*site, flags, mode & ~callers_.umask());
    if (site->status) return must_create ? Answer::failure(EEXIST) : open_existing(*site, flags);
    if ((flags & O_CREAT) == 0) return Answer::failure(ENOENT);
    Answer answer = open_new(*site, flags, mode);
    // Someone else has just made it.
    if (answer.error != EEXIST || must_create || attempt == kAttempts) return answer;
  }
}

Answer FileCalls::open_unnamed(const Site& site, int flags, mode_t mode) {
  if (!site.is(S_IFDIR)) return Answer::failure(site.status ? ENOTDIR : ENOENT);
  return create(site, site.file, mode, [&](mode_t masked) {
    return Answer::handing(Fd{openat(site.file.get(), ".", flags | kOwnFlags, masked)},
                           (flags & O_CLOEXEC) != 0);
  });
}

Answer FileCalls::open_new(const Site& site, int flags, mode_t mode) {
  Answer answer = make(site, Intent::make, [&] {
    return create(site, site.folder, mode, [&](mode_t masked) {
      return Answer::handing(
          Fd{openat(site.folder.get(), site.name.c_str(), flags | O_EXCL | kOwnFlags, masked)},
          (flags & O_CLOEXEC) != 0);
    });
  });
  if (answer.descriptor && site.is_kept()) {
    if (const auto status = status_at(answer.descriptor, "")) keeper_.opened(FileId::of(*status));
  }
  return answer;
}

Answer FileCalls::open_existing(const Site& site, int flags) {
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  if (site.is(S_IFDIR)) return Answer::failure(EISDIR);
  if ((flags & O_DIRECTORY) != 0) return Answer::failure(ENOTDIR);
  if (site.is(S_IFIFO) && writes) return open_fifo(site.file, flags);
  if (site.is(S_IFIFO) || site.is(S_IFCHR) || site.is(S_IFBLK)) return Answer::proceed();
  // It is opened first, so that a file which may not be written is not copied.
  Answer answer = Answer::handing(reopen(site.file, flags), (flags & O_CLOEXEC) != 0);
  if (!answer.descriptor || (!writes && (flags & O_TRUNC) == 0)) return answer;
  const bool has_name = site.status->stx_nlink > 0;
  // Another sandbox's broker may just have given a stand-in its name.
  if (!has_name && status_at(answer.descriptor, "").value_or(*site.status).stx_nlink > 0)
    return Answer::failure(ESTALE);
  if (site.status->stx_nlink > 1 && site.is_kept() &&
      !rights_.as_user([&] { return guard_.allows_write(FileId::of(*site.status)); }))
    return Answer::failure(EACCES);
  const Intent intent = (flags & O_TRUNC) != 0 ? Intent::empty : Intent::write;
  if (const int error = has_name ? announce(site, intent) : 0) return Answer::failure(error);
  if (has_name && site.is_kept()) keeper_.opened(FileId::of(*site.status));
  if ((flags & O_TRUNC) != 0 && (writes ? ftruncate(answer.descriptor.get(), 0)
                                        : ::truncate(path_through_proc(site.file).c_str(), 0)) != 0)
    return Answer::failure(errno);
  return answer;
}

Answer FileCalls::truncate(off_t size) {
  const auto site = file_at({AT_FDCWD, 0}, true);
  if (size < 0) return Answer::failure(EINVAL);
  if (!site) return Answer::proceed();
  if (!site->status) return Answer::failure(ENOENT);
  if (!site->is(S_IFREG)) return Answer::failure(site->is(S_IFDIR) ? EISDIR : EINVAL);
  if (is_offered(site->care)) return guarded_.truncate(*site, size);
  const Answer opened = open_existing(*site, O_WRONLY);
  return opened.descriptor ? Answer::of(::truncate(path_through_proc(site->file).c_str(), size))
                           : Answer::failure(opened.error);
}

Answer FileCalls::make_node(Argument where, mode_t mode, bool is_folder) {
  const auto site = name_at(where);
  if (!site || (!is_folder && (S_ISCHR(mode) || S_ISBLK(mode)))) return Answer::proceed();
  if (site->status) return Answer::failure(EEXIST);
  // A fifo would feed the host whatever the sandbox liked.
  if (!is_folder && is_offered(site->care)) return Answer::failure(EPERM);
  Answer answer = make(*site, Intent::make, [&] {
    return create(*site, site->folder, mode, [&](mode_t masked) {
      const int folder = site->folder.get();
      return Answer::of(is_folder ? mkdirat(folder, site->name.c_str(), masked)
                                  : mknodat(folder, site->name.c_str(), masked, 0));
    });
  });
  if (answer.error == 0 && is_folder && site->is_kept()) guard_.made_folder(site->path);
  return answer;
}

Answer FileCalls::make_symlink(Argument where) {
  PathText target;
  const auto site = call_->read_text(0, target) ? name_at(where) : std::nullopt;
  if (!site) return Answer::proceed();
  if (is_guarded(*site, true))
    return may_make(*site) ? guarded_.make_symlink(*site, target.view()) : Answer::failure(EACCES);
  if (site->status) return Answer::failure(target.view().empty() ? ENOENT : EEXIST);
  return make(*site, Intent::make,
              [&] { return Answer::of(symlinkat(target.c_str(), site->folder.get(), site->name.c_str())); });
}

Answer FileCalls::remove(Argument where, int flags) {
  const auto site = (flags & ~AT_REMOVEDIR) == 0 ? name_at(where) : std::nullopt;
  if (!site) {
    const auto folder = flags == AT_REMOVEDIR ? site_at(where) : std::nullopt;
    return folder ? remove_cache(*folder) : Answer::proceed();
  }
  if (flags == 0 && !site->is(S_IFDIR) && is_guarded(*site, site->is(S_IFLNK))) return guarded_.remove(*site);
  if (!site->status) return Answer::failure(ENOENT);
  if (site->is_mount_point()) return Answer::failure(EBUSY);
  Answer answer = make(*site, Intent::remove,
                       [&] { return Answer::of(unlinkat(site->folder.get(), site->name.c_str(), flags)); });
  // To the program, a file whose removal waits has gone.
  return answer.error == ENOTEMPTY && guard_.holds_removed(site->path) ? Answer{} : std::move(answer);
}

Answer FileCalls::link(Argument from_where, Argument to_where, int flags) {
  PathText path;
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0 || !call_->read_text(from_where.path_at, path) ||
      (path.view().empty() && (flags & AT_EMPTY_PATH) == 0))
    return Answer::proceed();
  const auto from =
      site_of(callers_.find_file(from_where.folder, path.view(), (flags & AT_SYMLINK_FOLLOW) != 0));
  const auto to = name_at(to_where);
  if (from && !from->status && lookup_error_ != 0) lookup_error_ = ENOENT;
  if (!to) return plan_.filtering.has_overlay ? Answer{Answer::Kind::for_init} : Answer::proceed();
  if (!from) return Answer::proceed();
  if (!from->status) return Answer::failure(ENOENT);
  if (to->status) return Answer::failure(EEXIST);
  if (from->mount == nullptr || from->is_kept() != to->is_kept() || takes_out_linked_file(*from, *to))
    return Answer::failure(EXDEV);
  const bool has_name = from->status->stx_nlink > 0;
  // A guarded file gets no second name, and neither does git's data outside of it.
  if (is_offered(from->care) || (has_name && (is_for_secrets(*from) || is_for_secrets(*to))) ||
      (has_name && (from->care == Care::way) != (to->care == Care::way) &&
       !is_guarded(*to, from->is(S_IFLNK))))
    return Answer::failure(EXDEV);
  if (is_guarded(*to, from->is(S_IFLNK)))
    return from->care != Care::refused && may_make(*to) ? guarded_.move(*from, *to, false, true)
                                                        : Answer::failure(EACCES);
  // A file that has lost its name may still have one in history.
  if (const int error = has_name ? announce(*from, Intent::make) : 0)
    return Answer::failure(error == ESTALE ? ENOENT : error);
  Answer answer = make(*to, Intent::make, [&] {
    return Answer::of(linkat(AT_FDCWD, path_through_proc(from->file).c_str(), to->folder.get(),
                             to->name.c_str(), AT_SYMLINK_FOLLOW));
  });
  if (answer.error != 0 || has_name || !to->is_kept()) return answer;
  // Another sandbox's broker may just have given a stand-in its name.
  if (status_at(from->file, "").value_or(*from->status).stx_nlink > 1) {
    unlinkat(to->folder.get(), to->name.c_str(), 0);
    return Answer::failure(ESTALE);
  }
  keeper_.opened(FileId::of(*from->status));
  return answer;
}

/// The kernel makes the socket's name. History hears of it, so that an undo takes it away.
Answer FileCalls::bind() {
  sockaddr_un address{};
  const std::size_t size =
      std::min<std::size_t>(static_cast<unsigned>(call_->integer(2)), sizeof address - 1);
  if (!call_->read(1, &address, size) || address.sun_family != AF_UNIX) return Answer::proceed();
  const auto site = site_of(callers_.find_name(AT_FDCWD, address.sun_path));
  lookup_error_ = 0;
  const int error = site && !site->status ? announce(*site, Intent::make) : 0;
  return error == 0 ? Answer::proceed() : Answer::failure(error);
}

/// Without a mode it is an attribute that changes. Returns 0, or the error for the program.
int FileCalls::objection_to_mode(const Site& site, std::optional<mode_t> mode) {
  const bool closes_folder = site.is(S_IFDIR) && (!mode || (~*mode & (S_IRUSR | S_IXUSR)) != 0);
  if (!site.is_kept() ||
      (!closes_folder && (site.is(S_IFDIR) || !site.status || site.status->stx_nlink == 1)))
    return 0;
  const bool is_barred = rights_.as_user([&] {
    return closes_folder ? guard_.must_stay_open(site.path) : !guard_.allows_write(FileId::of(*site.status));
  });
  if (!is_barred) return 0;
  return mode ? EPERM : EOPNOTSUPP;
}

Answer FileCalls::change_metadata(const MetadataChange& change) {
  MetadataChange::Subject subject;
  auto place = change.read(subject) ? callers_.find_file(subject.folder, subject.path.view(), subject.follows)
                                    : std::nullopt;
  if (!place || !place->status) return Answer::failure(place ? ENOENT : errno);
  const Intent intent = change.is_of_attributes() ? Intent::write : Intent::make;
  const std::optional<mode_t> mode = change.mode();
  const mode_t present = place->status->stx_mode;
  // These could make a file run, or close it to the host. An access list is an attribute.
  const bool alters_use = change.is_of_attributes() ||
                          (mode && ((*mode ^ present) & (S_IRUSR | S_IXUSR | S_IXGRP | S_IXOTH)) != 0);
  const bool is_covered = keeper_.is_covered(FileId::of(*place->status), intent);
  if (place->status->stx_nlink == 0 || (is_covered && !alters_use && !guard_.is_holding()))
    return call_->is_waiting() ? change.make(plan_, place->file) : Answer::failure(ESRCH);
  auto site = site_of(std::move(place));
  if (site && mode && *mode != (present & ALLPERMS)) site = with_own_copy(std::move(*site));
  if (!site) return Answer::failure(errno);
  if (call_->number() == SYS_utimensat && is_needless_touch(*site)) return {};
  if (is_offered(site->care) && site->is(S_IFREG)) {
    if (mode) return guarded_.change_mode(*site, *mode);
    if (alters_use) return Answer::failure(EOPNOTSUPP);
    if (site->care == Care::masked) return {};
  }
  if (const int error = alters_use ? objection_to_mode(*site, mode) : 0) return Answer::failure(error);
  // The name under which it was opened may have gone. A stand-in that is in place has such a one, with a #.
  if (is_covered && site->care == Care::none && !(alters_use && file_name(site->path).starts_with('#')))
    return change.make(plan_, site->file);
  return make(*site, intent, [&] { return change.make(plan_, site->file); });
}

}  // namespace blastwall::wall
