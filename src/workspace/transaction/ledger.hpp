#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/layer.hpp"
#include "workspace/transaction/plan.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {

/// How a path stood when the agent first changed it, or when the snapshot was taken.
struct Base {
  Stamp in_root;
  Stamp in_layer;            ///< The agent's version, while it was still the same.
  Xattrs xattrs;             ///< Of a folder, or of a file that has a `twin`.
  std::string index_digest;  ///< Of a git index.
  bool is_unknown = false;   ///< Someone else changed it before it could be recorded.
  bool hides = false;        ///< The overlay hides all beneath it, and all that was there has a base.
  bool is_uncopied = false;  ///< The snapshot lacks it, because this user can't read it.
  Node twin;                 ///< The overlay's version, if it differed from the root's in its times at most.
};

/// A folder of an overlay that shows the root's entries too.
struct OpenFolder {
  std::int64_t changed = 0;  ///< Its change time when its entries were given bases, or 0.
  bool is_new = false;       ///< The root has no such folder, so nothing beneath it needs a base.
};

/// All that is known of a run's pending layers. The bases are stored in pages, each folder's entries in one,
/// so that a call reads and writes only those of the folders that it changes.
struct Ledger {
  static constexpr std::size_t kPages = 256;
  static constexpr char kNoPage = '-';

  std::string folder;  ///< Holds the layers and this ledger.
  Method method = Method::overlay;
  Strings roots;
  Strings left_out;
  std::int64_t began = 0;
  /// A path with no base yet was first changed by the agent at this time or later.
  std::int64_t surveyed = 0;
  ByPath<OpenFolder> open_folders;
  /// The overlay's files that may hold nothing of the agent's, each with the change time of the root's file.
  ByPath<std::int64_t> mere_copies;
  /// Which of its two files holds each page.
  std::string page_files = std::string(kPages, kNoPage);
  /// Of an overlay: the paths that the agent touched, apart from those in a new or hiding folder. Of a
  /// snapshot: all paths. Only the pages that were read are here.
  ByPath<Base> bases;
  std::map<std::size_t, std::string> read_pages;  ///< As they are on disk.

  std::vector<Layer> layers() const;
  /// Where the agent's version of a path in a root is.
  std::string in_layer(const std::string& path) const;
  void note_mere_copy(const std::string& path, const Base& base);
  /// Must come before the base of any entry of that folder is looked up or added.
  [[nodiscard]] Result<> read_bases_in(std::string_view parent);
  [[nodiscard]] Result<> read_all_bases();
};

[[nodiscard]] std::optional<Method> method_of_layers(const std::string& folder);
/// Reads no bases. Nothing if the folder has no complete layers.
[[nodiscard]] Result<std::optional<Ledger>> open_ledger(const std::string& folder);
/// The same, with all the bases.
[[nodiscard]] Result<std::optional<Ledger>> load_ledger(const std::string& folder);
/// After a crash the ledger is wholly the old one or the new.
[[nodiscard]] Result<> save_ledger(Ledger& ledger);

}  // namespace blastwall
