#pragma once

#include <string>
#include <string_view>

// The commands by which a person allows what was refused.
namespace blastwall::hints {

/// Quoted for a shell, if need be.
[[nodiscard]] std::string as_argument(std::string_view value);
/// What follows "a person can allow it with": a command for that run or, with no id, the option and --save.
[[nodiscard]] std::string how_to_allow(const std::string& run_id, std::string_view flag,
                                       std::string_view value = {});
/// A finding's or a refusal's hint, with that in place of the option which it names.
[[nodiscard]] std::string with_command(const std::string& run_id, std::string hint);

}  // namespace blastwall::hints
