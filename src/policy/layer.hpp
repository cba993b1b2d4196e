#pragma once

#include <string>

namespace blastwall {

/// Where a transaction keeps the changes to one write root. A runtime shows the result in the root's place.
struct Layer {
  std::string root;
  std::string upper;  ///< With `work`: the folders of an overlay that is mounted with `userxattr`.
  std::string work;
  std::string copy;  ///< Otherwise: a whole copy of the root.
};

}  // namespace blastwall
