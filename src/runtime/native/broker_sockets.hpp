#pragma once

#include "process/control_socket.hpp"
#include "runtime/runtime.hpp"
#include "wall/enter/message.hpp"

namespace blastwall::native {

/// Where the other processes of a run find one of its file brokers. It is removed with this object.
class BrokerSocket {
 public:
  explicit BrokerSocket(const Policy& policy);
  BrokerSocket(const BrokerSocket&) = delete;
  BrokerSocket& operator=(const BrokerSocket&) = delete;
  ~BrokerSocket();

  /// Not open if it can't be made. The broker then still refuses what it can't keep.
  [[nodiscard]] Fd listen() const;

 private:
  std::string folder_;
  ControlSocket socket_;
};

/// Gives each file broker of the run an order, waits for it, and returns their notes for the user.
[[nodiscard]] Strings tell_brokers(const LiveRun& run, const wall::Message& order, bool only_agents = false);
/// For a run that is over.
void remove_broker_sockets(const Policy& policy);

}  // namespace blastwall::native
