#pragma once

#include "blastwall/types.hpp"
#include "policy/policy.hpp"
#include "service/caller.hpp"

namespace blastwall::service {

/// The policy that a server was started with, and how far a request may depart from it.
class ServerPolicy {
 public:
  /// `folders` are served besides the workspace. `tenants_folder` holds a folder for each tenant, and is
  /// `tenants` in the workspace if it is empty.
  [[nodiscard]] static Result<ServerPolicy> make(Options options, const Strings& folders,
                                                 const std::string& tenants_folder);
  /// For `blastwall ui`, whose user may do to any run what the command line could.
  [[nodiscard]] static ServerPolicy of_local_user();

  /// What a request asks for. Each of its lists that `names_given` has replaces the server's.
  struct Wish {
    Options options;
    Strings names_given;
  };
  /// The options of a new run, if the caller may have it. Makes a tenant's folder.
  [[nodiscard]] Result<Options> grant(const Caller& caller, const Wish& wish) const;
  /// Whether the caller may have a run with this policy. A link may have changed since `grant`.
  [[nodiscard]] Result<> vet(const Caller& caller, const Policy& policy) const;
  /// Whether the caller may add these hosts and kinds of calls to a run.
  [[nodiscard]] Result<> vet_grant(const Caller& caller, const Policy& policy, const Options& grant) const;
  /// A tenant reaches only the files of its own folder, even in a run that the operator gave its name.
  [[nodiscard]] Result<> require_own_files(const Caller& caller, const Policy& policy) const;

  [[nodiscard]] const Strings& notices() const { return notices_; }

 private:
  [[nodiscard]] Strings folders_of(const Caller& caller) const;
  [[nodiscard]] Result<std::string> workspace_for(const Caller& caller, const std::string& named) const;
  [[nodiscard]] Result<Options> own_options(const std::string& workspace, const std::string& tenant) const;
  [[nodiscard]] Result<> require_served(const Policy& policy, const Policy& own) const;
  [[nodiscard]] Result<> require_apart(const Caller& caller, const Policy& policy) const;

  Options options_;
  Strings folders_;
  std::string tenants_folder_;
  Strings notices_;
};

inline constexpr auto kListOptions = std::to_array<std::pair<std::string_view, Strings Options::*>>({
    {"read", &Options::read},
    {"write", &Options::write},
    {"hide", &Options::hide},
    {"env", &Options::env},
    {"allow_hosts", &Options::allow_hosts},
    {"allow_urls", &Options::allow_urls},
    {"resolve", &Options::resolve},
    {"secrets", &Options::secrets},
    {"publish", &Options::publish},
    {"devices", &Options::devices},
});

/// It names a folder too.
[[nodiscard]] Result<> check_tenant_name(std::string_view name);

}  // namespace blastwall::service
