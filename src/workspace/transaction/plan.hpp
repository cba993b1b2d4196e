#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workspace/transaction/attributes.hpp"

namespace blastwall {

/// Where history has a name that comes back.
struct Origin {
  std::string path;    ///< Empty for what has no content, such as a folder.
  Xattrs xattrs;       ///< Only with an empty path.
  bool moves = false;  ///< The file itself takes the new name, by a hard link.
};

/// One name in a tree that is swapped.
struct Node {
  Stamp stamp;
  std::string digest;            ///< Only in an undo record.
  std::optional<Origin> origin;  ///< If it doesn't come from beneath its swap's source. Not in the journal.
};

/// By path from the top of the tree: "", "/a", "/a/b". Empty if there is nothing.
using Listing = ByPath<Node>;

/// Replaces what is at one path, be it a file, a whole tree or nothing, in one rename.
struct Swap {
  std::string path;
  /// In the undo folder: where a commit keeps what goes out, and where an undo finds what comes in.
  std::string stored;
  /// As it is in the layer; then as it was staged; at last as the commit left it.
  Listing incoming;
  Listing outgoing;    ///< Not in the journal.
  std::string source;  ///< In the layer. Not in the journal.
};

/// A folder that stays while its entries change, or anything that stays while its attributes do.
struct FolderEdit {
  Attributes before;
  Attributes after;
};

enum class Phase { staging, swapping, done };

/// A commit or an undo, as its journal has it. That of a finished commit is its undo record.
struct Plan {
  Phase phase = Phase::staging;
  bool is_undo = false;
  std::string id;
  std::string run_id;
  std::string undo_folder;
  std::size_t changes = 0;
  std::vector<Swap> swaps;
  ByPath<FolderEdit> folders;

  /// Two names beside a swap's path. The incoming tree is staged at the first. The outgoing one ends up there
  /// too, or at the second where the file system can't exchange names.
  std::string staged_name(const Swap& swap) const;
  std::string spare_name(const Swap& swap) const;
};

/// Notes the folder of each swap that has no edit yet, so that its mode and time can be put back.
[[nodiscard]] Result<> add_parent_folders(Disk& disk, Plan& plan);

[[nodiscard]] Result<Listing> list_tree(Disk& disk, const std::string& top);

/// Whether the name at `path` is still what `node` describes, or has its content again.
[[nodiscard]] bool is_as_listed(Disk& disk, const std::string& path, const Stamp& stamp, const Node& node);

}  // namespace blastwall
