#pragma once

#include "doors/mcp/raw_json.hpp"

namespace blastwall::mcp {

inline constexpr std::size_t kLargestMessage = std::size_t{32} << 20;

inline constexpr int kParseError = -32700;
inline constexpr int kInvalidRequest = -32600;
inline constexpr int kNoSuchMethod = -32601;
inline constexpr int kInvalidParams = -32602;
inline constexpr int kInternalError = -32603;
inline constexpr int kHeaderMismatch = -32020;

// Keys in `_meta`, from the protocol's generation without a handshake.
inline constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
inline constexpr std::string_view kSubscriptionKey = "io.modelcontextprotocol/subscriptionId";

/// One JSON-RPC message.
struct Message {
  RawObject fields;
  std::string method;  ///< Empty in a response.

  /// The failure's kind is JSON-RPC's.
  [[nodiscard]] static Result<Message> read(std::string_view text);
  /// A notification if `id` is empty.
  [[nodiscard]] static Message request(std::string_view id, std::string_view method, const RawObject& params);
  [[nodiscard]] static Message result(std::string_view id, const RawObject& result);
  [[nodiscard]] static Message error(std::string_view id, int code, std::string_view text);

  [[nodiscard]] std::string id() const { return std::string{fields.get("id")}; }
  [[nodiscard]] bool is_request() const { return !method.empty() && fields.has("id"); }
  [[nodiscard]] bool is_response() const { return method.empty(); }
  [[nodiscard]] RawObject params() const { return fields.object("params"); }
  [[nodiscard]] RawObject meta() const { return params().object("_meta"); }
  /// Empty in the generation that has a handshake.
  [[nodiscard]] std::string version() const { return meta().string(kVersionKey); }
};

/// One spelling for an id or a progress token, however the other side's library writes it back.
[[nodiscard]] std::string key_of(std::string_view id);
/// The answer to text that is no message. It has the text's id if that can be found.
[[nodiscard]] Message refusal_of(std::string_view text, const Failure& failure);

}  // namespace blastwall::mcp
