#pragma once

#include <string>
#include <vector>

#include "policy/layer.hpp"
#include "workspace/transaction/attributes.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {

/// How a path stood when the agent first changed it, or when the snapshot was taken.
struct Base {
  Stamp in_root;
  Stamp in_layer;            ///< The agent's version, while it was still the same.
  Xattrs xattrs;             ///< Of a folder.
  std::string index_digest;  ///< Of a git index.
  bool is_unknown = false;   ///< Someone else changed it before it could be recorded.
  bool hides = false;        ///< The overlay hides all beneath it, and all that was there has a base.
  bool is_uncopied = false;  ///< The snapshot lacks it, because this user can't read it.
};

/// All that is known of a run's pending layers.
struct Ledger {
  std::string folder;  ///< Holds the layers and this ledger.
  Method method = Method::overlay;
  Strings roots;
  Strings left_out;
  std::int64_t began = 0;
  /// A path with no base yet was first changed by the agent at this time or later.
  std::int64_t surveyed = 0;
  /// Of an overlay: the paths that the agent touched. Of a snapshot: all of them.
  ByPath<Base> bases;

  std::vector<Layer> layers() const;
  /// Where the agent's version of a path in a root is.
  std::string in_layer(const std::string& path) const;
};

[[nodiscard]] std::optional<Method> method_of_layers(const std::string& folder);
/// Nothing if the folder has no complete layers.
[[nodiscard]] Result<std::optional<Ledger>> load_ledger(const std::string& folder);
[[nodiscard]] Result<> save_ledger(const Ledger& ledger);

}  // namespace blastwall
