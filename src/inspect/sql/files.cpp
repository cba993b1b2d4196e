// Statements and clients' commands that name files or programs.

#include <array>

#include "base/path.hpp"
#include "inspect/shell/words.hpp"
#include "inspect/sql/reader.hpp"

namespace blastwall::sql {
namespace {

constexpr WordList kShellCommands = "\\! !! :!! .shell .system system pager";

struct FileCommand {
  std::string_view names;
  Access access;
  bool takes_last = false;  ///< The file is its last argument, not its first.
};

constexpr auto kFileCommands = std::to_array<FileCommand>({
    {"\\i \\ir \\include \\include_relative \\lo_import \\. source :r .read .import .open .load",
     Access::read},
    {".restore", Access::read, true},
    {"\\o \\out \\g \\gx \\w \\write \\s tee :out :error .output .once .log .trace .clone", Access::write},
    {"\\lo_export .backup .save", Access::write, true},
});

/// A client's arguments without their quotes, and without options.
Strings arguments_in(std::string_view text) {
  Strings arguments;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const bool is_quoted = shell::has("'\"", text[0]);
    const std::size_t end =
        std::min(is_quoted ? text.find(text[0], 1) : text.find_first_of(" \t"), text.size());
    if (!shell::has("-(", text[0])) arguments.emplace_back(text.substr(0, end).substr(is_quoted ? 1 : 0));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return arguments;
}

}  // namespace

void Reader::read_copy(Tokens statement) {
  issue("COPY", "", statement.from(1));
  const Tokens direction = statement.from(statement.find("FROM TO"));
  if (direction[1].is("PROGRAM")) {
    run(Language::shell, text_of(direction.from(2)));
  } else if (direction[1].kind == Token::Kind::string) {
    touch(text_of(direction.from(1)), direction[0].is("TO") ? Access::write : Access::read, Side::server);
  }
}

/// The file is written only if a later statement changes its schema.
void Reader::read_attach(Tokens statement) {
  issue("ATTACH");
  std::string path = text_of(statement.from(1).without("DATABASE"));
  if (path.starts_with("file:")) path = path.substr(0, path.find('?')).substr(std::size("file"));
  if (path == ":memory:") return;
  touch(path, Access::read, Side::client);
  attached_files_[uppercase(value_of(statement[statement.find("AS") + 1], code_))] = std::move(path);
}

void Reader::read_file_clause(Tokens before, Tokens clause) {
  if (clause[1].kind != Token::Kind::string) return;
  const bool writes = clause[0].is_any("OUTFILE DUMPFILE") && before.back().is("INTO");
  if (!writes && !clause[0].is_any("INFILE BULK")) return;
  place_ = clause.place();
  touch(value_of(clause[1], code_), writes ? Access::write : Access::read,
        before.back().is("LOCAL") ? Side::client : Side::server);
}

void Reader::read_client_command(const Token& command) {
  const std::string_view line = code_.substr(command.offset, command.text.size());
  const std::size_t bang = line.substr(0, 3).rfind('!');
  const std::string name =
      lowercase(line.substr(0, bang == kNowhere ? line.find_first_of(" \t\r") : bang + 1));
  const std::string_view rest = trim(line.substr(name.size()));
  const auto* row =
      std::ranges::find_if(kFileCommands, [&](const FileCommand& c) { return has_entry(c.names, name); });
  const Strings arguments = arguments_in(rest);
  if (has_entry(kShellCommands, name)) {
    // SQLite takes the quotes off a lone argument.
    run(Language::shell,
        name[0] == '.' && arguments.size() == 1 && rest.size() == arguments[0].size() + 2 ? arguments[0]
                                                                                          : std::string{rest},
        Side::client);
  } else if (name == "\\copy") {
    read_client_copy(line);
  } else if (name == "\\gexec") {
    emit(Unknowable{"statements that a query gives"});
  } else if (const std::size_t quote = name[0] == '\\' ? rest.find('`') : kNowhere; quote != kNowhere) {
    run(Language::shell, std::string{rest.substr(0, rest.find('`', quote + 1)).substr(quote + 1)},
        Side::client);
  } else if (row != kFileCommands.end() && !arguments.empty()) {
    const std::string& file = row->takes_last ? arguments.back() : arguments.front();
    if (file.starts_with('|')) {
      run(Language::shell, rest.starts_with('|') ? std::string{rest.substr(1)} : file.substr(1),
          Side::client);
    } else if (!has_entry("stdout stderr off :memory:", file)) {
      touch(file, row->access, Side::client);
    }
  }
}

/// As COPY, but the file is the client's and needs no quotes.
void Reader::read_client_copy(std::string_view line) {
  const std::string upper = uppercase(line);
  Tokenizer tokenizer{std::string_view{upper}.substr(1), SqlDialect::postgresql, budget_};
  const Tokens tokens = tokenizer.next_statement();
  issue("COPY");
  if (tokens[1].is("("))
    run(Language::sql,
        std::string{line.substr(1).substr(tokens.inside(1).place().offset, tokens.inside(1).place().length)});
  const Tokens direction = tokens.from(tokens.find("FROM TO"));
  if (direction.empty() || direction[1].is_any("STDIN STDOUT PSTDIN PSTDOUT")) return;
  if (direction[1].is("PROGRAM")) {
    run(Language::shell, value_of(direction[2], line.substr(1)), Side::client);
    return;
  }
  const Strings arguments = arguments_in(line.substr(direction[0].end() + 1));
  if (!arguments.empty())
    touch(arguments[0], direction[0].is("TO") ? Access::write : Access::read, Side::client);
}

void Reader::touch(std::string_view path, Access access, Side side) {
  if (path.empty() || path.find("://") != kNowhere) return;
  std::string whole = side == Side::client ? expand_home(path, surroundings_.home) : std::string{path};
  if (!whole.starts_with(kUnknownPart)) {
    whole =
        join_path(side == Side::client || whole.starts_with('/') ? surroundings_.cwd : kUnknownText, whole);
  }
  budget_.allocate(whole.size());
  emit(Touches{{std::move(whole), {}}, access});
}

}  // namespace blastwall::sql
