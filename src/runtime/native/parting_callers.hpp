#pragma once

#include <poll.h>

#include <vector>

#include "wall/broker/file_broker.hpp"

namespace blastwall::native {

/// The callers whose calls are over. Each tells the file brokers so, to get their notes, and then says that
/// it has. For one that is killed first, the run daemon does it.
class PartingCallers {
 public:
  /// Takes init's message `caller`, with its socket if the caller was still there.
  void add(const wall::FileBroker& files, const wall::Message& over, Fd socket);
  void add_events(std::vector<pollfd>& events) const;
  void hear();
  /// That broker is about to end, which ends its calls.
  void forget(const wall::FileBroker* files);

 private:
  struct Caller {
    const wall::FileBroker* files;
    wall::Message over;
    Fd socket;
  };

  std::vector<Caller> callers_;
};

}  // namespace blastwall::native
