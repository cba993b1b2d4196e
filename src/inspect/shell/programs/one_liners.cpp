// The plain ways in which awk, Perl, Ruby and PHP run a command, open a file or a socket, or read a variable.
// Only literal arguments are followed.

#include <array>

#include "inspect/shell/programs/programs.hpp"
#include "inspect/shell/programs/script_tokens.hpp"

namespace blastwall::shell {
namespace {

using Kind = ScriptToken::Kind;

// An argument list is read no further, which keeps the cost linear.
constexpr std::size_t kLongestCall = 64;

constexpr WordList kRunners =
    "system exec spawn shell_exec passthru popen proc_open readpipe IO.popen Kernel.system "
    "Kernel.exec Process.spawn Open3.capture2 Open3.capture3 Open3.popen3";
constexpr WordList kOpeners = "open fopen File.open File.new";
constexpr WordList kSockets = "fsockopen pfsockopen TCPSocket.new TCPSocket.open inet_aton IO::Socket::INET";

// A name as plain as `get` counts only with a URL.
constexpr std::string_view kFetchers =
    "get getstore getprint mirror post post_form curl_init URI.open Net::HTTP.get Net::HTTP.get_response "
    "Net::HTTP.post Net::HTTP.post_form";
constexpr std::string_view kModeSetters = "chmod File.chmod FileUtils.chmod FileUtils.chmod_R";

struct FileFunction {
  std::string_view names;
  Access access;
  bool recursive = false;
};

constexpr auto kFileFunctions = std::to_array<FileFunction>({
    {"file_get_contents readfile file File.read File.readlines File.binread File.foreach IO.read "
     "IO.readlines read_file",
     Access::read},
    {"file_put_contents File.write IO.write write_file", Access::write},
    {"unlink File.delete File.unlink FileUtils.rm FileUtils.rm_f", Access::remove},
    {"rmtree remove_tree FileUtils.rm_rf FileUtils.rm_r", Access::remove, true},
});

class OneLiner {
 public:
  OneLiner(const Invocation& call, std::string_view language, std::string_view code)
      : call_{call},
        is_awk_{language == "awk"},
        is_php_{language == "php"},
        tokens_{script_tokens(language, code, call.shell.budget())} {}

  void read() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const ScriptToken& token = tokens_[i];
      if (token.kind == Kind::command) run(token.text);
      if (token.kind == Kind::word && !is(i - 1, "-> sub def function")) read_call(i);
      if (token.kind == Kind::word && !is_awk_) read_fetch_or_chmod(i);
      if (is_awk_) read_awk_redirection(i);
    }
  }

 private:
  bool is(std::size_t index, std::string_view list) const {
    return index < tokens_.size() && tokens_[index].kind != Kind::string &&
           has_entry(list, tokens_[index].text);
  }

  bool ends_expression(std::size_t index) const {
    return index >= tokens_.size() || is(index, "; } { ) \n or and if unless do || | >");
  }

  /// The arguments from here on: each its literals joined, with kUnknownPart for whatever else it has.
  Strings arguments_at(std::size_t index) const {
    Strings arguments{""};
    std::size_t depth = 0;
    for (const std::size_t end = std::min(index + kLongestCall, tokens_.size()); index < end; ++index) {
      const ScriptToken& token = tokens_[index];
      std::string& argument = arguments.back();
      call_.shell.budget().allocate(token.text.size());
      if (depth == 0 && ends_expression(index)) break;
      if (is(index, "(")) ++depth;
      if (is(index, ")")) --depth;
      if (depth == 0 && is(index, ",")) {
        arguments.emplace_back();
      } else if (token.kind == Kind::string || to_number(token.text)) {
        argument += token.text;
      } else if (token.kind == Kind::word && !is(index, "File.expand_path glob") &&
                 !argument.ends_with(kUnknownPart)) {
        argument += kUnknownPart;
      }
    }
    return arguments;
  }

  void read_call(std::size_t index) {
    const std::string& name = tokens_[index].text;
    if (has_entry("$ENV ENV $_ENV $_SERVER ENVIRON getenv ENV.fetch", name) && is(index + 1, "{ [ (") &&
        index + 2 < tokens_.size()) {
      const std::string& variable = tokens_[index + 2].text;
      const bool is_literal = tokens_[index + 2].kind == Kind::string || name == "$ENV";
      if (is_literal && is_name(variable) && !is(index + 4, "=") && !call_.shell.variables().get(variable))
        call_.shell.read_variable(variable);
    }
    if (is_awk_ && name != "system") return;
    const auto* function =
        std::ranges::find_if(kFileFunctions, [&](const FileFunction& f) { return has_entry(f.names, name); });
    if (function == kFileFunctions.end() && !has_entry(kRunners, name) && !has_entry(kOpeners, name) &&
        !has_entry(kSockets, name))
      return;
    const std::size_t start = index + (is(index + 1, "->") ? 3 : 1);
    const Strings arguments = arguments_at(is(start, "(") ? start + 1 : start);
    if (function != kFileFunctions.end()) {
      touch(arguments[0], function->access, function->recursive);
    } else if (has_entry(kOpeners, name)) {
      open(arguments);
    } else if (has_entry(kSockets, name)) {
      connect_socket(arguments.size() > 1 ? concat(arguments[0], ":", arguments[1]) : arguments[0]);
    } else if (arguments.size() == 1 || is_php_ || name.ends_with("popen")) {
      run(arguments[0]);
    } else {
      std::string command;
      for (const std::string& argument : arguments) command += single_quoted(argument) + " ";
      run(command);
    }
  }

  void read_fetch_or_chmod(std::size_t index) {
    const bool fetches = is(index, kFetchers);
    if (!fetches && !is(index, kModeSetters)) return;
    std::size_t first = index + (is(index + 1, "(") ? 2 : 1);
    if (fetches) {
      if (is(first, "URI URI.parse")) first += 2;
      const std::string url = arguments_at(first)[0];
      if (url.starts_with("http://") || url.starts_with("https://")) connect(call_, url);
      return;
    }
    const Strings arguments = arguments_at(first);
    if (arguments.size() < 2) return;
    const std::string& mode = arguments[is_php_ ? 1 : 0];
    // Without its 0, a number is decimal.
    if (mode.starts_with('0') || !to_number(mode))
      run(concat("chmod ", single_quoted(mode), " ", single_quoted(arguments[is_php_ ? 0 : 1])));
  }

  /// Perl's has a handle first, and its mode before the path or joined to it. The others have the mode last.
  void open(const Strings& arguments) {
    const bool has_handle = arguments.size() > 1 && arguments[0] == kUnknownText;
    if (!has_handle) {
      const bool writes = arguments.size() > 1 && arguments[1].find_first_of("wa") == 0;
      touch(arguments[0], writes ? Access::write : Access::read);
      return;
    }
    const std::string spec =
        arguments.size() > 2 ? arguments[1].substr(0, arguments[1].find(':')) + arguments[2] : arguments[1];
    const std::string_view text = trim(spec);
    const std::string_view target = trim(text.substr(std::min(text.find_first_not_of("+<>|-"), text.size())));
    if (text.starts_with('|') || text.starts_with("-|") || text.ends_with('|')) {
      run(std::string{target.substr(0, target.size() - (target.ends_with('|') ? 1 : 0))});
    } else if (!target.starts_with('&') && !has_entry("r w a rb wb", target)) {
      touch(target, has(text.substr(0, 2), '>') ? Access::write : Access::read);
    }
  }

  /// `print | "command"`, `"command" | getline`, `print > "file"` and `getline < "file"`.
  void read_awk_redirection(std::size_t index) {
    if (is(index, "print printf getline")) statement_ = index;
    if (is(index, "; } { \n")) statement_ = kNowhere;
    if (tokens_[index].kind == Kind::string && tokens_[index].text.starts_with("/inet")) {
      const auto parts = split(tokens_[index].text, '/');  // /inet/tcp/LOCAL_PORT/HOST/PORT
      if (parts.size() == 5) connect_socket(concat(parts[3], ":", parts[4]));
    }
    if (is(index, "| |&") && is(index + 1, "getline")) {
      std::size_t start = index;
      while (start > 0 && index - start < kLongestCall && tokens_[start - 1].kind != Kind::symbol) --start;
      run(arguments_at(start)[0]);
    } else if (is(index, "| |&")) {
      run(arguments_at(index + 1)[0]);
    } else if (is(index, "> >>") && is(statement_, "print printf") && !is_in_parentheses(index)) {
      touch(arguments_at(index + 1)[0], Access::write);
    } else if (is(index, "<") && is(statement_, "getline") && index - statement_ <= 2) {
      touch(arguments_at(index + 1)[0], Access::read);
    }
  }

  /// There `>` compares.
  bool is_in_parentheses(std::size_t index) const {
    int depth = 0;
    for (std::size_t i = std::max(statement_, index - std::min(index, kLongestCall)); i < index; ++i) {
      depth += static_cast<int>(is(i, "(")) - static_cast<int>(is(i, ")"));
    }
    return depth > 0;
  }

  void run(const std::string& command) {
    if (command.empty() || command.starts_with("/inet")) return;
    run_in_new_shell(call_.shell, command, {}, OnSyntaxError::carry_on);
  }

  void touch(std::string_view path, Access access, bool recursive = false) {
    if (path.find("://") == kNowhere) {
      call_.shell.touch(literal(expand_home(path, call_.shell.surroundings().home)), access, recursive);
    } else if (!path.starts_with("php:")) {
      connect(call_, path, access);
    }
  }

  void connect_socket(std::string_view address) {
    connect({call_.shell, "socket", call_.path, call_.args, call_.streams}, address);
  }

  const Invocation& call_;
  bool is_awk_;
  bool is_php_;
  std::vector<ScriptToken> tokens_;
  std::size_t statement_ = kNowhere;  ///< Where awk's current print or getline starts.
};

}  // namespace

void read_one_liner(const Invocation& call, std::string_view language, std::string_view code) {
  if (has_entry("awk perl ruby php", language)) OneLiner{call, language, code}.read();
}

}  // namespace blastwall::shell
