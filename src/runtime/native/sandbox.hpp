#pragma once

#include <functional>
#include <optional>

#include "runtime/native/channel.hpp"
#include "runtime/native/plan.hpp"
#include "runtime/native/private_folder.hpp"
#include "runtime/native/process.hpp"
#include "runtime/native/proxy_process.hpp"
#include "runtime/native/stream_relay.hpp"
#include "runtime/native/supervisor.hpp"

// The steps that a sandbox for one call and that of a lasting run share.
namespace blastwall::native {

struct Sandbox {
  std::unique_ptr<ProxyProcess> proxy;  ///< First, so that it outlives the programs.
  Child init;
  Fd channel;
};

[[nodiscard]] Caps caps_in_force(const Policy& policy);
[[nodiscard]] Result<Plan> make_plan(const Launch& launch);
[[nodiscard]] Task make_task(const Launch& launch, const Account& account, const StreamRelay& streams,
                             const Supervisor& supervisor);

/// Completes the plan, and starts a process that runs `become_init` with its channel. A sandbox that lasts or
/// has no namespaces needs a private folder.
[[nodiscard]] Result<Sandbox> start_sandbox(Plan& plan, const Launch& launch, ViewOptions options,
                                            const PrivateFolder* private_folder,
                                            const std::function<void(int)>& become_init);

/// A failure to raise the wall, for its cause.
[[nodiscard]] tl::unexpected<Failure> with_remedy(const Failure& cause, Fault fault = Fault::no_wall);
/// Explains a `failed` message. `view` is that of the plan, where the message is about one.
[[nodiscard]] tl::unexpected<Failure> no_wall(const Message& failed, const FileView& view,
                                              const std::string& cwd);
/// What a call's last message, if it is no failure, means.
[[nodiscard]] Result<Ending> ending_of(const Message& last, const Launch& launch, StreamRelay& streams,
                                       const Supervisor& supervisor);

}  // namespace blastwall::native
