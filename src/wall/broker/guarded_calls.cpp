#include "wall/broker/guarded_calls.hpp"

#include <sys/mman.h>

#include <chrono>

#include "base/files.hpp"
#include "base/writers.hpp"

namespace blastwall::wall {
namespace {

constexpr std::size_t kMostStandIns = 64;

Answer failure_of(const Failure& failure) {
  return Answer::failure(failure.error_number() != 0 ? failure.error_number() : EACCES);
}

/// With the program's own rights, which the guard doesn't have.
bool may_write(const Fd& file) { return faccessat(file.get(), "", W_OK, AT_EACCESS | AT_EMPTY_PATH) == 0; }

/// Git notes the second in which a file that it has checked out was last changed, and stops a rebase if that
/// is another one later. Giving a stand-in its name is such a change.
bool is_late_in_second() {
  using std::chrono::milliseconds;
  return std::chrono::system_clock::now().time_since_epoch() % milliseconds{1000} > milliseconds{900};
}

}  // namespace

Result<FileVersion> GuardedCalls::version_at(const Site& site) {
  if (const auto open = stand_ins_.extract(site.path)) offer_stand_in(open.key(), open.mapped());
  return rights_.as_user([&] { return guard_.version_at(site.path); });
}

Answer GuardedCalls::open(const Site& site, int flags, mode_t mode) {
  const bool must_create = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
  const auto known = stand_ins_.find(site.path);
  if (must_create && (site.is(S_IFDIR) || known != stand_ins_.end())) return Answer::failure(EEXIST);
  if (site.is(S_IFDIR)) return Answer::failure(EISDIR);
  if (must_create && is_late_in_second()) return {Answer::Kind::later};
  Result<Fd> writer =
      known != stand_ins_.end() ? reopen(known->second.file, flags) : begin_stand_in(site, flags, mode);
  if (!writer) return failure_of(writer.error());
  if (*writer && (flags & O_TRUNC) != 0 && (flags & O_ACCMODE) != O_RDONLY &&
      ftruncate(writer->get(), 0) != 0)
    return Answer::failure(errno);
  return Answer::handing(std::move(*writer), (flags & O_CLOEXEC) != 0);
}

Result<Fd> GuardedCalls::begin_stand_in(const Site& site, int flags, mode_t mode) {
  const auto refusal = [&](int error) { return fail(error, "open", site.path); };
  BW_TRY(FileVersion base, version_at(site));
  if (base.exists() && (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return refusal(EEXIST);
  if (base.exists() && !base.is_file()) return refusal(base.is_link() ? ELOOP : EACCES);
  if (!base.exists() && (flags & O_CREAT) == 0) return refusal(ENOENT);
  if (!may_write(base.exists() && site.file ? site.file : site.folder)) return refusal(errno);
  if (stand_ins_.size() == kMostStandIns) return refusal(ENFILE);
  Fd writer;
  BW_TRY(StandIn stand_in, make_stand_in(site, base, base.exists() ? base.mode : mode, flags, writer));
  BW_CHECK(rights_.as_user([&] { return guard_.reserve(site.path, mode); }));
  stand_in.base = std::move(base);
  stand_ins_.emplace(site.path, std::move(stand_in));
  return writer;
}

Result<GuardedCalls::StandIn> GuardedCalls::make_stand_in(const Site& site, const FileVersion& base,
                                                          mode_t mode, int flags, Fd& writer) {
  // Programs read the cover, so they see their own writes at once.
  if (site.care == Care::masked && site.is_mount_point()) {
    writer = reopen(site.file, flags);
    return StandIn{.file = reopen(site.file, O_RDONLY), .is_cover = true};
  }
  StandIn stand_in;
  Fd made{site.care == Care::masked ? -1
                                    : openat(site.folder.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0)};
  if (made) stand_in.folder = Fd{fcntl(site.folder.get(), F_DUPFD_CLOEXEC, 0)};
  if (!made) made = Fd{memfd_create("stand-in", MFD_CLOEXEC)};
  if (!made || fchmod(made.get(), S_IRUSR | S_IWUSR) != 0 || !write_all(made.get(), base.content))
    return fail(errno, "write", site.path);
  stand_in.file = reopen(made, O_RDONLY);
  writer = reopen(made, flags);
  if (!stand_in.file || !writer || fchmod(made.get(), mode & ACCESSPERMS) != 0)
    return fail(errno, "write", site.path);
  return stand_in;
}

std::optional<Answer> GuardedCalls::open_to_read(const std::string& path, int flags) {
  const std::optional<Cover> cover = rights_.as_user([&] { return guard_.cover_at(path); });
  if (!cover) return std::nullopt;
  if (!cover->text) return Answer::failure(EACCES);
  if ((flags & O_DIRECTORY) != 0) return Answer::failure(ENOTDIR);
  const auto open = stand_ins_.find(path);
  return Answer::handing(open != stand_ins_.end() ? reopen(open->second.file, O_RDONLY)
                                                  : memory_file(*cover->text).value_or(Fd{}),
                         (flags & O_CLOEXEC) != 0);
}

void GuardedCalls::offer_stand_ins(bool also_open_ones) {
  std::erase_if(stand_ins_, [&](const auto& entry) {
    if (!also_open_ones && has_writers(entry.second.file).value_or(true)) return false;
    offer_stand_in(entry.first, entry.second);
    return true;
  });
}

void GuardedCalls::offer_stand_in(const std::string& path, const StandIn& stand_in) {
  Result<FileVersion> version = FileVersion::of(stand_in.file);
  if (version && stand_in.is_cover) version->mode = stand_in.base.mode;
  if (version && *version == stand_in.base) return;
  rights_.as_user([&] {
    const Result<> done = version.and_then([&](const FileVersion& written) -> Result<> {
      if (stand_in.base.exists() && guard_.version_at(path) != stand_in.base)
        return fail("someone else changed it while the program had it open");
      return guard_.offer(
          path, written, [&](const std::string& draft) { return give_name(path, draft, stand_in, written); });
    });
    if (!done) guard_.note_refusal(path, done.error());
    if (stand_in.is_cover) covers_.refresh(path);
  });
}

/// Git takes a copy of a file that it has just written for a change. Once the file has a name, the broker
/// refuses to open it through an old descriptor, so it is checked again after that.
bool GuardedCalls::give_name(const std::string& path, const std::string& draft, const StandIn& stand_in,
                             const FileVersion& judged) {
  return stand_in.folder && rights_.as_program([&] {
    const int folder = stand_in.folder.get();
    if (linkat(AT_FDCWD, path_through_proc(stand_in.file).c_str(), folder, draft.c_str(),
               AT_SYMLINK_FOLLOW) != 0)
      return false;
    const auto status = status_at(stand_in.file, "");
    if (status && status->stx_nlink == 1 && has_writers(stand_in.file) == false &&
        FileVersion::of(stand_in.file) == judged &&
        renameat(folder, draft.c_str(), folder, std::string{file_name(path)}.c_str()) == 0)
      return true;
    unlinkat(folder, draft.c_str(), 0);
    return false;
  });
}

Answer GuardedCalls::offer(const Site& site, const FileVersion& version) {
  return rights_.as_user([&] {
    const Result<> done = guard_.offer(site.path, version);
    if (site.care == Care::masked) covers_.refresh(site.path);
    if (!done && done.error().error_number() == 0) guard_.note_refusal(site.path, done.error());
    return done ? Answer{} : failure_of(done.error());
  });
}

Answer GuardedCalls::truncate(const Site& site, off_t size) {
  if (std::cmp_greater(size, kLargestVersion)) return Answer::failure(EFBIG);
  Result<FileVersion> version = version_at(site);
  if (!version) return failure_of(version.error());
  if (!version->is_file() || !may_write(site.file))
    return Answer::failure(version->exists() ? EACCES : ENOENT);
  version->content.resize(static_cast<std::size_t>(size));
  return offer(site, *version);
}

Answer GuardedCalls::change_mode(const Site& site, mode_t mode) {
  if (const auto open = stand_ins_.find(site.path); open != stand_ins_.end() && !open->second.is_cover)
    return Answer::of(fchmod(open->second.file.get(), mode & ACCESSPERMS));
  Result<FileVersion> version = version_at(site);
  if (!version) return failure_of(version.error());
  if (!version->is_file()) return Answer::failure(version->exists() ? EOPNOTSUPP : ENOENT);
  version->mode = S_IFREG | (mode & ACCESSPERMS);
  return offer(site, *version);
}

Answer GuardedCalls::make_symlink(const Site& site, std::string_view target) {
  const Result<FileVersion> present = version_at(site);
  if (target.empty() || !present || present->exists())
    return Answer::failure(target.empty() ? ENOENT : EEXIST);
  return may_write(site.folder) ? offer(site, {S_IFLNK | ACCESSPERMS, std::string{target}})
                                : Answer::failure(errno);
}

Answer GuardedCalls::remove(const Site& site) {
  if (site.name.ends_with('/')) return Answer::failure(ENOTDIR);
  if (const Result<FileVersion> present = version_at(site); present && !present->exists())
    return Answer::failure(ENOENT);
  return may_write(site.folder) ? offer(site, {}) : Answer::failure(errno);
}

Answer GuardedCalls::move(const Site& from, const Site& to, bool may_replace, bool keeps_source) {
  if (to.is(S_IFDIR)) return Answer::failure(may_replace ? EISDIR : EEXIST);
  // The source's own descriptor, where the broker has one, also serves for a file without a name.
  const Result<FileVersion> moved = keeps_source ? FileVersion::of(from.file) : version_at(from);
  const Result<FileVersion> replaced = version_at(to);
  if (!moved) return failure_of(moved.error());
  if (!moved->is_file() && !moved->is_link()) return Answer::failure(moved->exists() ? EPERM : ENOENT);
  if (!may_replace && (!replaced || replaced->exists())) return Answer::failure(EEXIST);
  if (from.path == to.path) return {};
  if (!may_write(to.folder) || (!keeps_source && !may_write(from.folder))) return Answer::failure(errno);
  Answer answer = offer(to, *moved);
  return answer.error != 0 || keeps_source ? std::move(answer) : offer(from, {});
}

}  // namespace blastwall::wall
