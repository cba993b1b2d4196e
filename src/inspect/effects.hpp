#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace blastwall {

/// Stands in a word for a part that is known only when the command runs. No call may contain a NUL itself.
inline constexpr char kUnknownPart = '\0';
inline constexpr std::string_view kUnknownText{&kUnknownPart, 1};

/// A word after expansion and quote removal.
struct Word {
  std::string text;
  std::string glob;  ///< If the word has live wildcards: the pattern, with its literal characters escaped.

  bool is_known() const { return text.find(kUnknownPart) == std::string::npos; }
};

enum class Language { shell, python, javascript, typescript, sql };
enum class SqlDialect { any, postgresql, mysql, sqlite, tsql };

/// Bytes in one of an Inspection's sources. Inspectors set the offset and length; the driver sets the source.
struct Place {
  std::uint32_t source = 0;
  std::uint32_t offset = 0;
  std::uint32_t length = 0;  ///< 0 if the effect comes from no code, as a file tool's does.
};

/// Runs a program. A wrapper and the command that it wraps each yield one.
struct Runs {
  std::string program;     ///< The file name alone: `usermod` for /usr/sbin/usermod.
  std::vector<Word> args;  ///< Without the program.
  bool elevated = false;   ///< Under sudo, doas, su or pkexec.
  int pipeline = 0;        ///< Shared by the commands of one pipeline; 0 outside any.
  bool is_local =
      false;  ///< Named by a relative path, as `./reboot` is: it need not be what its name suggests.
  Place place;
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
  Place place;
};

/// Connects to a host.
struct Connects {
  std::string host;  ///< Lower case, without brackets or a trailing dot. May hold kUnknownPart.
  int port = 0;      ///< 0 if unknown.
  /// The program or function; "/dev/tcp" or "/dev/udp"; "socket" for a raw socket; empty for a tool's URL.
  std::string via;
  bool sends = false;  ///< A body or a file is uploaded.
  Place place;
};

/// Reads a variable of the environment: one that the call has not set itself.
struct ReadsVariable {
  std::string name;
  Place place;
  bool is_only_tested = false;  ///< The code learns whether it is set, and nothing of its value.
};

/// Calls an operation of a service's API, such as `iam` `AttachRolePolicy`.
struct Invokes {
  std::string service;
  std::string action;
  Place place;
};

/// Runs code in a language that no inspector reads.
struct RunsUnreadCode {
  std::string language;
  Place place;
};

/// Runs code in a language that we read. Inspectors never call each other: the driver inspects this in turn.
struct RunsCode {
  Language language = Language::shell;
  std::string code;        ///< May hold kUnknownPart, as a piece of a word, string or name.
  std::vector<Word> argv;  ///< Shell only: if not empty, a program started without a shell; `code` is unused.
  std::string cwd;         ///< Empty: that of the code around it.
  SqlDialect dialect = SqlDialect::any;
  bool elevated = false;
  Place place;
  std::vector<std::string>
      assigned;               ///< Variables that the call has set, so that reading them reveals nothing.
  bool is_in_memory = false;  ///< SQL only: its database lasts no longer than the client.
};

/// Imports a module, such as `os.path` or `child_process` (without `node:`).
struct Imports {
  std::string module;
  Place place;
};

/// Calls or uses a builtin that matters, a name rooted in an imported module, or a reflection attribute.
/// Methods of unknown objects yield none.
struct Calls {
  std::string name;  ///< Dotted, with aliases followed: `eval`, `importlib.import_module`, `__subclasses__`.
  std::string subject;  ///< The first argument, if it is a module or a global: `os` in getattr(os, name).
  Place place;
};

/// Issues one SQL statement, or one data-changing part of it, such as a CTE or an ALTER's DROP COLUMN.
struct IssuesSql {
  std::string verb;           ///< Upper case: SELECT, DROP, GRANT, ...
  std::string kind;           ///< Upper case: TABLE, COLUMN, SERVER ROLE, ...; or empty.
  std::string object;         ///< Its name as written, shortened. Never a literal value.
  bool is_unbounded = false;  ///< A DELETE or UPDATE with no WHERE, or with one that is always true.
  bool is_temporary = false;
  Place place;
};

/// Does something that can't be known before it runs.
struct Unknowable {
  std::string what;
  Place place;
};

using Effect = std::variant<Runs, Touches, Connects, ReadsVariable, Invokes, RunsUnreadCode, RunsCode,
                            Imports, Calls, IssuesSql, Unknowable>;
using Effects = std::vector<Effect>;

[[nodiscard]] inline Place& place_of(Effect& effect) {
  return std::visit([](auto& alternative) -> Place& { return alternative.place; }, effect);
}
[[nodiscard]] inline const Place& place_of(const Effect& effect) {
  return std::visit([](const auto& alternative) -> const Place& { return alternative.place; }, effect);
}

/// All that an inspector knows of the world. Inspectors never look at the disk or the environment.
struct Surroundings {
  std::string cwd;
  std::string home;
};

}  // namespace blastwall
