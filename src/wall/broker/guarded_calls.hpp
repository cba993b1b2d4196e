#pragma once

#include <map>

#include "wall/broker/covers.hpp"
#include "wall/broker/rights.hpp"
#include "wall/broker/site.hpp"

namespace blastwall::wall {

/// The file calls that meet a guarded path. A program never gets a descriptor with which it could write such
/// a file. It writes a stand-in that has no name, whose content is offered to the guard once it is closed.
class GuardedCalls {
 public:
  GuardedCalls(ChangeGuard& guard, Covers& covers, ProgramRights& rights)
      : guard_{guard}, covers_{covers}, rights_{rights} {}

  /// `mode` is that of a new file, after the umask.
  [[nodiscard]] Answer open(const Site& site, int flags, mode_t mode);
  /// Nothing if the program may have the file itself.
  [[nodiscard]] std::optional<Answer> open_to_read(const std::string& path, int flags);
  [[nodiscard]] Answer truncate(const Site& site, off_t size);
  [[nodiscard]] Answer change_mode(const Site& site, mode_t mode);
  [[nodiscard]] Answer make_symlink(const Site& site, std::string_view target);
  [[nodiscard]] Answer remove(const Site& site);
  /// A rename, or with `keeps_source` a hard link. Either gives a copy.
  [[nodiscard]] Answer move(const Site& from, const Site& to, bool may_replace, bool keeps_source);

  bool has_stand_ins() const { return !stand_ins_.empty(); }
  /// Offers the stand-ins that have been closed, or all.
  void offer_stand_ins(bool also_open_ones = false);

 private:
  struct StandIn {
    Fd file;    ///< Open for reading.
    Fd folder;  ///< Open if the file can be given its name there.
    FileVersion base;
    bool is_cover = false;
  };

  Result<FileVersion> version_at(const Site& site);
  Result<Fd> begin_stand_in(const Site& site, int flags, mode_t mode);
  static Result<StandIn> make_stand_in(const Site& site, const FileVersion& base, mode_t mode, int flags,
                                       Fd& writer);
  void offer_stand_in(const std::string& path, const StandIn& stand_in);
  bool give_name(const std::string& path, const std::string& draft, const StandIn& stand_in,
                 const FileVersion& judged);
  Answer offer(const Site& site, const FileVersion& version);

  ChangeGuard& guard_;
  Covers& covers_;
  ProgramRights& rights_;
  std::map<std::string, StandIn> stand_ins_;
};

}  // namespace blastwall::wall
