#include "runtime/kubernetes/cluster.hpp"

#include <ranges>

#include "base/path.hpp"
#include "policy/protected_paths.hpp"
#include "policy/settings.hpp"
#include "runtime/kubernetes/yaml.hpp"

namespace blastwall::kubernetes {
namespace {

Given setting(const char* name) { return {std::string{trim(variable(name))}, name}; }

Result<std::uint64_t> count_in(const Given& given, std::uint64_t otherwise, std::uint64_t most) {
  BW_TRY(const std::uint64_t count, given.text.empty() ? otherwise : read_number(given, Unit::count));
  if (count > most) return fail(concat(given.origin, " is more than ", std::to_string(most), "; lower it"));
  return count;
}

std::function<bool(const std::string&)> changeable_under(const Policy& policy) {
  Strings roots = policy.write_roots;
  // `doctor` has the roots of a scratch folder, and the current one as its workspace.
  if (!is_within(policy.home, policy.workspace)) roots.push_back(policy.workspace);
  return [roots, hidden = policy.hidden, table = protected_paths(policy)](const std::string& path) {
    const auto covers = [&](const ProtectedPath& entry) {
      return !protected_part(entry, path).empty() && !is_granted_despite(entry, path, roots);
    };
    return is_within_any(path, roots) && !is_within_any(path, hidden) && std::ranges::none_of(table, covers);
  };
}

}  // namespace

Result<Cluster> Cluster::from_environment(const Policy& policy) {
  BW_TRY(Context context, Context::find(policy.home, setting("BLASTWALL_KUBERNETES_CONTEXT").text));
  if (const Given space = setting("BLASTWALL_KUBERNETES_NAMESPACE"); !space.text.empty())
    context.space = space.text;
  if (context.space.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != kNowhere)
    return fail(concat("\"", quote(context.space),
                       "\" is not the name of a namespace; set BLASTWALL_KUBERNETES_NAMESPACE"));
  context.sandbox_can_change = changeable_under(policy);
  Cluster cluster{.api = Api{context},
                  .runtime_class = setting("BLASTWALL_KUBERNETES_RUNTIME_CLASS").text,
                  .files = context.files};
  BW_TRY(cluster.warm_pods, count_in(setting("BLASTWALL_KUBERNETES_WARM_PODS"), 0, 1000));
  BW_TRY(const std::uint64_t seconds, count_in(setting("BLASTWALL_KUBERNETES_START_SECONDS"), 300, 3600));
  cluster.patience_with_start = std::chrono::seconds{seconds};
  if (const Given patch = setting("BLASTWALL_KUBERNETES_POD"); !patch.text.empty()) {
    BW_TRY(cluster.pod_patch, read_yaml(cluster.files.emplace_back(path_from_caller(patch.text))));
  }
  return cluster;
}

Result<> Cluster::check_apart_from(const std::vector<link::Share>& shares) const {
  const auto access_to = [&](const std::string& path) {
    const auto deepest_first = std::views::reverse(shares);
    const auto share =
        std::ranges::find_if(deepest_first, [&](auto& one) { return is_within(path, one.path); });
    return share == deepest_first.end() ? link::Share::Access::none : share->access;
  };
  for (const std::string& file : files) {
    bool is_exposed = access_to(resolve_path(file)) != link::Share::Access::none;
    for (const Link& on_the_way : links_in_path(file))
      is_exposed |= access_to(on_the_way.path) == link::Share::Access::write;
    if (is_exposed) {
      return fail(concat(printable(file), " decides how the cluster is used, and the sandbox would have it",
                         "; move it out of the workspace, or use --hide"));
    }
  }
  return {};
}

}  // namespace blastwall::kubernetes
