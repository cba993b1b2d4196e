#pragma once

#include <optional>

#include "policy/change_keeper.hpp"
#include "wall/broker/guarded_calls.hpp"
#include "wall/broker/metadata.hpp"
#include "wall/broker/read_calls.hpp"
#include "wall/broker/rights.hpp"

namespace blastwall::wall {

/// Makes the system calls that change files, in the program's place and with its rights, each after the guard
/// and history have heard of it. A call that names no brokered mount is left to the kernel: if its path is
/// swapped after that, Landlock refuses it. One that must fail gets its error from here, because another
/// thread may remove the cause before the kernel looks, and Landlock's error would then be a wrong one.
class FileCalls {
 public:
  FileCalls(const Plan& plan, ChangeKeeper& keeper, ChangeGuard& guard, GuardedCalls& guarded,
            ProgramRights& rights, mode_t own_umask)
      : plan_{plan},
        keeper_{keeper},
        guard_{guard},
        guarded_{guarded},
        rights_{rights},
        callers_{plan.has_namespaces},
        own_umask_{own_umask} {}

  [[nodiscard]] Answer answer(const TrappedCall& call);
  void forget_threads() { callers_.forget_threads(); }
  /// A note for each read-only mount that a program has tried to change since the last time.
  [[nodiscard]] Strings take_refused_writes() { return std::exchange(refused_writes_, {}); }

 private:
  /// Two arguments of a call: a folder's descriptor, and a path from there.
  struct Argument {
    int folder;
    std::size_t path_at;
  };

  std::optional<Answer> change_files();
  std::optional<Site> site_of(std::optional<Place> place);
  void note_if_read_only(const std::optional<Site>& site);
  std::optional<Site> site_at(Argument where);
  std::optional<Site> name_at(Argument where);
  std::optional<Site> file_at(Argument where, bool follows);
  bool is_fixed(const Site& site) const;
  bool may_make(const Site& site);
  bool may_move(const Site& from, const Site& to);

  std::optional<Site> with_own_copy(Site site);
  static bool takes_out_linked_file(const Site& from, const Site& to);
  Answer remove_cache(const Site& site) const;
  bool is_needless_touch(const Site& site) const;

  static Target target_of(const Site& site);
  int announce(const Site& site, Intent intent);
  int error_of(const Result<>& kept, const Site& site) const;
  template <class Change>
  Answer make(const Site& site, Intent intent, const Change& change);
  template <class Create>
  Answer create(const Site& site, const Fd& folder, mode_t mode, const Create& make_with);

  Answer open(Argument where, int flags, mode_t mode);
  Answer open_to_change(Argument where, int flags, mode_t mode);
  Answer open_unnamed(const Site& site, int flags, mode_t mode);
  Answer open_new(const Site& site, int flags, mode_t mode);
  Answer open_existing(const Site& site, int flags);
  Answer truncate(off_t size);
  Answer make_node(Argument where, mode_t mode, bool is_folder);
  Answer make_symlink(Argument where);
  Answer remove(Argument where, int flags);
  Answer rename(Argument from, Argument to, unsigned flags);
  Answer rename_in_place(const Site& from, const Site& to, unsigned flags);
  Answer link(Argument from, Argument to, int flags);
  Answer bind();
  int objection_to_mode(const Site& site, std::optional<mode_t> mode);
  Answer change_metadata(const MetadataChange& change);

  const Plan& plan_;
  ChangeKeeper& keeper_;
  ChangeGuard& guard_;
  GuardedCalls& guarded_;
  ProgramRights& rights_;
  Callers callers_;
  ReadCalls reads_{plan_, callers_, guard_, guarded_};
  mode_t own_umask_;
  Strings refused_writes_;
  const TrappedCall* call_ = nullptr;
  int lookup_error_ = 0;  ///< Of the call's first path that led nowhere.
};

}  // namespace blastwall::wall
