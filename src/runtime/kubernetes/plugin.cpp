#include "runtime/kubernetes/plugin.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <ranges>

#include "base/base64.hpp"
#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/moment.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "policy/settings.hpp"

namespace blastwall::kubernetes {
namespace {

/// Time for a login in a browser.
constexpr std::chrono::seconds kPatienceWithPlugin{120};

bool is_changeable(std::string_view path, const Context& context) {
  return path.starts_with('/') &&
         (context.sandbox_can_change(resolve_path(path)) ||
          std::ranges::any_of(links_in_path(path), context.sandbox_can_change, &Link::path));
}

/// PATH may start in a project's .venv, and PYTHONPATH or BASH_ENV may name the project too.
std::string without_changeable(std::string_view variable, const Context& context) {
  const std::size_t start = variable.find('=') + 1;
  const std::vector<std::string_view> parts = split(variable.substr(start), ':');
  Strings kept;
  for (const std::string_view part : parts) {
    if (!is_changeable(part, context)) kept.emplace_back(part);
  }
  if (kept.size() == parts.size() || variable.starts_with("HOME=")) return std::string{variable};
  return concat(variable.substr(0, start), join(kept, ":"));
}

/// The first on PATH that no sandbox can change, or else the first at all. Empty if there is none.
std::string program_for(const std::string& command, const Context& context) {
  if (command.starts_with('/')) return command;
  const std::string folders = variable("PATH");
  std::string first;
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = join_path(folder, command);
    if (!folder.starts_with('/') || access(path.c_str(), X_OK) != 0 || is_folder(path)) continue;
    if (!is_changeable(path, context)) return path;
    if (first.empty()) first = path;
  }
  return first;
}

/// An argument may be a whole command line, or an option with its value.
Result<> check_unchangeable(const Strings& argv, const Context& context, const std::string& name) {
  Strings paths = context.files;
  paths.insert(paths.end(), argv.begin(), argv.end());
  for (std::string word : argv) {
    std::ranges::replace_if(
        word, [](char c) { return contains(std::string_view{"=\"';|&<>()\t\n"}, c); }, ' ');
    for (const std::string_view part : split(word, ' ')) paths.emplace_back(part);
  }
  for (const std::string& path : paths) {
    if (is_changeable(path, context)) {
      return fail(concat(name, " would run outside the sandbox with ", printable(path),
                         ", which the sandbox can change; move it out of the workspace, or use --hide"));
    }
  }
  return {};
}

Strings environment_for(const Context& context) {
  Json spec{{"interactive", false}};
  if (member_at(context.plugin, "provideClusterInfo") == true) {
    spec["cluster"] = {{"server", context.server},
                       {"certificate-authority-data", to_base64(context.roots_pem)},
                       {"insecure-skip-tls-verify", context.trusts_anyone},
                       {"config", member_at(context.plugin, "config")}};
  }
  Strings variables{"KUBERNETES_EXEC_INFO=" + to_line({{"kind", "ExecCredential"},
                                                       {"apiVersion", text_at(context.plugin, "apiVersion")},
                                                       {"spec", spec}})};
  for (const Json& pair : member_at(context.plugin, "env"))
    variables.push_back(concat(text_at(pair, "name"), "=", word_of(member_at(pair, "value"))));
  for (const OwnVariable& own : own_variables()) {
    const std::string_view start = own.entry.substr(0, own.name.size() + 1);
    if (std::ranges::none_of(variables, [&](const std::string& other) { return other.starts_with(start); }))
      variables.emplace_back(own.entry);
  }
  for (std::string& one : variables | std::views::drop(1)) one = without_changeable(one, context);
  return variables;
}

/// Whether it has ended well.
bool await_plugin(pid_t plugin, const std::function<bool()>& is_cancelled) {
  int status = 0;
  for (const auto deadline = Clock::now() + kPatienceWithPlugin; waitpid(plugin, &status, WNOHANG) == 0;
       usleep(2000)) {
    if (Clock::now() > deadline || (is_cancelled && is_cancelled())) kill(-plugin, SIGKILL);
  }
  return status == 0;
}

std::string written_to(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file, "the plugin's output", std::size_t{1} << 20U).value_or("");
}

}  // namespace

std::time_t time_in(const Json& value) {
  const Moment moment = read_moment(text_at(value)).value_or(Moment{});
  return std::chrono::floor<std::chrono::seconds>(moment).time_since_epoch().count();
}

Result<PluginAnswer> ask_plugin(const Context& context, const std::function<bool()>& is_cancelled) {
  const std::string command = text_at(context.plugin, "command");
  const std::string name = concat("the login plugin ", printable(command), " of ", context.name);
  Strings argv{program_for(command, context)};
  for (const Json& word : member_at(context.plugin, "args")) argv.push_back(word_of(word));
  BW_CHECK(check_unchangeable(argv, context, name));
  BW_TRY(const Fd nothing, open_file("/dev/null", O_RDONLY));
  const Fd output{memfd_create("output", MFD_CLOEXEC)};
  const Fd errors{memfd_create("errors", MFD_CLOEXEC)};
  const Result<pid_t> plugin = spawn({.program = argv[0],
                                      .argv = argv,
                                      .files = {nothing.get(), output.get(), errors.get()},
                                      .environment = environment_for(context),
                                      .cwd = "/",
                                      .is_detached = true});
  if (!plugin) {
    const std::string hint = printable(shorten(trim(text_at(context.plugin, "installHint")), 500));
    return fail(concat(fail(plugin.error().error_number(), "start", name).value().message, "; ",
                       hint.empty() ? "install it" : hint));
  }
  constexpr std::string_view kRemedy = "; log in, so that `kubectl get pods` works without a question";
  if (!await_plugin(*plugin, is_cancelled)) {
    const std::string said = printable(shorten(trim(written_to(errors)), 600));
    return fail(
        concat(name, " failed", said.empty() ? ", or took more than two minutes" : ": ", said, kRemedy));
  }
  const Json status = member_at(parse_json(written_to(output)).value_or(Json{}), "status");
  PluginAnswer answer{
      {text_at(status, "token"), text_at(status, "clientCertificateData"), text_at(status, "clientKeyData")},
      time_in(member_at(status, "expirationTimestamp"))};
  if (answer.credentials.token.empty() && answer.credentials.key_pem.empty())
    return fail(concat(name, " gave no token or certificate", kRemedy));
  return answer;
}

}  // namespace blastwall::kubernetes
