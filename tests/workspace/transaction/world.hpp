#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "support/scratch.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {

struct Variant {
  Method method;
  bool as_root;
};

/// What a description of a tree includes, besides names, types, modes, content, links and attributes.
enum class Times {
  set_on_purpose,  ///< Those of files, if they are long past.
  all,
};

/// A workspace, a state folder and one run. Shell scripts play the agent and the person.
class World {
 public:
  World(const Scratch& folders, Variant how);

  /// Runs a script in the workspace itself.
  void person(const std::string& script) const;
  /// Runs a script as one call. `meanwhile` is the person's, after the script and before the call's end.
  void agent(const std::string& script, const std::string& meanwhile = "");

  /// Each returns the conflicts, as "PATH REASON" with a relative path, or "failed: CAUSE".
  Strings commit();
  Strings undo();
  /// The relative paths of the pending changes.
  Strings changed();

  std::string tree(Times times = Times::all) const { return describe_tree(workspace, times); }
  static std::string describe_tree(const std::string& folder, Times times);
  std::string read(const std::string& name) const { return scratch.read("ws/" + name); }
  /// Mounts small file systems that only this test sees, as {folder, size}. Skips the test if it can't.
  void mount_tmpfs(const std::vector<std::pair<std::string, std::string>>& mounts) const;
  TransactionPlace place(const std::string& run_id) const;

  const Scratch& scratch;
  const Variant variant;
  const std::string workspace;
  const std::string state;
  Transaction transaction;

 private:
  Strings outcome(const Result<Applied>& applied) const;
};

/// Runs a script in the first layer, outside any call.
void in_layers(const std::vector<Layer>& layers, const std::string& script);
/// Returns the script's exit code.
int run_script(const std::string& folder, const std::string& script);
/// Returns the exit code of a forked child that runs `body`.
int in_child(const std::function<void()>& body);

class Transactions : public testing::TestWithParam<Variant> {
 protected:
  /// Runs the body in a child process, which may change its user and its namespaces.
  static void run_isolated(const std::function<void(World&)>& body);
};

}  // namespace blastwall

/// A test that runs with each method, as root and as an ordinary user. Its body gets `world`.
#define WORLD_TEST(name)                                   \
  void name##Body(World& world);                           \
  TEST_P(Transactions, name) { run_isolated(name##Body); } \
  void name##Body(World& world)
