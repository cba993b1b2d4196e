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
/// `old_landlock` uses only what Landlock 4 offers, as on Ubuntu 24.04. `container` is that, with pidfd_getfd
/// forbidden as by Docker's default filter.
enum class WallKind { full, landlock, old_landlock, container };

struct Circumstances {
  User user;
  WallKind wall = WallKind::full;
};

/// Runs bash scripts in a scratch workspace, with a scratch HOME and the built `blastwall` on PATH.
///
/// Scripts also have $OUTSIDE, and the functions `unseen SCRIPT [OPTION...]`, which runs a script from a file
/// so that only the wall stands in its way, `await COMMAND...`, `field NAME` and `repository`.
class Session : public testing::TestWithParam<Circumstances> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Ran run(const std::string& script) const;
  /// The output without its last line feed. The script must succeed.
  std::string output(const std::string& script) const;
  /// Replaces this process with the script.
  [[noreturn]] void become(const std::string& script) const;
  static bool is_root() { return GetParam().user == User::caller && geteuid() == 0; }
  static bool has_namespaces() { return GetParam().wall == WallKind::full; }

  Scratch scratch;
};

/// A session that needs a host on which sandboxes can be made.
class WalledSession : public Session {
 protected:
  void SetUp() override;
};

/// From now on, these system calls of this process and its children fail.
bool refuse_system_calls(std::initializer_list<std::uint32_t> calls, int error);
/// Why this host can't make sandboxes, found without the product's help. Empty if it can.
std::string why_no_sandboxes();
/// The same for the lesser wall.
std::string why_no_landlock_alone();
std::string name_of_circumstances(const testing::TestParamInfo<Circumstances>& info);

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

#define IN_CIRCUMSTANCES(Suite, ...)                                                              \
  INSTANTIATE_TEST_SUITE_P(As, Suite, testing::ValuesIn(std::vector<Circumstances>{__VA_ARGS__}), \
                           name_of_circumstances)
#define FOR_BOTH_USERS(Suite) IN_CIRCUMSTANCES(Suite, {User::caller}, {User::ordinary})
#define IN_EACH_NETWORK(Suite)                                                                    \
  IN_CIRCUMSTANCES(Suite, {User::caller}, {User::ordinary}, {User::caller, WallKind::landlock},   \
                   {User::ordinary, WallKind::old_landlock}, {User::caller, WallKind::container}, \
                   {User::ordinary, WallKind::container})
#define BEHIND_EACH_WALL(Suite)                                                                 \
  IN_CIRCUMSTANCES(Suite, {User::caller}, {User::ordinary}, {User::caller, WallKind::landlock}, \
                   {User::ordinary, WallKind::landlock}, {User::ordinary, WallKind::old_landlock})
