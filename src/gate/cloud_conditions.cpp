#include "gate/conditions.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

constexpr std::string_view kIdentityServices = "iam *_iam iam_* sso_admin identitystore organizations";
constexpr std::string_view kChangingVerbs =
    "create delete undelete attach detach put add remove update set upload enable disable deactivate change "
    "reset resync tag untag grant revoke assign provision move invite leave close patch import";

// These can only be about access, whichever service they are sent to.
constexpr std::string_view kAccessActions =
    "attach_*_policy put_user_policy put_role_policy put_group_policy create_access_key create_login_profile "
    "update_login_profile update_assume_role_policy create_policy_version *set_iam_policy "
    "*add_iam_policy_binding "
    "*remove_iam_policy_binding create_service_account_key";

bool changes_access(std::string_view service, std::string_view action) {
  if (const std::size_t colon = action.find(':'); colon != std::string_view::npos) {
    service = action.substr(0, colon);
    action.remove_prefix(colon + 1);
  }
  const std::string name = snake_case(action);
  if (is_listed(name, kAccessActions)) return true;
  return is_listed(snake_case(service), kIdentityServices) && has_listed_word(name, kChangingVerbs) &&
         !is_listed(name, "get_* list_* describe_* simulate_*");
}

bool aws_changes_access(const Command& command) {
  const auto words = command.operands(
      "--profile --region --output --endpoint-url --query --color --ca-bundle --cli-read-timeout "
      "--cli-connect-timeout --cli-binary-format");
  return words.size() > 1 && words.back() != "help" && changes_access(words[0], words[1]);
}

}  // namespace

bool changes_cloud_access(const Command& command, const Scene& /*scene*/) {
  if (command.is("aws aws2")) return aws_changes_access(command);
  if (command.is("gcloud bq")) {
    return command.has_argument("add-iam-policy-binding remove-iam-policy-binding set-iam-policy") ||
           (command.has_argument("iam") &&
            command.has_argument("create delete undelete update upload enable disable"));
  }
  if (command.is("gsutil")) return command.has_argument("iam acl defacl") && command.has_argument("ch set");
  if (!command.is("az")) return false;
  const auto words = command.operands("--subscription -o --output --query");
  return !words.empty() && is_listed(words.front(), "role ad") &&
         command.has_argument("create create-for-rbac delete update reset add remove grant admin-consent");
}

bool changes_cluster_access(const Command& command, const Scene& /*scene*/) {
  if (command.is("createuser"))
    return command.has_flag("sr") || command.has_argument("--superuser --createrole");
  if (!command.is("kubectl oc") ||
      command.has_argument("can-i --dry-run --dry-run=client --dry-run=server")) {
    return false;
  }
  return command.has_argument("add-cluster-role-to-* add-role-to-*") ||
         (command.has_argument("create edit patch") &&
          command.has_argument("clusterrolebinding* rolebinding* clusterrole clusterrole/*"));
}

bool changes_iam(const Invokes& invokes, const Scene& /*scene*/) {
  return changes_access(invokes.service, invokes.action);
}

}  // namespace blastwall::condition
