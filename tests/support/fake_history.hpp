#pragma once

#include <cerrno>
#include <functional>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/guard/guard.hpp"

namespace blastwall {

/// A history that only notes what it is told, as "CALL INTENT PATH CONTENT" with a path from the first root.
class FakeHistory final : public ChangeKeepers {
 public:
  explicit FakeHistory(Strings roots) : roots_{std::move(roots)} {}

  const Strings& roots() const override { return roots_; }
  std::unique_ptr<ChangeKeeper> open(Patience /*patience*/) const override {
    return std::make_unique<Keeper>(*this);
  }

  std::unique_ptr<ChangeGuard> open_guard(ChangeKeeper& keeper) const override {
    policy.workspace = roots_.front();
    policy.write_roots = roots_;
    if (policy.home.empty())
      policy.home = policy.state_dir = policy.scratch = concat(parent_path(roots_.front()), "/guard/own");
    const auto propose = [this](const std::vector<guard::HeldFile>& files) {
      return "held " + guard::names_of(files, policy.workspace);
    };
    return guard::open({policy, propose}, keeper);
  }

  mutable Policy policy;
  mutable Strings told;
  Strings refused;  ///< Names for which the disk is full.
  Strings notes;
  std::function<void(const std::string& path)> on_change;

 private:
  class Keeper final : public ChangeKeeper {
   public:
    explicit Keeper(const FakeHistory& history) : history_{history} {}

    void charge_to(std::uint64_t call, bool /*is_background*/) override { call_ = call; }
    Result<> before(const Target& target, Intent intent) override {
      const std::string& root = history_.roots_.front();
      const std::string name =
          target.path.starts_with(root + "/") ? target.path.substr(root.size() + 1) : target.path;
      if (contains(history_.refused, name)) return fail(ENOSPC, "keep", name);
      const Strings intents{"make", "write", "empty", "remove"};
      history_.told.push_back(concat(std::to_string(call_), " ", intents.at(static_cast<std::size_t>(intent)),
                                     " ", name, " ", read_file(target.path, 100).value_or("-")));
      if (history_.on_change) history_.on_change(target.path);
      return {};
    }
    Result<> before_move(const Target& /*from*/, const Target& /*to*/, bool /*exchanges*/) override {
      return fail("no move is expected");
    }
    void opened(FileId /*file*/) override {}
    bool is_covered(FileId /*file*/, Intent /*intent*/) override { return false; }
    void cancel() override {}
    void begin_call(std::uint64_t /*call*/) override {}
    Strings end_call(std::uint64_t /*call*/, bool /*leaves_processes*/) override { return {}; }
    void cut() override {}
    void await_writers() override {}
    int tend(bool /*is_idle*/) override { return -1; }
    std::uint64_t bytes_added() const override { return 0; }
    Strings finish() override { return history_.notes; }

   private:
    const FakeHistory& history_;
    std::uint64_t call_ = 0;
  };

  Strings roots_;
};

}  // namespace blastwall
