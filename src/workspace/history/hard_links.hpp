#pragma once

#include <functional>

#include "workspace/history/catalog.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall::history {

/// Only a search finds a file's other names. It visits what can be read beneath `top`, outside the state
/// folder, until `wants_more` is false.
void search(Disk& disk, const Setup& setup, const std::string& top,
            const std::function<bool(const std::string& path, const Stamp& stamp)>& wants_more);

/// Replaces each of these stored files by a copy if it still has a name elsewhere, through which it could
/// change. One that can't be copied stays.
void detach(Disk& disk, const Strings& stored);

}  // namespace blastwall::history
