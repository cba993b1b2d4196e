#pragma once

#include <string_view>

#include "wall/plan/identity.hpp"

// A sandbox may have left links anywhere in a project's caches, so these folders are reached by descriptors,
// and no link is followed.
namespace blastwall::wall {

/// Opens a folder, and makes it and its parents first if they are missing. They belong to `owner`.
[[nodiscard]] Fd provide_folder(const Fd& parent, std::string_view path, const Identity& owner);
[[nodiscard]] Strings names_in(const Fd& folder);
[[nodiscard]] std::string path_in(const Fd& folder, std::string_view name);
void remove_in(const Fd& folder, std::string_view name);

/// Lets a folder be read and changed while this lasts. Go makes its modules read-only.
class OpenedUp {
 public:
  OpenedUp(const Fd& parent, const std::string& name);
  OpenedUp(const OpenedUp&) = delete;
  OpenedUp& operator=(const OpenedUp&) = delete;
  ~OpenedUp();

  Fd folder;  ///< Not open if the name is no folder.
  mode_t mode = 0;

 private:
  bool was_closed_ = false;
};

/// Moves all that one layer of an overlay holds into the layer beneath it. What can't be moved is dropped.
/// `users` is the bottom layer. If `emptied` is open, emptied folders are moved there and not removed.
void merge_layer(const Fd& from, const Fd& into, const Fd& users, const Fd& emptied, int depth = 0);

}  // namespace blastwall::wall
