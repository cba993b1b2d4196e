#pragma once

#include <memory>

#include "egress/proxy_context.hpp"
#include "policy/gateway.hpp"

namespace blastwall::egress {

/// The run's policy with all that a person has allowed since it began. It returns the same object until there
/// is a new grant, and null while there is none. One thread at a time calls it.
using Widened = std::function<std::shared_ptr<const Policy>()>;

/// The ToolProxy and the LlmProxy behind one port: a request's host decides whose it is. Each connection has
/// a thread. The policy and the counters must outlive it.
class Proxy final : public Gateway {
 public:
  Proxy(const Policy& policy, Counters& counters, Audit audit, Witness witness = {}, Widened widened = {});
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  [[nodiscard]] Result<Trust> prepare(bool lasts) override;
  void serve(const Entrances& entrances) override;

 private:
  struct State;

  ProxyContext current_context();
  bool accept_client(const Entrances& entrances, std::size_t index);

  const Policy& policy_;
  Counters& counters_;
  Checkpoint checkpoint_;
  Widened widened_;
  std::unique_ptr<State> state_;
};

/// What `prepare` would find wrong with this process's environment.
[[nodiscard]] Result<> check_environment(const Policy& policy);

}  // namespace blastwall::egress
