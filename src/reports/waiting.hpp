#pragma once

#include <functional>
#include <map>

#include "engine/run.hpp"

namespace blastwall {

/// By run, what it waits for: `cap`, `commit`, `held_files`, `host` or `proposal`.
using Waits = std::map<std::string, std::set<std::string>>;
[[nodiscard]] Strings ids_in(const Waits& waits);

/// Whether a run that has a transaction's layers here has changed anything in them.
[[nodiscard]] bool has_changed_layers(const std::string& run_id);
using PendingProbe = std::function<bool(const std::string& run_id)>;

/// The runs that wait for a person, among those of the filter's `tenant` and `run`.
[[nodiscard]] Result<Waits> runs_that_wait(Store& store, const Filter& filter,
                                           const PendingProbe& has_changed = has_changed_layers);

}  // namespace blastwall
