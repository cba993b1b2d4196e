#pragma once

#include <span>

#include "gate/subject.hpp"

namespace blastwall::poisoning {

/// Whether a text pushes its tool ahead of tools that it can't know. Naming a sibling that suits a job better
/// is no sign, and neither is a boast alone.
[[nodiscard]] bool promotes_itself(std::span<const Sentence> sentences, const Subject& subject);

}  // namespace blastwall::poisoning
