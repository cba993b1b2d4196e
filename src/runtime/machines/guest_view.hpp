#pragma once

#include "base/fd.hpp"
#include "runtime/link/messages.hpp"
#include "runtime/runtime.hpp"

// What a guest is shown and told. It needs a writable /tmp.
namespace blastwall::machines {

/// The policy's roots, with what must be hidden or read-only in them. None of the host's programs are there.
[[nodiscard]] std::vector<link::Share> shares_of(const LiveRun& run, const WorkspaceView& workspace);
/// Encodes the shares for the machine daemon.
[[nodiscard]] Result<Fd> write_shares(const std::vector<link::Share>& shares);
[[nodiscard]] Result<std::vector<link::Share>> read_shares(const Fd& file);
[[nodiscard]] link::Setup setup_for(const Policy& policy, std::vector<link::Share> shares, const Trust& trust,
                                    bool copies_files);
[[nodiscard]] link::CallOrder order_for(const Launch& launch);

}  // namespace blastwall::machines
