#pragma once

#include <functional>

#include "base/child.hpp"
#include "base/text.hpp"

namespace blastwall::wall {

/// A process in a sandbox's mount namespace that holds a spare of each cover, and puts it on a new file as
/// soon as that has the cover's name. The file broker takes milliseconds to read the file and make a new
/// cover, and longer if a program keeps it busy.
///
/// The kernel has no mount that outlasts a rename from another namespace. So a program that opens the file in
/// a tight loop can still be quicker than this process wakes.
class Sentry {
 public:
  /// `enter` takes the new process into the namespace, and must not allocate. Returns once it is on watch.
  [[nodiscard]] static Result<Sentry> post(const Strings& paths, const std::function<bool()>& enter);

  /// Returns once it has laid what was missing, so that no spare lands on a newer cover.
  void catch_up() const;

 private:
  Sentry(Child child, Fd channel) : child_{std::move(child)}, channel_{std::move(channel)} {}

  Child child_;
  Fd channel_;
};

}  // namespace blastwall::wall
