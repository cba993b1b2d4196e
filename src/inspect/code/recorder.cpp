#include "inspect/code/recorder.hpp"

#include "base/path.hpp"
#include "inspect/shell/words.hpp"
#include "inspect/url.hpp"
#include "inspect/word_list.hpp"

namespace blastwall::code {
namespace {

/// A text that is the same for two effects of a type only if they are the same, their places aside.
struct Identity {
  static std::string field(std::string_view text) { return concat(std::to_string(text.size()), ":", text); }
  static std::string field(const std::vector<Word>& words) {
    std::string all;
    for (const Word& word : words) all += field(word.text);
    return field(all);
  }
  template <class Number>
    requires std::is_scalar_v<Number>
  static std::string field(Number value) {
    return field(std::to_string(static_cast<int>(value)));
  }
  static std::string of(const auto&... fields) { return concat(field(fields)...); }

  std::string operator()(const Runs& e) const { return of(e.program, e.args); }
  std::string operator()(const Touches& e) const {
    return of(e.path.text, e.path.glob, e.access, e.recursive);
  }
  std::string operator()(const Connects& e) const { return of(e.host, e.port, e.via, e.sends); }
  std::string operator()(const ReadsVariable& e) const { return of(e.name, e.is_only_tested); }
  std::string operator()(const Invokes& e) const { return of(e.service, e.action); }
  std::string operator()(const RunsCode& e) const {
    return of(e.language, e.code, e.argv, e.cwd, e.dialect, e.is_in_memory, join(e.assigned, "="));
  }
  std::string operator()(const Imports& e) const { return e.module; }
  std::string operator()(const Calls& e) const { return of(e.name, e.subject); }
  std::string operator()(const Unknowable& e) const { return e.what; }
  std::string operator()(const auto& e) const { return of(e.place.offset); }
};

}  // namespace

void Recorder::add(Effect effect) {
  std::string identity = std::visit(Identity{}, effect);
  identity += static_cast<char>(effect.index());
  const std::size_t size = identity.size();
  budget_.work(size);
  if (!seen_.insert(std::move(identity)).second) return;
  budget_.allocate(2 * size);
  place_of(effect) = place;
  budget_.room_in(effects_).push_back(std::move(effect));
}

std::string Recorder::with_home(std::string_view path) const {
  const std::string_view first = path.substr(0, path.find('/'));
  if (first.size() < 2 || !first.starts_with('~')) return expand_home(path, home());
  return concat(first == "~root" ? "/" : "/home/", path.substr(1));
}

std::string Recorder::absolute(std::string_view path) const {
  if (auto named = path_of_file_url(path)) return std::move(*named);
  if (path.starts_with(kUnknownPart)) return std::string{path};
  // Few functions expand `~`, but code that passes one means the home folder. `~$a.docx` is a file's name.
  if (path == "~" || (path.starts_with('~') && path.find('/') != kNowhere)) return with_home(path);
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  return path.empty() || path == "." ? cwd : join_path(cwd, path);
}

void Recorder::touch(const Value& path, Access access, bool recursive) {
  if (path.is(Kind::unknown) || path.is(Kind::member) || path.is(Kind::name)) {
    add(Touches{shell::unknown_word(), access, recursive});
  } else if (path.is_textual() && !path.text.empty()) {
    const std::string full = absolute(path.text);
    add(Touches{(path.marks & kWildcards) != 0 ? shell::with_wildcards(full) : Word{full, {}}, access,
                recursive});
  }
}

void Recorder::run(RunsCode code, const Launch& launch) {
  if (launch.variables.is(Kind::dict)) {
    code.assigned.assign(launch.variables.cell->keys.begin(), launch.variables.cell->keys.end());
  }
  code.cwd = launch.folder.is_given() ? absolute(text_of(launch.folder)) : cwd;
  if (code.cwd == surroundings_.cwd) code.cwd.clear();
  add(std::move(code));
}

void Recorder::run(Language language, const Value& code, const Launch& launch) {
  std::string text = text_of(code);
  // What a peer sends is an argument in `convert {name}`, and a command only if it comes first.
  if ((marks_of(code) & kFromSocket) != 0 && trim(text).starts_with(kUnknownPart)) join_socket_to_process();
  if (trim(text) == kUnknownText) {
    add(Unknowable{"code that is built when it runs"});
  } else if (!trim(text).empty()) {
    run({.language = language, .code = std::move(text)}, launch);
  }
}

void Recorder::call(std::string_view name, std::string_view subject) {
  if (has_entry("os.fork os.forkpty posix.fork pty.fork child_process.fork cluster.fork", name)) ++forks;
  if (is_listed(name, "os._exit os.abort os.exec* os.wait* sys.exit process.exit")) ++stops;
  add(Calls{std::string{name}, std::string{subject}});
}

}  // namespace blastwall::code
