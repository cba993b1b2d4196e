#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>

#include "support/scratch.hpp"

namespace blastwall {

struct Ran {
  int status = 0;
  std::string out;
  std::string err;
};

enum class User { caller, ordinary };

/// Runs bash scripts in a scratch workspace, with a scratch HOME and the built `blastwall` on PATH.
///
/// Scripts also have $OUTSIDE, and the functions `unseen SCRIPT [OPTION...]`, which runs a script from a file
/// so that only the wall stands in its way, `await COMMAND...`, `field NAME` and `repository`.
class Session : public testing::TestWithParam<User> {
 protected:
  void SetUp() override;

  Ran run(const std::string& script) const;
  /// The output without its last line feed. The script must succeed.
  std::string output(const std::string& script) const;
  /// Replaces this process with the script.
  [[noreturn]] void become(const std::string& script) const;
  static bool is_root() { return GetParam() == User::caller && geteuid() == 0; }

  Scratch scratch;
};

/// A session that needs a host on which sandboxes can be made.
class WalledSession : public Session {
 protected:
  void SetUp() override;
};

/// Why this host can't make sandboxes, found without the product's help. Empty if it can.
std::string why_no_sandboxes();
std::string user_name(const testing::TestParamInfo<User>& info);

/// Sets a variable, or unsets it, for a scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

}  // namespace blastwall

#define FOR_BOTH_USERS(Suite) \
  INSTANTIATE_TEST_SUITE_P(As, Suite, testing::Values(User::caller, User::ordinary), user_name)
