#pragma once

#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// Gives the calling thread, and only it, the sandbox's rights over files. An ordinary user's are the same
/// already.
class ProgramRights {
 public:
  explicit ProgramRights(const Plan& plan);

  [[nodiscard]] bool is_in_force() const { return is_in_force_; }

  /// Runs work that needs the user's own rights.
  template <class Work>
  auto as_user(const Work& work) {
    const Switched raised{*this, true};
    return work();
  }
  /// The reverse, from within such work.
  template <class Work>
  auto as_program(const Work& work) {
    const Switched lowered{*this, false};
    return work();
  }

 private:
  struct Switched {
    Switched(ProgramRights& of, bool is_user) : rights{of}, was_user{of.is_user_} {
      rights.switch_to(is_user);
    }
    Switched(const Switched&) = delete;
    Switched& operator=(const Switched&) = delete;
    ~Switched() { rights.switch_to(was_user); }

    ProgramRights& rights;
    bool was_user;
  };

  void switch_to(bool is_user);
  bool set_capabilities(bool is_user) const;

  const Plan& plan_;
  bool is_in_force_ = true;
  bool is_user_ = false;
};

}  // namespace blastwall::wall
