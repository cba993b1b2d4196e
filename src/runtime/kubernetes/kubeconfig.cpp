#include "runtime/kubernetes/kubeconfig.hpp"

#include <map>

#include "base/base64.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/settings.hpp"
#include "runtime/kubernetes/yaml.hpp"
#include "runtime/machines/machine_daemon.hpp"

namespace blastwall::kubernetes {
namespace {

constexpr std::string_view kAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";
constexpr std::size_t kLargestPem = std::size_t{4} << 20U;

/// A cluster, a user or a context, with the file whose folder its paths start from.
struct Entry {
  Json fields;
  std::string file;

  std::string word(std::string_view key) const { return word_of(member_at(fields, key)); }
  std::string path(std::string_view given) const {
    return given.empty() ? "" : normalize_path(join_path(parent_path(file), given));
  }

  /// From KEY-data, or else from the file that KEY names.
  Result<std::string> pem(const std::string& key, Strings& files) const {
    std::string data = word(key + "-data");
    std::erase_if(data, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
    if (data.empty() && word(key).empty()) return "";
    if (data.empty()) return read_file(files.emplace_back(path(word(key))), kLargestPem);
    if (auto decoded = from_base64(data)) return std::move(*decoded);
    return fail(concat(key, "-data in ", file, " is not base64; mend it"));
  }
};

class Kubeconfig {
 public:
  Result<> add(const std::string& path) {
    BW_TRY(const Json config, read_yaml(path));
    files_.push_back(path);
    if (current_.empty()) current_ = word_of(member_at(config, "current-context"));
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const Json& entry : member_at(config, kind + "s"))
        entries_.try_emplace({kind, word_of(member_at(entry, "name"))}, Entry{member_at(entry, kind), path});
    }
    return {};
  }

  Result<Entry> find(const std::string& kind, const std::string& name) const {
    const auto found = entries_.find({kind, name});
    if (found != entries_.end()) return found->second;
    return fail(concat("there is no ", kind, " \"", printable(name), "\" in ", join(files_, " or "),
                       "; see `kubectl config get-contexts`"));
  }

  const std::string& current() const { return current_; }
  const Strings& files() const { return files_; }
  bool is_empty() const { return entries_.empty() && current_.empty(); }

 private:
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  std::string current_;
  Strings files_;
};

Result<> set_server(std::string_view url, Context& context) {
  const std::size_t mark = url.find("://");
  const std::string scheme = mark == kNowhere ? "https" : lowercase(url.substr(0, mark));
  if (mark != kNowhere) url.remove_prefix(mark + 3);
  url = url.substr(0, url.find_last_not_of('/') + 1);
  const std::size_t slash = std::min(url.find('/'), url.size());
  const Result<Endpoint> endpoint = parse_authority(url.substr(0, slash));
  if (!endpoint || !is_one_of(scheme, {"http", "https"}))
    return fail(concat("the server of ", context.name, " is not of the form https://HOST[:PORT]; mend it"));
  context.has_tls = scheme == "https";
  context.server = concat(scheme, "://", printable(url));
  context.endpoint = *endpoint;
  if (context.endpoint.port == 0) context.endpoint.port = context.has_tls ? 443 : 80;
  context.certified_host = endpoint->host;
  context.path_prefix = percent_encoded(url.substr(slash), "-._~/%:");
  return {};
}

Result<> set_cluster(const Entry& cluster, Context& context) {
  BW_CHECK(set_server(cluster.word("server"), context));
  BW_TRY(context.roots_pem, cluster.pem("certificate-authority", context.files));
  context.trusts_anyone = member_at(cluster.fields, "insecure-skip-tls-verify") == true;
  context.proxy_url = cluster.word("proxy-url");
  if (cluster.word("tls-server-name").empty()) return {};
  const Result<Host> host = parse_host(cluster.word("tls-server-name"));
  if (!host) return fail(concat("tls-server-name in ", cluster.file, " is not a host's name; mend it"));
  context.certified_host = *host;
  return {};
}

void set_impersonation(const Entry& user, Context& context) {
  const auto add = [&](const std::string& name, const Json& values) {
    for (const Json& value : values) {
      if (!word_of(value).empty())
        context.impersonation.push_back({"Impersonate-" + name, printable(word_of(value))});
    }
  };
  add("User", member_at(user.fields, "as"));
  add("Uid", member_at(user.fields, "as-uid"));
  add("Group", member_at(user.fields, "as-groups"));
  for (const auto& extra : member_at(user.fields, "as-user-extra").items())
    add("Extra-" + percent_encoded(extra.key(), "-._"), extra.value());
}

Result<> set_user(const Entry& user, const Entry& cluster, Context& context) {
  Credentials& credentials = context.credentials;
  BW_TRY(credentials.certificate_pem, user.pem("client-certificate", context.files));
  BW_TRY(credentials.key_pem, user.pem("client-key", context.files));
  credentials.token = user.word("token");
  context.token_file = user.path(user.word("tokenFile"));
  if (!context.token_file.empty()) context.files.push_back(context.token_file);
  set_impersonation(user, context);
  if (const Json& provider = member_at(user.fields, "auth-provider"); provider.is_object()) {
    credentials.token = text_at(provider, "config", "id-token");
    if (credentials.token.empty())
      return fail(
          concat("the user in ", user.file, " has an auth-provider with no id-token; use its exec plugin"));
  }
  if (!member_at(user.fields, "exec").is_object()) return {};
  context.plugin = member_at(user.fields, "exec");
  if (const std::string command = text_at(context.plugin, "command"); command.find('/') != kNowhere)
    context.plugin["command"] = context.files.emplace_back(user.path(command));
  for (const Json& extension : member_at(cluster.fields, "extensions")) {
    if (member_at(extension, "name") == "client.authentication.k8s.io/exec")
      context.plugin["config"] = member_at(extension, "extension");
  }
  return {};
}

Result<Context> context_in(const Kubeconfig& config, const std::string& name) {
  if (name.empty())
    return fail(concat(join(config.files(), " and "), " names no current context",
                       "; run `kubectl config use-context`, or set BLASTWALL_KUBERNETES_CONTEXT"));
  Context context{.name = concat("the context ", printable(name)), .files = config.files()};
  BW_TRY(const Entry chosen, config.find("context", name));
  BW_TRY(const Entry cluster, config.find("cluster", chosen.word("cluster")));
  BW_TRY(const Entry user, chosen.word("user").empty() ? Entry{} : config.find("user", chosen.word("user")));
  if (!chosen.word("namespace").empty()) context.space = chosen.word("namespace");
  BW_CHECK(set_cluster(cluster, context));
  // As with kubectl, no credentials travel in the clear.
  if (context.has_tls) BW_CHECK(set_user(user, cluster, context));
  return context;
}

Result<Context> own_account(const std::string& host) {
  Context context{.name = "this pod's service account",
                  .is_pods_own = true,
                  .token_file = join_path(kAccountFolder, "token")};
  if (!exists(context.token_file))
    return fail("this pod has no service account token; mount one, or set KUBECONFIG");
  const std::string port = variable("KUBERNETES_SERVICE_PORT");
  BW_CHECK(set_server(
      concat(host.find(':') == kNowhere ? host : concat("[", host, "]"), ":", port.empty() ? "443" : port),
      context));
  BW_TRY(context.roots_pem, read_file(join_path(kAccountFolder, "ca.crt"), kLargestPem));
  context.space = trim(read_file(join_path(kAccountFolder, "namespace"), 256).value_or("default"));
  context.files = {context.token_file};
  return context;
}

}  // namespace

std::string path_from_caller(std::string_view path) {
  return normalize_path(join_path(machines::callers_folder(), path));
}

std::string word_of(const Json& value) {
  return value.is_number() || value.is_boolean() ? to_line(value) : text_at(value);
}

Result<Context> Context::find(const std::string& home, const std::string& name) {
  const std::string listed = variable("KUBECONFIG");
  Strings paths;
  for (const std::string_view path : split(listed, ':'))
    paths.push_back(path_from_caller(expand_home(path, home)));
  if (paths.empty()) paths.push_back(join_path(home, ".kube/config"));
  Kubeconfig config;
  for (const std::string& path : paths) {
    if (exists(path) && path != "/dev/null") BW_CHECK(config.add(path));
  }
  if (!config.is_empty()) return context_in(config, name.empty() ? config.current() : name);
  if (const std::string host = variable("KUBERNETES_SERVICE_HOST"); !host.empty() && name.empty())
    return own_account(host);
  return fail(concat("no cluster is named in ", join(paths, " or "), "; set KUBECONFIG to your kubeconfig"));
}

}  // namespace blastwall::kubernetes
