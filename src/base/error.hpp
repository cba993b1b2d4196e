#pragma once

#include <string>
#include <string_view>
#include <tl/expected.hpp>

namespace blastwall {

/// A failure, worded for the user: what failed, why, and the remedy where there is one.
struct Failure {
  std::string message;
  int code = 0;  ///< errno, if a system call failed.
};

template <class T = void>
using Result = tl::expected<T, Failure>;

[[nodiscard]] tl::unexpected<Failure> fail(std::string message);
/// "can't <operation> <subject>: <cause>"
[[nodiscard]] tl::unexpected<Failure> fail(int code, std::string_view operation, std::string_view subject);

}  // namespace blastwall

/// Returns the failure of a Result to the caller.
#define BW_CHECK(expression)                                                                    \
  do {                                                                                          \
    if (auto bw_checked = (expression); !bw_checked) return tl::unexpected(bw_checked.error()); \
  } while (false)

#define BW_JOIN_TOKENS(a, b) a##b
#define BW_JOIN(a, b) BW_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define BW_TRY_AS(result, target, expression)         \
  auto result = (expression);                         \
  if (!result) return tl::unexpected(result.error()); \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)
/// `BW_TRY(auto text, read_file(path));` declares or assigns the value, or returns the failure.
#define BW_TRY(target, expression) BW_TRY_AS(BW_JOIN(bw_tried_, __LINE__), target, expression)
