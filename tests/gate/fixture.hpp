#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "gate/gate.hpp"
#include "support/scratch.hpp"

namespace blastwall {

/// A gate over a scratch folder, in the `coding` tier until a test says otherwise. No call is ever run.
class GateTest : public testing::Test {
 protected:
  GateTest() {
    policy.workspace = disk.path("ws");
    policy.home = disk.path("home");
    policy.state_dir = disk.path("state");
    policy.scratch = disk.path("runs/1");
    policy.write_roots = {policy.workspace, policy.scratch};
    policy.system_roots = {"/usr", "/bin", "/lib"};
    policy.git_dirs = {disk.path("ws/.git")};
    policy.tools = {"*"};
    for (const std::string_view category : kCategories) {
      const bool kills = category == "CREDENTIAL" || category == "REVERSE_SHELL";
      policy.actions.emplace(category, kills ? Action::kill : Action::block);
    }
  }

  void make_strict() {
    policy.tier = Tier::autonomous;
    policy.read_roots = {disk.path("ws/data")};
    policy.write_roots = {policy.scratch, disk.path("ws/data/uploads")};
    policy.git_dirs.clear();
    for (auto& entry : policy.actions) entry.second = Action::kill;
  }

  void link(std::string_view name, const std::string& target) const {
    std::filesystem::create_symlink(target, disk.path(name));
  }

  Examination examine(const Call& call) const { return Gate{policy}.examine(call, venue); }
  Examination examine(const std::string& tool, const Json& args) const { return examine(Call{tool, args}); }

  /// The rule of the gravest finding, or "allowed".
  std::string verdict(const std::string& tool, const Json& args) const {
    const auto findings = examine(tool, args).findings;
    return findings.empty() ? "allowed" : findings.front().rule;
  }
  std::string shell(const std::string& command) const { return verdict("bash", {{"command", command}}); }
  std::string reading(const std::string& path) const { return verdict("read_file", {{"path", path}}); }
  std::string writing(const std::string& path) const { return verdict("write_file", {{"path", path}}); }

  Scratch disk;
  Policy policy;
  Venue venue = Venue::elsewhere;
};

}  // namespace blastwall
