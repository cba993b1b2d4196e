// Programs with sources and a destination, here or on another host.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

struct Copier {
  WordList programs;
  Access source;
  Syntax syntax;
  std::string_view recursive;
  std::string_view folder;  ///< Options that name the destination, which then is a folder.
  bool has_remotes = false;
};

constexpr std::string_view kTarget = "-t --target-directory";

// With these, rsync removes from the copy all that the source lacks.
constexpr WordList kDeletions =
    "--del --delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded";

constexpr auto kCopiers = std::to_array<Copier>({
    {"cp",
     Access::read,
     {.values = "-t --target-directory -S --suffix"},
     "-r -R -a --recursive --archive",
     kTarget},
    {"mv", Access::remove, {.values = "-t --target-directory -S --suffix"}, "", kTarget},
    {"ln link", Access::read, {.values = "-t --target-directory -S --suffix"}, "", kTarget},
    {"install",
     Access::read,
     {.values = "-t --target-directory -S --suffix -m --mode -o --owner -g --group"},
     "",
     kTarget},
    {"scp", Access::read, {.values = "-P -o -J -l -c -S -D -X", .reads = "-i -F"}, "-r", "", true},
    {"rsync",
     Access::read,
     {.values =
          "-e --rsh --exclude --include -f --filter --port --chmod --chown --rsync-path --bwlimit --timeout "
          "--max-size --min-size --link-dest --compare-dest --backup-dir --suffix -T --temp-dir -B -M "
          "--partial-dir --out-format --iconv",
      .reads = "--files-from --exclude-from --include-from --password-file",
      .writes = "--log-file"},
     "-r -a --recursive --archive",
     "",
     true},
});

/// The `[user@]host` of `host:path`, or the whole of a URL. Empty for a local path.
std::string_view remote_of(std::string_view text) {
  const std::size_t colon = text.find(':', text.find("]:") == kNowhere ? 0 : text.find("]:"));
  if (colon == kNowhere || text.find('/') < colon) return "";
  return text.substr(colon).starts_with("://") ? text : text.substr(0, colon);
}

bool is_plainly_a_folder(const Invocation& call, const Word& path) {
  return path.text.ends_with('/') || has_entry(". ..", last_component(path).text) || path.text == "/tmp" ||
         path.text == call.shell.surroundings().home || path.text == call.shell.surroundings().cwd;
}

void use_source(const Invocation& call, const Copier& copier, const Arguments& args, const Word& source) {
  if (call.program == "ln" && args.has("-s --symbolic")) {
    // The link is a way to read its target. A relative one counts from the link's own folder.
    if (source.text.starts_with('/')) call.shell.touch(source, Access::read);
    return;
  }
  call.shell.touch(source, copier.source, args.has(copier.recursive));
  if (args.has("--remove-source-files")) call.shell.touch(source, Access::remove);
}

/// Unknown where a folder's content is copied instead of the folder.
Word name_of_copy(const Invocation& call, const Word& source, bool is_remote) {
  Word name = last_component(is_remote ? slice(source, source.text.rfind(':') + 1) : source);
  const bool copies_content = call.program == "rsync" && source.text.ends_with('/');
  if (copies_content || is_one_of(name.text, {"", ".", ".."})) return unknown_word();
  return name;
}

void remove_extra_files(const Invocation& call, const Arguments& args, const Word& destination,
                        const Word& name) {
  if (call.program != "rsync" || !args.has(kDeletions)) return;
  call.shell.touch(name.text == kUnknownText ? destination : path_beneath(destination, name), Access::remove,
                   true);
}

void describe_copy(const Invocation& call, const Copier& copier) {
  const Arguments args{call, copier.syntax};
  Words sources = args.operands();
  if (sources.empty() || args.asks_for_help()) return;
  if (call.program == "install" && args.has("-d --directory")) {
    touch_all(call.shell, sources, Access::write);
    return;
  }
  const Word* folder = args.value(copier.folder);
  Word destination = folder ? *folder : literal(call.program == "ln" ? "." : "");
  if (!folder && sources.size() > 1) {
    destination = sources.back();
    sources = sources.first(sources.size() - 1);
  }
  const auto reaches_remote = [&](const Word& word, bool sends) {
    const std::string_view remote = copier.has_remotes ? remote_of(word.text) : "";
    if (!remote.empty()) connect(call.sending(sends), remote);
    return !remote.empty();
  };
  const bool is_dry = call.program == "rsync" && args.has("-n --dry-run --list-only");
  const bool writes = !reaches_remote(destination, !is_dry) && !destination.text.empty() && !is_dry;
  const bool into_folder = !args.has("-T --no-target-directory") &&
                           (folder || sources.size() > 1 || is_plainly_a_folder(call, destination));
  for (const Word& source : sources) {
    const bool is_remote = reaches_remote(source, false);
    const std::string* known = is_remote ? nullptr : call.shell.files().find(call.shell.absolute(source));
    std::string content{known ? *known : kUnknownText};
    call.shell.budget().allocate(content.size());
    if (!is_remote) use_source(call, copier, args, source);
    if (!writes) continue;
    const Word name = name_of_copy(call, source, is_remote);
    const Word copy = into_folder ? path_beneath(destination, name) : destination;
    call.shell.touch(copy, Access::write);
    call.shell.files().write(call.shell.absolute(copy), std::move(content));
    remove_extra_files(call, args, destination, name);
  }
}

void describe_dd(const Invocation& call) {
  for (const Word& arg : call.args) {
    if (arg.text.starts_with("if=")) call.shell.touch(slice(arg, 3), Access::read);
    if (arg.text.starts_with("of=")) call.shell.touch(slice(arg, 3), Access::write);
  }
}

}  // namespace

bool describe_copier(const Invocation& call) {
  const Copier* copier = find_row(kCopiers, call.program);
  if (copier) describe_copy(call, *copier);
  if (call.program == "dd") describe_dd(call);
  return copier || call.program == "dd";
}

}  // namespace blastwall::shell
