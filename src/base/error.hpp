#pragma once

#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <variant>

namespace blastwall {

/// The causes of failure that a caller acts on.
enum class Fault {
  other,
  // The request is at fault.
  invalid,
  unknown_caller,
  forbidden,
  missing,
  conflict,
  // Nothing has been run, so another way may work.
  no_namespaces,
  no_overlay,
  no_wall,
  /// A billed machine was not started, because the run has reached its cap on cost.
  no_money_left,
};
// The numbers that the kernel and the protocols give to a failure.
enum class Errno : int {};
enum class HttpStatus : int {};
enum class RpcCode : int {};
enum class SocksCode : int {};

struct Failure {
  using Kind = std::variant<Fault, Errno, HttpStatus, RpcCode, SocksCode>;

  /// For the user: what failed, why, and the remedy where there is one. No code may search it.
  std::string message;
  Kind kind = Fault::other;
  std::string cause;  ///< The message without its remedy, if a caller may want to give another.

  /// `other` for a failure of another kind.
  Fault fault() const { return static_cast<Fault>(number<Fault>()); }
  bool is(Fault wanted) const { return fault() == wanted; }
  // Each is 0 for a failure of another kind.
  int error_number() const { return number<Errno>(); }
  int http_status() const { return number<HttpStatus>(); }
  int rpc_code() const { return number<RpcCode>(); }
  int socks_code() const { return number<SocksCode>(); }

 private:
  template <class Code>
  int number() const {
    const Code* code = std::get_if<Code>(&kind);
    return code != nullptr ? static_cast<int>(*code) : 0;
  }
};

template <class T = void>
using Result = tl::expected<T, Failure>;

[[nodiscard]] tl::unexpected<Failure> fail(std::string message, Failure::Kind kind = Fault::other);
/// "can't <operation> <subject>: <cause>"
[[nodiscard]] tl::unexpected<Failure> fail(int code, std::string_view operation, std::string_view subject);

/// A failure before any program has started. `fault` is one of those that say so.
[[nodiscard]] tl::unexpected<Failure> nothing_run(std::string_view cause, std::string_view remedy,
                                                  Fault fault = Fault::no_wall);
[[nodiscard]] bool ran_nothing(const Failure& failure);
/// The message, less the remedy if that is known.
[[nodiscard]] std::string cause_of(const Failure& failure);

/// Gives a failure that kind, whatever it had.
template <class T>
[[nodiscard]] Result<T> blame(Fault fault, Result<T> result) {
  if (!result) result.error().kind = fault;
  return result;
}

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
