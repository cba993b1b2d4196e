#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/process.hpp"

namespace blastwall::native {

/// An SSH agent for a sandbox. It passes on to the user's agent only the requests to list keys and to sign a
/// log-in, so nothing else can be signed, and no key can be added, removed or locked. It can't tell to which
/// server a log-in goes.
class AgentRelay {
 public:
  /// The path of the user's agent, or empty while it isn't granted. It is asked for each connection.
  using Upstream = std::function<std::string()>;

  [[nodiscard]] static Result<std::unique_ptr<AgentRelay>> listen(const std::string& path, Upstream upstream);
  AgentRelay(const AgentRelay&) = delete;
  AgentRelay& operator=(const AgentRelay&) = delete;
  ~AgentRelay();

  /// Starts its thread. A process that is about to fork calls this afterwards.
  void start();

 private:
  AgentRelay(Fd listener, Pipe stop, Upstream upstream)
      : listener_{std::move(listener)}, stop_{std::move(stop)}, upstream_{std::move(upstream)} {}
  void serve() const;

  Fd listener_;
  Pipe stop_;
  Upstream upstream_;
  std::thread thread_;
};

}  // namespace blastwall::native
