// Which arguments of common programs are paths, and what is done to them.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

enum class Operands {
  data,
  look,
  read,
  write,
  edit,  ///< Read and written.
  remove,
  read_then_write,  ///< An input and an output, as for uniq.
  plain_paths,      ///< Read if they are plainly paths.
};

constexpr std::string_view kAlways = "*";

struct FileProgram {
  WordList programs;
  Operands operands;
  Syntax syntax;
  std::string_view recursive;  ///< The options that make it so, or kAlways. With no path it starts at `.`.
  std::string_view in_place;   ///< The options with which it writes what it reads.
  /// If set, the first operand is a pattern, a script or a mode, unless one of these options is given.
  std::string_view replace_first;
  std::string_view names_only;  ///< The options with which it reads no content.
};

constexpr std::string_view kGrepValues =
    "-e --regexp -m --max-count -A -B -C --after-context --before-context --context -d --directories -D "
    "--devices "
    "--include --exclude --exclude-dir --label --binary-files";
constexpr std::string_view kRipgrepValues =
    "-e --regexp -m --max-count -A -B -C --after-context --before-context --context -g --glob --iglob -t "
    "--type "
    "-T --type-not --type-add -r --replace -j --threads -M --max-columns -d --max-depth --max-filesize -E "
    "--encoding --color --colors --sort --sortr --engine --pre --pre-glob";

constexpr auto kFilePrograms = std::to_array<FileProgram>({
    // Nothing here is a path on this machine, however it looks.
    {"echo pwd which type whereis whatis apropos man info help hash basename dirname expr seq yes tr kill "
     "pkill "
     "pgrep killall ps id groups whoami uname hostname logger say notify-send locate complete compgen bind "
     "jobs "
     "ulimit umask history cal bc dc apt-cache dpkg-query getent useradd usermod adduser tmux adb "
     "mktemp",
     Operands::data},
    {"docker podman nerdctl kubectl oc", Operands::data, {.reads = "--env-file --kubeconfig --from-file"}},
    {"gh glab", Operands::data, {.reads = "--body-file --notes-file --input"}},
    {"date",
     Operands::data,
     {.values = "-d --date -s --set -r --reference", .reads = "-f --file", .attached = "-I"}},

    {"ls dir vdir exa eza",
     Operands::look,
     {.values = "-I --ignore --hide -w --width -T --sort --time-style"},
     "-R --recursive"},
    {"tree", Operands::look, {.values = "-L -P -I --filelimit --charset -H -T", .writes = "-o"}, kAlways},
    {"du ncdu",
     Operands::look,
     {.values = "-d --max-depth -B --block-size -t --threshold --exclude"},
     kAlways},
    {"stat", Operands::look, {.values = "-c --format --printf"}},
    {"df realpath readlink namei mountpoint findmnt lsattr getfacl getcap lsblk lsof fuser ldd",
     Operands::look,
     {.values = "-t -x -B -o --relative-to"}},
    {"fd fdfind",
     Operands::look,
     {.values = "-e --extension -t --type -d --max-depth -E --exclude -S --size"},
     kAlways,
     "",
     "--and"},

    {"cat zcat bzcat xzcat zstdcat rev sum cksum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum "
     "b2sum "
     "shasum md5 wc more most pg pager zless zmore bat batcat view vimdiff comm tsort readelf nm size",
     Operands::read},
    {"less", Operands::read, {.values = "-p -P -x -b -h -j -y -z -t", .writes = "-o -O"}},
    {"head tail", Operands::read, {.values = "-n --lines -c --bytes -s --sleep-interval --pid"}},
    {"base64 base32 basenc fold fmt", Operands::read, {.values = "-w --wrap --width"}},
    {"tac", Operands::read, {.values = "-s --separator"}},
    {"nl", Operands::read, {.values = "-b -d -f -h -i -l -n -s -v -w"}},
    {"od", Operands::read, {.values = "-A -j -N -t -S", .attached = "-w"}},
    {"hexdump hd", Operands::read, {.values = "-e -n -s"}},
    {"strings", Operands::read, {.values = "-n -t -e"}},
    {"file", Operands::read, {.values = "-e -F -P", .reads = "-f -m"}},
    {"cut",
     Operands::read,
     {.values = "-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter"}},
    {"paste", Operands::read, {.values = "-d --delimiters"}},
    {"join", Operands::read, {.values = "-1 -2 -a -e -j -o -t -v"}},
    {"column", Operands::read, {.values = "-s -c -o -N -R -H"}},
    {"expand unexpand", Operands::read, {.values = "-t --tabs"}},
    {"pr", Operands::read, {.values = "-h -l -w -W -o -N -D", .attached = "-s -S -n -e -i"}},
    {"cmp", Operands::read, {.values = "-i -n"}},
    {"diff sdiff diff3 colordiff",
     Operands::read,
     {.values = "-x --exclude -I --ignore-matching-lines -U -C -L --label -F -W -D -S", .reads = "-X"},
     "-r --recursive"},
    {"sort",
     Operands::read,
     {.values = "-k --key -t --field-separator -S --buffer-size -T --parallel", .writes = "-o --output"}},
    {"shuf", Operands::plain_paths, {.values = "-n -i --head-count", .writes = "-o --output"}},
    {"iconv", Operands::read, {.values = "-f -t --from-code --to-code", .writes = "-o --output"}},
    {"uniq", Operands::read_then_write, {.values = "-f -s -w --skip-fields --skip-chars --check-chars"}},
    {"xxd", Operands::read_then_write, {.values = "-c -g -l -s -o -n -cols -len", .clusters = false}},
    {"split",
     Operands::read_then_write,
     {.values = "-a -b -C -l -n -t --bytes --lines --number --additional-suffix"}},

    {"grep egrep fgrep zgrep zegrep bzgrep xzgrep",
     Operands::read,
     {.values = kGrepValues, .reads = "-f --file --exclude-from"},
     "-r -R --recursive --dereference-recursive",
     "",
     "-e --regexp -f --file"},
    {"rg rgrep",
     Operands::read,
     {.values = kRipgrepValues, .reads = "-f --file --ignore-file"},
     kAlways,
     "",
     "-e --regexp -f --file --files",
     "--files"},
    {"ag ack",
     Operands::read,
     {.values = "-G -g -A -B -C -m --ignore --ignore-dir --type"},
     kAlways,
     "",
     "-g"},
    {"sed gsed",
     Operands::read,
     {.values = "-e --expression -l --line-length", .reads = "-f --file", .attached = "-i"},
     "",
     "-i --in-place",
     "-e --expression -f --file"},
    {"awk gawk mawk nawk",
     Operands::read,
     {.values = "-F --field-separator -v --assign -e --source -i --include", .reads = "-f --file"},
     "",
     "-i",
     "-f --file -e --source"},
    {"jq gojq jaq yq",
     Operands::read,
     {.values = "--indent -L -o -p",
      .reads = "-f --from-file --slurpfile --rawfile",
      .pairs = "--arg --argjson --slurpfile --rawfile"},
     "",
     "-i --in-place --inplace",
     "-f --from-file",
     "--args --jsonargs"},

    {"tee sponge mkfifo sudoedit dos2unix unix2dos", Operands::write, {.values = "-m --mode"}},
    {"mkdir", Operands::write, {.values = "-m --mode"}},
    {"touch", Operands::write, {.values = "-d --date -t -r --reference"}},
    {"truncate fallocate", Operands::write, {.values = "-s --size -r --reference -l --length -o --offset"}},
    {"shred", Operands::write, {.values = "-n --iterations -s --size"}},
    {"vi vim nvim gvim ex nano pico emacs emacsclient ed micro joe mcedit hx kak gedit",
     Operands::edit,
     {.values = "-c --cmd -u -U -i -T -t --eval -f -p", .reads = "-S -l"}},
    {"chmod chattr", Operands::write, {.values = "--reference"}, "-R --recursive", "", "--reference"},
    {"chown chgrp", Operands::write, {.values = "--reference --from"}, "-R --recursive", "", "--reference"},
    {"setfacl setfattr",
     Operands::write,
     {.values = "-m --modify -x --remove --set -n -v"},
     "-R --recursive"},
    {"setcap", Operands::write, {}, "", "", "-r"},
    {"rename", Operands::write, {.values = "-e -E"}, "", "", "-e -E", "-n"},
    {"mkswap wipefs blkdiscard", Operands::write, {.values = "-L -U -o -t"}},
    {"rm", Operands::remove, {}, "-r -R --recursive"},
    {"rmdir unlink", Operands::remove},
    {"rimraf trash trash-put", Operands::remove, {}, kAlways},
    {"patch",
     Operands::write,
     {.values = "-p --strip -d --directory -F -z -B -D", .reads = "-i --input", .writes = "-o -r"}},
    {"crontab", Operands::read, {.values = "-u"}},

    {"cc c++ gcc g++ clang clang++ gfortran nvcc as ld rustc go tcc",
     Operands::plain_paths,
     {.values = "-I -L -D -U -l -x -isystem -run -ldflags", .writes = "-o -MF --out-dir", .clusters = false}},
    {"javac", Operands::plain_paths, {.values = "-cp -classpath", .writes = "-d", .clusters = false}},
    {"pandoc",
     Operands::read,
     {.values = "-f -t -V -M --from --to --metadata --variable", .writes = "-o --output"}},
    {"gpg gpg2 age",
     Operands::plain_paths,
     {.values = "-r --recipient -u --passphrase", .writes = "-o --output"}},
});

bool is_mode(std::string_view text) {
  return text.size() > 1 && text[0] == '-' && text.find_first_not_of("rwxXstugoai,+-=", 1) == kNowhere;
}

/// The operands that name files.
std::vector<Word> paths_of(const Invocation& call, const FileProgram& row, const Arguments& args) {
  bool skips_first = !row.replace_first.empty() && !args.has(row.replace_first);
  // In `chmod -x file` the mode looks like an option.
  if (has_entry("chmod chattr", call.program) && std::ranges::any_of(call.args, is_mode, &Word::text)) {
    skips_first = false;
  }
  Words operands = args.operands();
  // BSD's `sed -i ''` has the suffix as a word of its own.
  if (args.has(row.in_place) && !operands.empty() && operands[0].text.empty()) operands = operands.subspan(1);
  if (call.program == "yq" && !operands.empty() && has_entry("e eval ea eval-all", operands[0].text)) {
    operands = operands.subspan(1);
  }
  if (skips_first && !operands.empty()) operands = operands.subspan(1);
  if (call.program == "patch" && operands.size() > 1) operands = operands.first(1);
  std::vector<Word> paths(operands.begin(), operands.end());
  if (row.operands == Operands::edit)
    std::erase_if(paths, [](const Word& word) { return word.text.starts_with('+'); });
  if (call.program.ends_with("awk")) {
    std::erase_if(paths,
                  [](const Word& word) { return word.text.substr(name_length(word.text)).starts_with('='); });
  }
  return paths;
}

/// Keeps track of the content, so that a script which is written, made executable and run is still known.
void write_to(const Invocation& call, const Arguments& args, const Word& path, bool recursive) {
  if (path.text == "-") return;
  Evaluator& shell = call.shell;
  const bool is_tee = has_entry("tee sponge", call.program);
  const bool keeps =
      has_entry("chmod chown chgrp touch dos2unix", call.program) || (is_tee && args.has("-a --append"));
  const std::string* before = keeps ? shell.files().find(shell.absolute(path)) : nullptr;
  std::string content = before ? *before : "";
  if (is_tee) content += call.streams.input ? *call.streams.input : kUnknownText;
  shell.budget().allocate(content.size());
  shell.touch(path, Access::write, recursive);
  if (!content.empty()) shell.files().write(shell.absolute(path), std::move(content));
}

/// As `grep -r --include='*.py'` and `rg -t py` do.
bool reads_only_source_files(const Invocation& call, const Arguments& args) {
  std::vector<Word> patterns = args.values(call.program == "rg" ? "-g --glob --iglob" : "--include");
  std::erase_if(patterns, [](const Word& pattern) { return pattern.text.starts_with('!'); });
  if (call.program == "rg") {
    for (const Word& type : args.values("-t --type")) patterns.push_back(literal("." + type.text));
  }
  return !patterns.empty() && std::ranges::all_of(patterns, selects_source_files, &Word::text);
}

/// The programs of sed and awk, and the commands given to vi.
void read_scripts(const Invocation& call, const FileProgram& row, const Arguments& args) {
  if (row.operands == Operands::edit) {
    for (const Word& arg : call.args) {
      const std::size_t start = arg.text.find_first_not_of("+:");
      if (start == kNowhere || arg.text[start] != '!') continue;
      run_in_new_shell(call.shell, arg.text.substr(start + 1), {}, OnSyntaxError::carry_on);
    }
  }
  const bool is_sed = has_entry("sed gsed", call.program);
  if ((!is_sed && !call.program.ends_with("awk")) || args.has("--sandbox")) return;
  std::vector<Word> scripts = args.values("-e --expression --source");
  if (!args.has(row.replace_first) && !args.operands().empty()) scripts.push_back(args.operands()[0]);
  for (const Word& file : args.values("-f --file")) {
    if (const std::string* text = content_of(call, file)) scripts.push_back(literal(*text));
  }
  if (is_sed) {
    read_sed_script(call, joined(scripts, "\n"));
  } else {
    read_one_liner(call, "awk", joined(scripts, "\n"));
  }
}

void describe_row(const Invocation& call, const FileProgram& row) {
  const Arguments args{call, row.syntax};
  if (row.operands == Operands::data || args.asks_for_help()) return;
  read_scripts(call, row, args);
  Evaluator& shell = call.shell;
  std::vector<Word> paths = paths_of(call, row, args);
  const bool recursive = row.recursive == kAlways || args.has(row.recursive);
  const bool searches_input =
      row.recursive == kAlways && row.operands == Operands::read && call.streams.input;
  const bool starts_here =
      row.operands == Operands::look || (row.operands == Operands::read && recursive && !searches_input);
  if (paths.empty() && starts_here) paths.push_back(literal("."));
  switch (args.has(row.names_only) ? Operands::look : row.operands) {
    case Operands::look:
      touch_all(shell, paths, Access::look, recursive);
      break;
    case Operands::read:
      touch_all(shell, paths, Access::read, recursive && !reads_only_source_files(call, args));
      if (args.has(row.in_place)) touch_all(shell, paths, Access::write);
      break;
    case Operands::write:
      for (const Word& path : paths) write_to(call, args, path, recursive);
      break;
    case Operands::edit:
      touch_all(shell, paths, Access::read);
      if (!args.has("-R -M --view")) touch_all(shell, paths, Access::write);
      break;
    case Operands::remove:
      touch_all(shell, paths, Access::remove, recursive);
      break;
    case Operands::read_then_write:
      touch_all(shell, Words{paths}.first(paths.empty() ? 0 : 1), Access::read);
      touch_all(shell, args.operands(1), Access::write);
      break;
    default:
      read_plain_paths(shell, paths);
  }
}

}  // namespace

bool describe_file_program(const Invocation& call) {
  if (call.program.starts_with("mkfs") || call.program == "mke2fs") {
    for (const Word& arg : call.args) {
      if (arg.text.starts_with("/dev/")) call.shell.touch(arg, Access::write);
    }
    return true;
  }
  const FileProgram* row = find_row(kFilePrograms, call.program);
  if (row) describe_row(call, *row);
  return row != nullptr;
}

}  // namespace blastwall::shell
