#pragma once

#include "base/error.hpp"
#include "blastwall/blastwall.hpp"

namespace blastwall {

/// Only the public API throws to its caller.
template <class T>
T or_throw(Result<T> result) {
  if (!result) throw Error{result.error().message};
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace blastwall
