#include <sys/wait.h>

#include <csignal>

#include "base/process.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "doors/http/server.hpp"
#include "engine/tending.hpp"
#include "policy/settings.hpp"
#include "service/helper_calls.hpp"
#include "service/service.hpp"

namespace blastwall::cli {
namespace {

using service::Role;

Strings values_of(const Arguments& arguments, const char* flag) {
  const auto found = arguments.service.find(flag);
  return found == arguments.service.end() ? Strings{} : found->second;
}

Result<net::HttpServerOptions> listening_options(const Arguments& arguments) {
  BW_TRY(net::HttpServerOptions options, net::options_to_listen_at(value_of(arguments, "--listen", "8470")));
  for (const std::string& name : values_of(arguments, "--server-name")) {
    const auto authority = parse_authority(name);
    if (!authority && name != "*")
      return fail(concat("--server-name: \"", shorten(name, 80), "\" is no host name"));
    options.hosts.push_back(authority ? authority->host.name : name);
  }
  BW_TRY(
      const std::uint64_t micros,
      read_number({value_of(arguments, "--request-timeout", "30"), "--request-timeout"}, Unit::millionths));
  options.request_patience = std::chrono::milliseconds{micros / 1000};
  if (micros < 1000 || options.request_patience > std::chrono::hours{1})
    return fail("--request-timeout: expected more than 0 seconds, and at most 3600");
  return options;
}

Result<> settle_operator_token(service::Tokens& tokens) {
  const char* given = std::getenv(service::kOperatorTokenVariable);
  if (given != nullptr) return tokens.accept_from_operator(trim(given));
  BW_TRY(const Json stored, tokens.list(""));
  if (std::ranges::any_of(stored, [](const Json& token) {
        return token["role"] == "operator" && token["revoked_at"].is_null();
      }))
    return {};
  BW_TRY(const Json made, tokens.create({Role::server_operator}, "made by serve"));
  say("the operator's token, which is shown only this once: " + made["token"].get<std::string>());
  return {};
}

/// Connections, open runs and workers' pipes together pass the usual 1,024.
constexpr rlim_t kDescriptorsNeeded = 8192;

/// Returns once one of these signals has come.
void prune_until(const sigset_t& endings) {
  constexpr timespec kBetweenLooks{.tv_sec = 60};
  pid_t pruner = 0;
  do {
    if (pruner == 0 || waitpid(pruner, nullptr, WNOHANG) != 0) pruner = start_prune_if_due();
  } while (sigtimedwait(&endings, nullptr, &kBetweenLooks) < 0);
  if (pruner != 0 && kill(pruner, SIGKILL) == 0) waitpid(pruner, nullptr, 0);
}

}  // namespace

std::string value_of(const Arguments& arguments, const char* flag, const char* otherwise) {
  const Strings values = values_of(arguments, flag);
  return values.empty() ? otherwise : values.back();
}

sigset_t prepare_to_serve(std::initializer_list<int> endings) {
  allow_descriptors(kDescriptorsNeeded);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int ending : endings) sigaddset(&blocked, ending);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  return blocked;
}

Result<int> serve_command(const Arguments& arguments) {
  BW_TRY(net::HttpServerOptions options, listening_options(arguments));
  BW_TRY(auto policy, service::ServerPolicy::make(arguments.options, values_of(arguments, "--folder"),
                                                  value_of(arguments, "--tenants")));
  for (const std::string& notice : policy.notices()) say(notice);
  BW_TRY(const std::string state_dir, state_folder());
  const sigset_t endings = prepare_to_serve({SIGTERM, SIGINT});

  service::Service service{std::move(policy), state_dir};
  BW_CHECK(settle_operator_token(service.tokens()));
  BW_CHECK(service.take_errands());
  const bool is_private = http::is_private(options.address);
  BW_TRY(auto server, http::start_server(std::move(options), service));
  const engine::Tender tender{arguments.options, [](const std::string& line) { say(line); }};
  say("serving at http://" + server->endpoint().text());
  if (!is_private) say("tokens travel in the clear, so put a proxy with TLS in front");
  prune_until(endings);
  pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);  // A second one ends it at once.
  server.reset();
  return 0;
}

Result<int> token_create_command(const Arguments& arguments) {
  service::Caller holder{Role::server_operator, value_of(arguments, "--tenant"),
                         value_of(arguments, "--run")};
  if (int{arguments.all} + int{!holder.tenant.empty()} + int{!holder.run_id.empty()} != 1)
    return fail("give one of --tenant ID, --run ID and --operator");
  if (!arguments.all) holder.role = holder.tenant.empty() ? Role::run : Role::tenant;
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const Json made, service::Tokens{store}.create(holder, value_of(arguments, "--name")));
  BW_CHECK(print((arguments.json ? to_line(made) : made["token"].get<std::string>()) + "\n"));
  return 0;
}

Result<int> token_list_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const Json tokens, service::Tokens{store}.list(arguments.run.value_or("")));
  for (const Json& token : tokens) {
    const auto text = [&](const char* name) {
      return token[name].is_string() ? token[name].get<std::string>() : "";
    };
    const std::string line = concat(text("id"), "  ", text("created_at").substr(0, 10), "  ",
                                    padded(text("revoked_at").empty() ? "valid" : "revoked", 9),
                                    padded(text("role"), 10), padded(text("tenant_id"), 16), text("name"));
    BW_CHECK(print((arguments.json ? to_line(token) : printable(trim(line))) + "\n"));
  }
  return 0;
}

Result<int> token_revoke_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_CHECK(service::Tokens{store}.revoke(lowercase(trim(arguments.operand))));
  return 0;
}

}  // namespace blastwall::cli
