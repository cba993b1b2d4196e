#include "service/server_policy.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "gate/gate.hpp"
#include "judge/endpoint.hpp"
#include "policy/issuer.hpp"
#include "policy/settings.hpp"
#include "service/widening.hpp"

namespace blastwall::service {
namespace {

Result<Policy> issue(const Options& options) {
  BW_TRY(Policy policy, issue_policy(options, tripwire_rule_ids));
  BW_CHECK(judge::resolve_settings(policy));
  return policy;
}

/// It says the same whether the path exists or not, and not where a link leads.
tl::unexpected<Failure> outside(std::string_view field, std::string_view path) {
  return fail(
      concat("\"", field, "\": ", shorten(path, 200), " is outside the folders that this token may use"),
      Fault::forbidden);
}

Strings roots_of(const Policy& policy) {
  Strings roots = policy.read_roots;
  std::ranges::copy(policy.write_roots, std::back_inserter(roots));
  std::erase(roots, policy.scratch);
  return roots;
}

}  // namespace

Result<> check_tenant_name(std::string_view name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789._-";
  constexpr std::size_t kLongest = 64;
  if (!name.empty() && name.size() <= kLongest && name[0] != '.' && name[0] != '-' &&
      lowercase(name).find_first_not_of(kLetters) == std::string::npos)
    return {};
  return fail("a tenant's name is up to 64 letters, digits and . _ -, and doesn't start with . or -",
              Fault::invalid);
}

Result<ServerPolicy> ServerPolicy::make(Options options, const Strings& folders,
                                        const std::string& tenants_folder) {
  BW_TRY(const Policy policy, issue(options));
  BW_CHECK(require_same_footing(policy, policy));
  BW_TRY(const std::string cwd, current_folder());
  ServerPolicy server;
  server.folders_ = {policy.workspace};
  const auto serve = [&](const std::string& named) -> Result<std::string> {
    const std::string folder = resolve_path(join_path(cwd, expand_home(named, home_folder())));
    if (!is_folder(folder)) return fail(named + " is not a folder; make it first");
    return server.folders_.emplace_back(folder);
  };
  for (const std::string& folder : folders) BW_CHECK(serve(folder));
  server.tenants_folder_ = policy.workspace + "/tenants";
  if (!tenants_folder.empty()) {
    BW_TRY(server.tenants_folder_, serve(tenants_folder));
  }
  options.workspace = policy.workspace;
  server.options_ = std::move(options);
  server.notices_ = policy.notices;
  return server;
}

ServerPolicy ServerPolicy::of_local_user() {
  ServerPolicy server;
  server.folders_ = {"/"};
  return server;
}

Strings ServerPolicy::folders_of(const Caller& caller) const {
  return caller.role == Role::server_operator ? folders_ : Strings{join_path(tenants_folder_, caller.tenant)};
}

Result<std::string> ServerPolicy::workspace_for(const Caller& caller, const std::string& named) const {
  const Strings folders = folders_of(caller);
  const bool is_tenant = caller.role != Role::server_operator;
  std::string workspace = resolve_path(named.empty() ? folders[0] : join_path(folders[0], named));
  if (!is_within_any(workspace, folders)) return outside("workspace", named);
  // Such as .git, whose hooks would be ordinary files of a workspace.
  if (is_tenant && workspace.find("/.", folders[0].size()) != std::string::npos)
    return fail("\"workspace\": a tenant's workspace can't be in a hidden folder", Fault::forbidden);
  if (is_tenant) BW_CHECK(make_folders(folders[0]));
  if (!is_folder(workspace))
    return fail(concat("\"workspace\": ", shorten(named, 200), " is not a folder"), Fault::invalid);
  return workspace;
}

/// The server's blastwall.toml holds in every workspace, and must still be trusted.
Result<Options> ServerPolicy::own_options(const std::string& workspace, const std::string& tenant) const {
  BW_TRY(const Policy policy, issue(options_));
  Options options = options_;
  options.policy_file = policy.policy_file;
  options.workspace = workspace;
  if (!tenant.empty()) options.tenant = tenant;
  return options;
}

Result<Options> ServerPolicy::grant(const Caller& caller, const Wish& wish) const {
  const Options& asked = wish.options;
  const bool is_tenant = caller.role != Role::server_operator;
  if (is_tenant && !asked.tenant.empty() && asked.tenant != caller.tenant)
    return fail("\"tenant\": a tenant's token starts only its own runs", Fault::forbidden);
  if (is_tenant && !asked.policy_file.empty())
    return fail("\"policy\": a tenant can't choose the policy file", Fault::forbidden);
  BW_TRY(const std::string workspace, workspace_for(caller, asked.workspace));
  BW_TRY(Options options, own_options(workspace, is_tenant ? caller.tenant : asked.tenant));
  BW_TRY(const Policy own, blame(Fault::invalid, issue(options)));

  if (!asked.tier.empty()) options.tier = asked.tier;
  if (!asked.agent.empty()) options.agent = asked.agent;
  // With no host left egress would be off, and the URLs of tools that run elsewhere would go unchecked.
  if (own.switches.egress) options.settings["egress_enabled"] = "true";
  for (const auto& [name, text] : asked.settings) options.settings[name] = text;
  // A request can hide more, and never less.
  for (const std::string& path : asked.hide) options.hide.push_back(join_path(workspace, path));
  for (const auto& [name, member] : kListOptions) {
    if (!contains(wish.names_given, name) || name == "hide") continue;
    options.*member = asked.*member;
    if (!is_one_of(name, {"read", "write"})) continue;
    const Strings granted = name == "write" ? own.write_roots : roots_of(own);
    for (std::string& path : options.*member) {
      const std::string resolved = resolve_path(join_path(workspace, path));
      if (!contains(granted, resolved) && (is_tenant || !is_within_any(resolved, folders_)))
        return outside(name, path);
      path = resolved;
    }
  }
  if (!asked.policy_file.empty()) {
    options.policy_file = resolve_path(join_path(workspace, asked.policy_file));
    if (!is_within_any(options.policy_file, folders_)) return outside("policy", asked.policy_file);
    const auto status = link_status(options.policy_file);
    if (!status || !S_ISREG(status->st_mode)) return fail("\"policy\" is not a file", Fault::invalid);
  }
  BW_TRY(const Policy policy, blame(Fault::invalid, issue(options)));
  BW_CHECK(vet(caller, policy));
  return options;
}

Result<> ServerPolicy::vet(const Caller& caller, const Policy& policy) const {
  if (!is_within_any(policy.workspace, folders_of(caller))) return outside("workspace", "it");
  BW_TRY(const Policy own, own_options(policy.workspace, policy.tenant_id).and_then(issue));
  if (caller.role != Role::server_operator) {
    BW_CHECK(require_no_wider(policy, own));
    BW_CHECK(require_apart(caller, policy));
  }
  if (!policy.notify.empty() && policy.notify != own.notify)
    return fail("\"policy\": only the server's own policy can name a `notify` command", Fault::forbidden);
  BW_CHECK(require_same_footing(policy, own));
  return require_served(policy, own);
}

Result<> ServerPolicy::vet_grant(const Caller& caller, const Policy& policy, const Options& grant) const {
  if (caller.role == Role::server_operator) return {};
  if (!grant.settings.empty())
    return fail("\"hosts\": only an operator can allow a kind of call", Fault::forbidden);
  BW_TRY(const Policy own, own_options(policy.workspace, policy.tenant_id).and_then(issue));
  Policy asked = own;
  asked.allowed_hosts = grant.allow_hosts;
  return require_no_wider(asked, own);
}

/// A policy file names paths too, and a microVM's image may be a file.
Result<> ServerPolicy::require_served(const Policy& policy, const Policy& own) const {
  const Strings granted = roots_of(own);
  for (const std::string& root : roots_of(policy)) {
    const bool is_granted = contains(contains(policy.write_roots, root) ? own.write_roots : granted, root);
    if (!is_granted && !is_within_any(root, folders_)) return outside("policy", root);
  }
  if (policy.image == own.image || policy.image.empty()) return {};
  BW_TRY(const std::string cwd, current_folder());
  const std::string image = resolve_path(join_path(cwd, expand_home(policy.image, policy.home)));
  const bool is_path = exists(image) || policy.image.find_first_of("/.~") == 0;
  if (is_path && !is_within_any(image, folders_)) return outside("image", policy.image);
  return {};
}

/// A workspace brings its git repository along, which could be one that holds every tenant's folder. And
/// every sandbox reads the system's folders, such as /opt, and the toolchains on PATH.
Result<> ServerPolicy::require_apart(const Caller& caller, const Policy& policy) const {
  const std::string folder = folders_of(caller)[0];
  Strings roots = roots_of(policy);
  std::ranges::copy(policy.system_roots, std::back_inserter(roots));
  for (const std::string& root : roots) {
    const bool is_shared = is_within(tenants_folder_, root) || is_within(root, tenants_folder_) ||
                           contains(policy.git_dirs, root);
    if (is_shared && !is_within(root, folder)) {
      return fail(concat("the run would share ", root,
                         " with other tenants; the operator must name a folder with --tenants "
                         "that is in no git repository, granted path, toolchain or system folder"),
                  Fault::conflict);
    }
  }
  return {};
}

Result<> ServerPolicy::require_own_files(const Caller& caller, const Policy& policy) const {
  // The command line starts runs in the same store, anywhere.
  if (!is_within_any(policy.workspace, folders_))
    return fail("the run's workspace is outside the served folders; name it to `serve` with --folder",
                Fault::forbidden);
  if (caller.role != Role::tenant || is_within_any(policy.workspace, folders_of(caller))) return {};
  return fail("the run's workspace is outside the tenant's folder; use the run's or the operator's token",
              Fault::forbidden);
}

}  // namespace blastwall::service
