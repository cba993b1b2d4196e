#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// HTTP/1 messages, with no input or output.
namespace blastwall::net {

inline constexpr std::size_t kLongestHead = 65536;

struct Field {
  std::string name;
  std::string value;
};

/// That of a request has a method, that of a reply a status. Names are compared in any letter case.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;
  bool is_version_1_0 = false;
  std::vector<Field> fields;

  [[nodiscard]] std::size_t count(std::string_view name) const;
  /// That of the first such field, or empty.
  [[nodiscard]] std::string_view value(std::string_view name) const;
  /// The comma-separated parts of all such fields, in lower case.
  [[nodiscard]] std::vector<std::string> tokens(std::string_view name) const;
  void erase(std::string_view name);
  void set(std::string_view name, std::string_view value);
  [[nodiscard]] std::string text() const;
};

enum class Framing { none, length, chunks, until_close };

/// Reads one message, and refuses any that two readers could split differently. A failure's kind is the
/// status that a server would answer with. It never quotes the input.
class HttpParser {
 public:
  enum class Kind { request, reply, reply_without_body };
  using OnBody = std::function<void(std::string_view)>;

  explicit HttpParser(Kind kind);
  HttpParser(const HttpParser&) = delete;
  HttpParser& operator=(const HttpParser&) = delete;
  ~HttpParser();

  /// Returns how much it has used; the rest must be fed again. It pauses after the head, and drops trailers.
  [[nodiscard]] Result<std::size_t> feed(std::string_view input, const OnBody& on_body);
  /// The peer has ended its output. Returns whether the message is complete.
  bool finish();

  [[nodiscard]] bool has_head() const;
  [[nodiscard]] bool is_done() const;
  // These need the head.
  [[nodiscard]] Head& head();
  [[nodiscard]] Framing framing() const;
  [[nodiscard]] bool keeps_alive() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A part of a body with its chunk's frame. An empty part gives the last chunk.
[[nodiscard]] std::string as_chunk(std::string_view part);
/// A whole reply in plain text, after which the connection closes.
[[nodiscard]] std::string plain_reply(int status, std::string_view reason, std::string_view body);

}  // namespace blastwall::net
