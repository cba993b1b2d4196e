#pragma once

#include <memory>
#include <optional>

#include "runtime/link/mirror.hpp"
#include "runtime/machines/guest_connection.hpp"
#include "runtime/proxy_process.hpp"

namespace blastwall::machines {

/// A running machine, with its proxy, its link and what is known of its files.
class Guest {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Guest>> start(const Backend& backend, const Launch& launch,
                                                            const Order& order);

  GuestConnection& connection() const { return *connection_; }
  /// Whether the running machine shows and hides the same paths as these shares.
  [[nodiscard]] bool suits(const std::vector<link::Share>& shares) const;
  /// Brings the guest's files up to date. A failure is also a breach.
  [[nodiscard]] Result<> push(std::vector<link::Share> shares);
  /// Takes the guest's changes: all of them, or none after a breach. Returns notes for the user.
  /// `history` may be null.
  [[nodiscard]] Result<Strings> pull(const ChangeKeepers* history, std::uint64_t call);
  /// In words for the user.
  [[nodiscard]] std::string explain(const Breach& breach) const;
  [[nodiscard]] bool ran_out_of_memory() const { return machine_->ran_out_of_memory(); }

 private:
  Guest(const Order& order, Traits traits)
      : policy_{order.policy}, counters_{order.counters}, caps_{order.caps}, traits_{traits} {}
  Result<GuestConnection::Ports> open_ports(const Launch& launch, const Order& order);
  Result<> push_or_fail();
  Result<Strings> pull_or_fail(const ChangeKeepers* history, std::uint64_t call);

  const Policy& policy_;
  Counters& counters_;
  Caps caps_;
  Traits traits_;
  std::string fingerprint_;
  // These are destroyed from the last to the first, and the order matters.
  std::unique_ptr<ProxyProcess> proxy_;
  std::vector<Fd> published_;
  std::unique_ptr<Machine> machine_;
  std::unique_ptr<GuestConnection> connection_;
  std::optional<link::Mirror> mirror_;
  Fd files_;
  link::Inbox inbox_{link::kLargestPayload};
};

}  // namespace blastwall::machines
