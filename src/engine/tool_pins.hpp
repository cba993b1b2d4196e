#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "blastwall/types.hpp"

// What an MCP server may tell the model: definitions are pinned at first use, and scanned for poison.
namespace blastwall {

namespace engine {
class Run;
}

/// The name under which a server's instructions are pinned. No tool can have it.
inline constexpr std::string_view kInstructions;

struct Offer {
  std::string identity;  ///< Tells the server from all others. Only its hash is stored.
  std::string server;    ///< For people.

  std::vector<std::pair<std::string, Json>> definitions;
  bool ends_list = false;  ///< From now on, any other tool is new, whichever client is offered it.
};

/// Pins and audits. Returns the definitions that must be kept from the model, by name.
[[nodiscard]] Result<std::map<std::string, Decision>> review_offer(engine::Run& engine, const Offer& offer);
/// Whether a person has approved it since it was held.
[[nodiscard]] bool is_approved(const engine::Run& engine, const std::string& identity,
                               const std::string& name, std::string_view definition);

/// A tool that was never listed has told the model nothing, so it is the gate's business alone. But a server
/// must not get round a pin by unlisting a tool, or by answering to another spelling of one that is held.
[[nodiscard]] bool may_call_unlisted(const engine::Run& engine, const std::string& identity,
                                     const std::string& name);

struct HeldDefinition {
  std::string server_id;
  std::string server;
  std::string workspace;
  std::string name;
  std::string why;
  Json before;  ///< Null if none was accepted.
  Json after;
};

[[nodiscard]] Result<std::vector<HeldDefinition>> held_definitions();
/// Accepts exactly `held.after`, whatever the server has offered since.
[[nodiscard]] Result<> approve_definition(const HeldDefinition& held);

}  // namespace blastwall
