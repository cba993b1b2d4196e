#pragma once

#include "base/packet.hpp"
#include "wall/plan/plan.hpp"

// How the sandbox of a lasting run gets higher caps and more mounts while its programs run.
namespace blastwall::wall {

/// Others point into a view's mounts, so room for those to come is made before they do.
void make_room_for_late_mounts(FileView& view);

/// In init's parent. `mount`, unless it is null, is one of the host's, with its tree. The file broker must be
/// paused. False if init couldn't do it.
[[nodiscard]] bool order_widening(int channel, Plan& plan, Mount* mount);

/// In init, with what came with the message `widen`.
void obey_widening(Plan& plan, Attachments& attached);

}  // namespace blastwall::wall
