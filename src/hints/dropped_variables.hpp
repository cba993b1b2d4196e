#pragma once

#include "inspect/inspection.hpp"
#include "policy/policy.hpp"

namespace blastwall::hints {

/// Whether the first file that it reads is a script.
[[nodiscard]] bool is_interpreter(std::string_view program);
/// The file in which such a program as make finds its commands, or empty.
[[nodiscard]] std::string_view file_of_tasks(std::string_view program);

/// A note for each variable that this process has and the sandbox lacks, if the call or one of its scripts in
/// the workspace reads it.
[[nodiscard]] Strings notes_on_variables(const Policy& policy, const std::string& run_id,
                                         const Inspection& inspection, const Strings& scripts);

}  // namespace blastwall::hints
