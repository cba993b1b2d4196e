#pragma once

#include <initializer_list>

#include "base/json.hpp"

namespace blastwall {

/// Gives each key that is one of `names` in another letter case that name, so that no such field is passed
/// over as unknown. Fails if two keys then have one name. Anything but an object stays as it is.
[[nodiscard]] Result<> respell_keys(Json& object, std::initializer_list<std::string_view> names);

}  // namespace blastwall
