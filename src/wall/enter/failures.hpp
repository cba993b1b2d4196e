#pragma once

#include "base/error.hpp"
#include "wall/enter/message.hpp"
#include "wall/plan/file_view.hpp"

// Why a wall could not be raised, in words for the user.
namespace blastwall::wall {

/// Whether this errno is one of the ways in which settings, AppArmor and containers' filters say no.
[[nodiscard]] bool is_refusal(int error);
[[nodiscard]] tl::unexpected<Failure> with_remedy(const Failure& cause, Fault fault = Fault::no_wall);
/// Explains a `failed` message. `view` is that of the plan, where the message is about one.
[[nodiscard]] tl::unexpected<Failure> no_wall(const Message& failed, const FileView& view,
                                              const std::string& cwd);

}  // namespace blastwall::wall
