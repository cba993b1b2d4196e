#pragma once

#include <poll.h>

#include <string>
#include <vector>

#include "base/fd.hpp"

namespace blastwall {

/// Copies from one descriptor to another, in a poll loop. Both are files, or don't block.
class Conduit {
 public:
  /// With no `to`, what arrives is dropped.
  Conduit(Fd from, Fd to) : from_{std::move(from)}, to_{std::move(to)} {}

  bool is_done() const { return !from_; }
  void add_events(std::vector<pollfd>& events) const;
  /// Returns how many bytes it wrote.
  std::size_t pump();

 private:
  void finish();

  Fd from_;
  Fd to_;
  std::string held_;
};

}  // namespace blastwall
