// What simple programs print, for substitutions and pipes into a shell.

#include <array>

#include "inspect/digits.hpp"
#include "inspect/shell/escapes.hpp"
#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

using Output = std::optional<std::string>;

Output echo(const Invocation& call) {
  Words words = call.args;
  std::string flags;
  for (; !words.empty(); words = words.subspan(1)) {
    const std::string& text = words[0].text;
    if (text.size() < 2 || text[0] != '-' || text.find_first_not_of("neE", 1) != kNowhere) break;
    flags += text;
  }
  const std::string text = has(flags, 'e') ? decode_escapes(joined(words), Escapes::echo) : joined(words);
  return has(flags, 'n') ? text : text + "\n";
}

/// The named files, or else standard input.
Output input_of(const Invocation& call, Words files) {
  if (files.empty()) return call.streams.input ? Output{*call.streams.input} : std::nullopt;
  std::string text;
  for (const Word& file : files) {
    const std::string* content = content_of(call, file);
    if (content) call.shell.budget().allocate(content->size());
    text += content ? *content : kUnknownText;
  }
  return text;
}

Output decode(const Output& text, Digits digits) {
  if (!text) return std::nullopt;
  return from_digits(*text, digits, true);  // Bash drops NULs too.
}

Output base64(const Invocation& call) {
  const Arguments args{call.args, {.values = "-w --wrap"}};
  if (!args.has("-d -D --decode --dec --d")) return std::nullopt;
  const Output text = input_of(call, args.operands());
  if (call.program == "base32" || args.has("--base32")) return decode(text, Digits::base32);
  return decode(text, args.has("--base16") ? Digits::hex : Digits::base64);
}

Output openssl(const Invocation& call) {
  const Arguments args{call.args, {.values = "-in -out", .clusters = false}};
  const std::string action = joined(args.operands());
  if (!args.has("-d") || args.has("-out -k -K -pass") ||
      (action != "base64" && !(action == "enc" && args.has("-a -base64"))))
    return std::nullopt;
  return decode(input_of(call, args.values("-in")), Digits::base64);
}

Output hex_dump(const Invocation& call) {
  const Arguments args{call.args, {}};
  if (!args.has("-r") || !args.has("-p")) return std::nullopt;
  return decode(input_of(call, args.operands()), Digits::hex);
}

Output reverse(const Invocation& call) {
  const Output text = input_of(call, call.args);
  if (!text) return std::nullopt;
  std::string reversed;
  for (const std::string_view line : split(*text, '\n')) reversed.append(line.rbegin(), line.rend()) += '\n';
  return reversed;
}

std::string with_ranges_expanded(std::string_view escaped) {
  const std::string set = decode_escapes(escaped, Escapes::format);
  std::string all;
  for (std::size_t i = 0; i < set.size(); ++i) {
    const char first = set[i];
    if (i + 2 < set.size() && set[i + 1] == '-') i += 2;
    for (unsigned code = static_cast<unsigned char>(first); code <= static_cast<unsigned char>(set[i]);
         ++code) {
      all += static_cast<char>(code);
    }
  }
  return all;
}

Output translate(const Invocation& call) {
  constexpr std::size_t kMaxSetBytes = 256;
  const std::string sets = joined(call.args);
  if (call.args.size() != 2 || !call.streams.input || sets.size() > kMaxSetBytes || !is_known(sets) ||
      has(sets, '[') || (sets.starts_with('-') && call.args[0].text != "-d")) {
    return std::nullopt;
  }
  const bool deletes = call.args[0].text == "-d";
  const std::string from = with_ranges_expanded(call.args[deletes ? 1 : 0].text);
  const std::string to = deletes ? "" : with_ranges_expanded(call.args[1].text);
  call.shell.budget().work(call.streams.input->size());
  std::string text;
  for (const char c : *call.streams.input) {
    const std::size_t index = from.find(c);
    if (index == kNowhere) {
      text += c;
    } else if (!to.empty()) {
      text += to[std::min(index, to.size() - 1)];
    }
  }
  return text;
}

Output which(const Invocation& call) {
  const Arguments args{call.args, {}};
  if (args.operands().size() != 1) return std::nullopt;
  // Its folder is unknown, but its name is what the rules ask about.
  const std::string& name = args.operands()[0].text;
  return has(name, '/') ? name + "\n" : concat(kUnknownText, "/", name, "\n");
}

Output make_temporary(const Invocation& call) {
  const Arguments args{call.args, {.values = "-p --suffix"}};
  const Word* folder = args.value("-p --tmpdir");
  if (folder && !folder->text.empty()) return concat(folder->text, "/tmp.", kUnknownText, "\n");
  if (args.operands().empty() || folder || args.has("-t")) return concat("/tmp/tmp.", kUnknownText, "\n");
  const std::string& pattern = args.operands()[0].text;
  return concat(pattern.substr(0, pattern.find("XXX")), kUnknownText, "\n");
}

Output folder_name(const Invocation& call) {
  const Arguments args{call.args, {}};
  if (args.operands().size() != 1 || !last_component(args.operands()[0]).is_known()) return std::nullopt;
  const std::string& path = args.operands()[0].text;
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == kNowhere ? ".\n" : path.substr(0, std::max<std::size_t>(slash, 1)) + "\n";
}

Output base_name(const Invocation& call) {
  if (call.args.empty() || call.args.size() > 2 || call.args[0].text.starts_with('-')) return std::nullopt;
  std::string name = last_component(call.args[0]).text;
  if (call.args.size() == 2 && name.ends_with(call.args[1].text))
    name.resize(name.size() - call.args[1].text.size());
  return name + "\n";
}

Output real_path(const Invocation& call) {
  const Arguments args{call.args, {}};
  const bool canonical = call.program == "realpath" ? !args.has("--relative-to") : args.has("-f -e -m");
  if (!canonical || args.operands().size() != 1) return std::nullopt;
  return call.shell.absolute(args.operands()[0]).text + "\n";
}

Output copy_input(const Invocation& call) {
  const Arguments args{call.args, {}};
  return input_of(call, call.program == "cat" ? args.operands() : Words{});
}

/// These print some of their input's lines, so what is known of all the lines is a fair guess at them.
Output select_lines(const Invocation& call) {
  const Arguments args{call.args, {.values = "-n -k -t"}};
  const std::string* input = call.streams.input;
  if (!input || !args.operands().empty() || args.has("-c")) return std::nullopt;
  return call.program == "sort" || std::ranges::count(*input, '\n') <= 1 ? Output{*input} : std::nullopt;
}

/// Given patterns, ls prints the paths that they match.
Output list_matches(const Invocation& call) {
  const Arguments args{call.args, {}};
  const auto is_pattern = [](const Word& word) { return !word.glob.empty(); };
  if (args.operands().empty() || args.has("-l") || !std::ranges::all_of(args.operands(), is_pattern)) {
    return std::nullopt;
  }
  return joined(args.operands(), "\n") + "\n";
}

struct Printer {
  WordList programs;
  Output (*print)(const Invocation&);
};

constexpr auto kPrinters = std::to_array<Printer>({
    {"echo", echo},
    {"cat tee", copy_input},
    {"sort uniq head tail", select_lines},
    {"ls", list_matches},
    {"base64 base32 basenc", base64},
    {"openssl", openssl},
    {"xxd", hex_dump},
    {"rev", reverse},
    {"tr", translate},
    {"which command type", which},
    {"mktemp", make_temporary},
    {"dirname", folder_name},
    {"basename", base_name},
    {"realpath readlink", real_path},
    {"pwd", [](const Invocation& call) -> Output { return call.shell.absolute(literal(".")).text + "\n"; }},
    {"whoami",
     [](const Invocation& call) -> Output { return call.shell.variables().get_word("USER").text + "\n"; }},
});

std::string convert(std::string_view conversion, const std::string& argument) {
  if (conversion == "s" || (conversion == "d" && to_number(argument))) return argument;
  if (conversion == "b") return decode_escapes(argument, Escapes::echo);
  if (conversion == "c") return argument.substr(0, 1);
  return conversion == "q" ? single_quoted(argument) : std::string{kUnknownText};
}

}  // namespace

std::optional<std::string> known_output(const Invocation& call) {
  const Printer* printer = find_row(kPrinters, call.program);
  return printer ? printer->print(call) : std::nullopt;
}

std::string format_like_printf(Words args, Budget& budget) {
  if (args.empty()) return "";
  const std::string format = decode_escapes(args[0].text, Escapes::format);
  std::string text;
  std::size_t next = 1;
  do {  // The format is reused while arguments are left.
    budget.allocate(format.size());
    std::string_view rest = format;
    for (auto at = rest.find('%'); at != kNowhere; at = rest.find('%')) {
      text += rest.substr(0, at);
      const std::size_t end = std::min(rest.find_first_not_of("-+ #0123456789.*", at + 1), rest.size() - 1);
      const std::string_view conversion = rest.substr(at + 1, end - at);
      text += conversion == "%" ? "%" : convert(conversion, next < args.size() ? args[next].text : "");
      if (conversion != "%") ++next;
      rest.remove_prefix(end + 1);
    }
    text += rest;
  } while (next > 1 && next < args.size());
  return text;
}

}  // namespace blastwall::shell
