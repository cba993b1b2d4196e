#pragma once

#include <optional>
#include <string>

#include "egress/proxy.hpp"
#include "engine/run.hpp"

namespace blastwall {

/// A run's proxy, with its refusals going to the run's audit, and its hosts to the run's log.
[[nodiscard]] std::unique_ptr<egress::Proxy> make_proxy(const Policy& policy, const RunFile& run);

/// For the user: what the proxy has refused, or could not reach, since that timestamp and that size of the
/// log. Most clients don't show its answer.
[[nodiscard]] Strings notes_from_proxy(engine::Run& run, const std::string& since, off_t logged_before,
                                       bool has_failed);

}  // namespace blastwall
