#pragma once

namespace blastwall {

/// How paths stay as they are inside a folder that the sandbox may write. With `by_copy` it works on a copy.
enum class Sealing { by_mounts, by_copy, none };

}  // namespace blastwall
