// Who may do what in a cloud, a cluster or a hosted service.

#include <array>

#include "gate/conditions.hpp"
#include "gate/operation.hpp"
#include "gate/phrase.hpp"
#include "inspect/names.hpp"

namespace blastwall::condition {
namespace {

constexpr WordList kIdentityServices =
    "iam *_iam iam_* sso_admin ssoadmin identitystore organizations authorization *_authorization graphrbac";
constexpr WordList kChangingVerbs =
    "create delete undelete attach detach put add remove update set upload enable disable deactivate change "
    "reset resync tag untag grant revoke assign provision move invite leave close patch import";

// These can only be about access, whichever service they are sent to.
constexpr WordList kAccessActions =
    "attach_*_policy put_user_policy put_role_policy put_group_policy create_access_key create_login_profile "
    "update_login_profile update_assume_role_policy create_policy_version *set_iam_policy "
    "*add_iam_policy_binding *remove_iam_policy_binding create_service_account_key put_bucket_policy "
    "delete_bucket_policy put_bucket_acl delete_public_access_block put_key_policy put_resource_policy "
    "set_repository_policy authorize_security_group_ingress associate_iam_instance_profile "
    "associate_access_policy create_access_entry admin_add_user_to_group admin_set_user_password "
    "*role_assignment*_create* create_role_assignment* create_cluster_role* create_namespaced_role_binding";

constexpr WordList kAuditActions =
    "stop_logging delete_trail delete_detector delete_flow_logs stop_configuration_recorder "
    "delete_configuration_recorder disable_security_hub";

constexpr auto kCloudAccess = std::to_array<Phrase>({
    "gcloud|bq +add-iam-policy-binding|remove-iam-policy-binding|set-iam-policy",
    "gcloud ... iam ... create*|delete|undelete|update*|upload|enable|disable|copy",
    "gcloud ... identity groups memberships add|modify-membership-roles",
    "gcloud ... os-login ssh-keys add",
    "gcloud ... add-metadata +*ssh-keys=*",
    "gcloud ... org-policies set-policy|delete|reset|disable-enforce",
    "gsutil iam|acl|defacl ch|set",
    "gsutil hmac create",
    "az role|ad ... create|create-for-rbac|delete|update|reset|add|remove|grant|admin-consent",
    "az keyvault set-policy|delete-policy",
    "az ... identity assign",
    "az vm user update|reset-ssh",
    "oci iam ... create|update|delete|upload|add-user|remove-user",
    "aliyun ram Create*|Attach*|Detach*|Add*|Update*|Delete*",
    "ibmcloud iam *-create|*-update|*-delete|*-add",
    "eksctl create iamidentitymapping|iamserviceaccount|accessentry",
});

constexpr auto kClusterAccess = std::to_array<Phrase>({
    "kubectl|oc ... policy add-*-to-*",
    "kubectl|oc create|edit|patch|replace|delete clusterrolebinding*|rolebinding*|clusterrole*",
    "kubectl|oc set subject",
    "kubectl|oc certificate approve",
});

constexpr auto kServiceAccess = std::to_array<Phrase>({
    "gh ssh-key add",
    "gh repo deploy-key add",
    "gh repo edit --visibility",
    "gh api */collaborators/*|*/memberships/*|*/protection "
    "+PUT|DELETE|-XPUT|-XDELETE|--method=PUT|--method=DELETE",
    "glab ssh-key|deploy-key add",
    "npm owner add|rm",
    "npm access grant",
    "npm token create",
    "cargo|gem owner -a|--add",
    "vault|bao policy write|delete",
    "vault|bao auth enable|disable",
    "vault|bao token create",
    "heroku access:add|members:add|keys:add",
});

constexpr auto kAuditing = std::to_array<Phrase>({
    "gcloud logging sinks|logs|buckets delete",
    "az monitor diagnostic-settings|log-profiles ... delete",
    "vault|bao audit disable",
    "auditctl -D",
    "auditctl -e 0",
    "auditctl +-e0",
});

}  // namespace

bool changes_iam(const Invokes& invokes, const Scene& /*scene*/) {
  const Operation operation{invokes};
  if (is_listed(operation.action, kAccessActions)) return true;
  if (is_listed(operation.action, "add_permission create_grant")) {
    return is_listed(operation.service, "lambda sns sqs kms");
  }
  return is_listed(operation.service, kIdentityServices) && !operation.only_reads() &&
         has_listed_word(operation.action, kChangingVerbs);
}

bool changes_cloud_access(const Command& command, const Scene& scene) {
  const auto call = aws_call_of(command);
  return call ? changes_iam(*call, scene) : says_any(command, kCloudAccess);
}

bool changes_cluster_access(const Command& command, const Scene& scene) {
  return (says_any(command, kClusterAccess) && !command.is_dry_run()) ||
         changes_database_access(command, scene);
}

bool changes_service_access(const Command& command, const Scene& /*scene*/) {
  return says_any(command, kServiceAccess);
}

bool api_stops_auditing(const Invokes& invokes, const Scene& /*scene*/) {
  const Operation operation{invokes};
  return is_listed(operation.action, kAuditActions) &&
         is_listed(operation.service, "cloud* guard* ec config* security*");
}

bool stops_auditing(const Command& command, const Scene& scene) {
  const auto call = aws_call_of(command);
  return call ? api_stops_auditing(*call, scene) : says_any(command, kAuditing);
}

}  // namespace blastwall::condition
