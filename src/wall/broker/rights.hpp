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
    const Raised raised{*this};
    return work();
  }

 private:
  struct Raised {
    explicit Raised(ProgramRights& of) : rights{of} { rights.switch_to(true); }
    Raised(const Raised&) = delete;
    Raised& operator=(const Raised&) = delete;
    ~Raised() { rights.switch_to(false); }

    ProgramRights& rights;
  };

  void switch_to(bool is_user);
  bool set_capabilities(bool is_user) const;

  const Plan& plan_;
  bool is_in_force_ = true;
};

}  // namespace blastwall::wall
