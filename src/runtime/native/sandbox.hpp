#pragma once

#include <functional>

#include "runtime/native/broker_sockets.hpp"
#include "runtime/native/sandbox_logins.hpp"
#include "runtime/native/stream_relay.hpp"
#include "runtime/native/supervisor.hpp"
#include "runtime/proxy_process.hpp"
#include "wall/broker/file_broker.hpp"
#include "wall/enter/start.hpp"

// The steps that a sandbox for one call and that of a lasting run share.
namespace blastwall::native {

/// The members end from the last to the first: the mark goes before init is reaped, and the proxy outlives
/// the programs, as does the file broker.
struct Sandbox {
  std::unique_ptr<ProxyProcess> proxy;
  SandboxLogins logins;
  std::unique_ptr<wall::Plan> plan;
  std::unique_ptr<BrokerSocket> files_socket;
  std::unique_ptr<wall::FileBroker> files;
  Child init;
  ProcessMarks::Mark mark;
  Fd channel;
};

[[nodiscard]] wall::Task make_task(const Launch& launch, const wall::Spec& spec, const Account& account,
                                   const StreamRelay& streams, const Supervisor& supervisor,
                                   const ToolSettings& settings);

/// Starts the proxy, if the launch has a gateway, then init, and then the file broker, if there are roots to
/// keep. Before init, `prepare` gets the user's settings, so that they are read only once.
[[nodiscard]] Result<Sandbox> start_sandbox(const Launch& launch, const wall::Spec& spec,
                                            wall::ViewOptions options,
                                            const wall::PrivateFolder* private_folder,
                                            const std::function<void(wall::Plan&, int)>& become_init,
                                            const std::function<Result<>(const ToolSettings&)>& prepare = {});

/// What a call's last message, if it is no failure, means. There is none if init was killed.
[[nodiscard]] Result<Ending> ending_of(const std::optional<wall::Message>& last, const LiveRun& run,
                                       StreamRelay& streams, const Supervisor& supervisor);

}  // namespace blastwall::native
