// Archives and compression.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

constexpr Syntax kTar{
    .values =
        "-f --file -C --directory --exclude --transform --strip-components -I --use-compress-program -b -H "
        "--format --owner --group --mode --mtime -N --newer --sort -g -K -L -V --label --to-command "
        "--checkpoint-action",
    .reads = "-T --files-from -X --exclude-from"};

void extract_into(Evaluator& shell, const Word* folder) {
  shell.touch(path_beneath(folder ? *folder : literal("."), unknown_word()), Access::write);
}

/// Rewrites the traditional `czf out.tgz` as `-c -z -f out.tgz`.
std::vector<Word> with_dashes(Words args) {
  std::vector<Word> words;
  std::size_t next = 0;
  if (!args.empty() && !args[0].text.starts_with('-')) {
    for (const char letter : args[next++].text.substr(0, 32)) {
      const std::string option{'-', letter};
      words.push_back(literal(option));
      const bool takes_value = has_entry(kTar.values, option) || has_entry(kTar.reads, option);
      if (takes_value && next < args.size()) words.push_back(args[next++]);
    }
  }
  words.insert(words.end(), args.begin() + static_cast<std::ptrdiff_t>(next), args.end());
  return words;
}

void describe_tar(const Invocation& call) {
  Evaluator& shell = call.shell;
  const std::vector<Word> words = with_dashes(call.args);
  const Arguments args{call.with(words), kTar};
  const bool creates = args.has("-c --create -r --append -u --update");
  touch_all(shell, args.values("-f --file"), creates ? Access::write : Access::read);
  for (const Word& command : args.values("-I --use-compress-program --to-command --checkpoint-action")) {
    run_in_new_shell(shell, command.text.substr(command.text.starts_with("exec=") ? 5 : 0), {});
  }
  const Word* folder = args.value("-C --directory");
  if (args.has("-x --extract --get") && !args.has("-O --to-stdout")) extract_into(shell, folder);
  if (!creates) return;
  const Evaluator::Child child{shell};
  if (folder) shell.change_folder(*folder);
  touch_all(shell, args.operands(), Access::read, !args.has("--no-recursion"));
  if (args.has("--remove-files")) touch_all(shell, args.operands(), Access::remove, true);
}

void describe_zip(const Invocation& call) {
  // The patterns after -x and -i run to the end.
  const auto patterns = std::ranges::find_if(
      call.args, [](const Word& word) { return has_entry("-x -i --exclude --include", word.text); });
  const Arguments args{Words{call.args.begin(), patterns}, {.values = "-P -b -n -t -s -Z"}};
  if (args.operands().empty()) return;
  touch_all(call.shell, args.operands().first(1), Access::write);
  if (!args.has("-d"))
    touch_all(call.shell, args.operands(1), Access::read, args.has("-r -R --recurse-paths"));
}

void describe_unzip(const Invocation& call) {
  const Arguments args{call, {.values = "-d -P"}};
  if (args.operands().empty()) return;
  call.shell.touch(args.operands()[0], Access::read);
  if (!args.has("-l -p -t -v -c -z -Z")) extract_into(call.shell, args.value("-d"));
}

void describe_7z(const Invocation& call) {
  const Arguments args{call, {.attached = "-o -p -t -m -x -i"}};
  if (args.operands().size() < 2) return;
  const std::string& action = args.operands()[0].text;
  const bool adds = has_entry("a u", action);
  call.shell.touch(args.operands()[1], adds ? Access::write : Access::read);
  if (adds) touch_all(call.shell, args.operands(2), Access::read, true);
  if (has_entry("x e", action)) extract_into(call.shell, args.value("-o"));
}

/// These replace each file by one with another suffix.
void describe_compressor(const Invocation& call) {
  const Arguments args{call, {.values = "-S --suffix -T --threads -p", .writes = "-o"}};
  touch_all(call.shell, args.operands(), Access::read, args.has("-r --recursive"));
  if (args.has("-c --stdout --to-stdout -t --test -l --list -o")) return;
  for (Word path : args.operands()) {
    if (path.text == "-") continue;
    append(path, unknown_word());
    call.shell.touch(path, Access::write);
  }
}

constexpr auto kArchivers = std::to_array<Handler>({
    {"tar gtar bsdtar", describe_tar},
    {"zip", describe_zip},
    {"unzip", describe_unzip},
    {"7z 7za 7zr", describe_7z},
    {"gzip gunzip pigz bzip2 bunzip2 xz unxz lzma zstd unzstd compress uncompress", describe_compressor},
});

}  // namespace

bool describe_archiver(const Invocation& call) { return run_handler(kArchivers, call); }

}  // namespace blastwall::shell
