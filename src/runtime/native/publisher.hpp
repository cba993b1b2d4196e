#pragma once

#include <deque>
#include <vector>

#include "base/error.hpp"
#include "policy/policy.hpp"
#include "process/conduit.hpp"

namespace blastwall::native {

/// Offers ports of a sandbox's loopback on the host's. Init makes the inner connection, and hands it over.
class Publisher {
 public:
  /// With no namespaces the two loopbacks are one, and only a port that changes its number needs this.
  [[nodiscard]] static Result<Publisher> open(const Policy& policy, bool has_namespaces);
  /// Opens those of the policy's ports that it doesn't serve yet.
  [[nodiscard]] Result<> add(const Policy& policy, bool has_namespaces);
  /// For the user: the ports that have had to move since the last time.
  [[nodiscard]] Strings take_notices() { return std::exchange(notices_, {}); }

  std::vector<int> descriptors() const;
  void add_events(std::vector<pollfd>& events) const;
  /// With no channel to an init, whoever connects is turned away.
  void pump(int channel);
  /// Takes init's answer for the client that has waited longest.
  void on_connected(Fd inner);
  void drop_waiting() { waiting_.clear(); }

 private:
  struct Listener {
    Fd socket;
    int wanted_port;
    int inner_port;
  };

  bool has_room() const;

  std::vector<Listener> listeners_;
  Strings notices_;
  std::deque<Fd> waiting_;
  std::vector<Conduit> conduits_;
};

}  // namespace blastwall::native
