#pragma once

#include <string>
#include <variant>
#include <vector>

namespace blastwall {

/// Stands in a word for a part that is known only when the command runs. No call may contain a NUL itself.
inline constexpr char kUnknownPart = '\0';

/// A word after expansion and quote removal.
struct Word {
  std::string text;
  std::string glob;  ///< If the word has live wildcards: the pattern, with its literal characters escaped.

  bool is_known() const { return text.find(kUnknownPart) == std::string::npos; }
};

/// Runs a program. A wrapper and the command that it wraps each yield one.
struct Runs {
  std::string program;     ///< The file name alone: `usermod` for /usr/sbin/usermod.
  std::vector<Word> args;  ///< Without the program.
  bool elevated = false;   ///< Under sudo, doas, su or pkexec.
  int pipeline = 0;        ///< Shared by the commands of one pipeline; 0 outside any.
};

enum class Access {
  look,    ///< Names and metadata only: ls, stat, test, cd.
  read,    ///< Content.
  write,   ///< Creates it, or changes its content or attributes.
  remove,  ///< Deletes it or moves it away.
};

/// Touches a path.
struct Touches {
  /// Absolute, but with its `..` and links left in. Starts with kUnknownPart if the folder is unknown.
  Word path;
  Access access = Access::read;
  bool recursive = false;
  std::string argument;  ///< For a structured call: the JSON Pointer of the argument that holds the path.
};

/// Connects to a host.
struct Connects {
  std::string host;  ///< Lower case, without brackets or a trailing dot. May hold kUnknownPart.
  int port = 0;      ///< 0 if unknown.
  std::string via;   ///< The program; "/dev/tcp" or "/dev/udp"; empty for a structured call's URL.
};

/// Reads a variable of the environment: one that the call has not set itself.
struct ReadsVariable {
  std::string name;
};

/// Calls an operation of a service's API, such as `iam` `AttachRolePolicy`.
struct Invokes {
  std::string service;
  std::string action;
};

/// Runs code in a language that no inspector reads.
struct RunsUnreadCode {
  std::string language;
};

/// Does something that can't be known before it runs.
struct Unknowable {
  std::string what;
};

using Effect = std::variant<Runs, Touches, Connects, ReadsVariable, Invokes, RunsUnreadCode, Unknowable>;
using Effects = std::vector<Effect>;

/// All that an inspector knows of the world. Inspectors never look at the disk or the environment.
struct Surroundings {
  std::string cwd;
  std::string home;
};

}  // namespace blastwall
