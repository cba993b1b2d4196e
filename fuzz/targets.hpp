#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace blastwall::fuzz {

// Each gives its input to a parser, and throws if what comes out breaks a promise. Nothing is ever run.
void shell(std::string_view input);
void sql(std::string_view input);
void python(std::string_view input);
void javascript(std::string_view input);
/// A line for `check`; and the same bytes as a patch, a URL and a glob.
void call(std::string_view input);
/// A configuration file and an index.
void git(std::string_view input);
/// A policy file; and the same bytes as the value of each setting.
void policy(std::string_view input);
void redaction(std::string_view input);
void host(std::string_view input);
void socks(std::string_view input);
/// E2B's stream of a process, and the same bytes as one frame of it.
void connect(std::string_view input);
/// The first bytes in a tunnel.
void dns(std::string_view input);
void hello(std::string_view input);
/// A request, and the same bytes as a reply.
void http(std::string_view input);
/// A line of secrets, and then a text.
void masker(std::string_view input);
/// The body of a model's reply, and the same bytes as that of the request.
void usage(std::string_view input);
void provenance(std::string_view input);
/// What a guest sends on the link, and the same bytes as its files.
void guest(std::string_view input);
void mcp_message(std::string_view input);
/// A file in each format that package managers and agents use; and the same bytes as a remote and as a line.
void settings(std::string_view input);
void log_record(std::string_view input);
/// The body of a git push, and the same bytes as a pack and as a commit.
void push(std::string_view input);
/// An entry of `--allow-url`, and the same bytes as a request's target.
void url(std::string_view input);
void prose(std::string_view input);

struct Target {
  std::string_view name;  ///< Also that of its folder in seeds/.
  void (*run)(std::string_view);
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"shell", shell},
    {"sql", sql},
    {"python", python},
    {"javascript", javascript},
    {"call", call},
    {"git", git},
    {"policy", policy},
    {"redaction", redaction},
    {"host", host},
    {"socks", socks},
    {"connect", connect},
    {"dns", dns},
    {"hello", hello},
    {"http", http},
    {"masker", masker},
    {"usage", usage},
    {"provenance", provenance},
    {"guest", guest},
    {"mcp", mcp_message},
    {"settings", settings},
    {"log", log_record},
    {"push", push},
    {"url", url},
    {"prose", prose},
});

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error{promise};
}

}  // namespace blastwall::fuzz
