#include "policy/project_secrets.hpp"

#include <glob.h>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/env_file.hpp"
#include "policy/file_version.hpp"
#include "policy/gateway.hpp"
#include "policy/host_git.hpp"
#include "policy/host_table.hpp"
#include "policy/notebook.hpp"
#include "policy/protected_paths.hpp"
#include "policy/repository.hpp"
#include "policy/vault.hpp"

namespace blastwall {
namespace {

/// The digests of secrets that a sandbox has written, or can read from git.
constexpr std::string_view kKnownList = "known-secrets";
constexpr std::size_t kLargestKey = 65536;
constexpr auto kExampleEndings =
    std::to_array<std::string_view>({".example", ".sample", ".template", ".dist"});

bool ends_with_any(std::string_view name, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

Strings digests_in(const std::string& path, std::string_view content) {
  if (secret_name_of(file_name(path)) == SecretName::key) return {sha256_hex(content)};
  const std::string text = decoded(content);
  Strings digests;
  for (const std::string_view secret : secrets_in_text(text)) digests.push_back(sha256_hex(secret));
  return digests;
}

/// Git is asked once for each version of the index. A sandbox that adds the file adds only placeholders.
void learn_from_git(const Policy& policy, const std::string& path) {
  const std::string folder{parent_path(path)};
  const auto repository = find_repository(folder, policy.home);
  const auto index = repository ? link_status(repository->git_dir + "/index") : std::nullopt;
  if (!index) return;
  const Notebook notebook{policy.state_dir, policy.workspace};
  const std::string mark = concat(notebook.folder(), "/asked-", sha256_hex(path).substr(0, 16));
  const std::string version =
      concat(std::to_string(index->st_ino), " ", std::to_string(index->st_ctim.tv_sec), " ",
             std::to_string(index->st_ctim.tv_nsec));
  if (FileVersion::at(mark).value_or(FileVersion{}).content == version) return;
  const GitAnswer staged = ask_git(policy, {"--git-dir", repository->git_dir, "cat-file", "blob",
                                            ":0:" + path.substr(repository->top.size() + 1)});
  if (staged.has_succeeded) note_own_secrets(policy, path, staged.output);
  if (make_folders(notebook.folder())) static_cast<void>(put_version(mark, {S_IFLNK, version}));
}

std::set<std::string, std::less<>> known_secrets(const Policy& policy, const std::string& path) {
  learn_from_git(policy, path);
  auto known = Notebook{policy.state_dir, policy.workspace}.read(kKnownList);
  for (const std::string_view ending : kExampleEndings) {
    const std::string example = concat(parent_path(path), "/.env", ending);
    // A link could lead to the real file.
    const auto status = link_status(example);
    if (!status || !S_ISREG(status->st_mode) || status->st_nlink > 1 || resolve_path(path) == example)
      continue;
    for (std::string& digest : digests_in(example, read_file(example, kLargestVersion).value_or("")))
      known.insert(std::move(digest));
  }
  return known;
}

std::string masked(const Policy& policy, const std::string& path, std::string_view text) {
  if (secrets_in_text(text).empty()) return std::string{text};
  const auto known = known_secrets(policy, path);
  const Vault vault{policy.state_dir};
  return with_secrets_replaced(text, [&](const Assignment& assignment) {
    const std::string_view secret = assignment.secret;
    return is_placeholder(secret) || known.contains(sha256_hex(secret)) ? std::string{secret}
                                                                        : vault.placeholder_for(secret);
  });
}

bool is_hidden_already(const Policy& policy, const std::string& path) {
  return std::ranges::any_of(protected_paths(policy), [&](const ProtectedPath& entry) {
    return entry.protection != Protection::runs_later && !protected_part(entry, path).empty() &&
           !is_granted_despite(entry, path, policy.write_roots) &&
           !is_granted_despite(entry, path, policy.read_roots) &&
           (entry.protection != Protection::system || !is_within(path, policy.workspace));
  });
}

/// `name` is the path as the project has it, and `real` where its links lead.
std::optional<Cover> cover_at(const Policy& policy, const std::string& name, const std::string& real,
                              SecretName kind, bool was_covered) {
  if (contains(policy.read_roots, real) || contains(policy.write_roots, real)) return std::nullopt;
  const auto status = link_status(real);
  // What is hidden as a whole must not be shown in part.
  if (!status || !S_ISREG(status->st_mode) || is_hidden_already(policy, real)) return std::nullopt;
  const Result<std::string> content = read_file(real, kLargestVersion);
  // Its mode could be changed from inside.
  if (!content) return Cover{real};
  if (kind == SecretName::key) {
    if (!is_private_key(real) || known_secrets(policy, name).contains(sha256_hex(*content)))
      return std::nullopt;
    return Cover{real};
  }
  const std::string text = decoded(*content);
  std::string shown = masked(policy, name, text);
  if (shown != text) return Cover{real, std::move(shown)};
  return was_covered ? std::optional{Cover{real, *content}} : std::nullopt;
}

Strings matches_of(const std::string& pattern) {
  if (!contains(pattern, '*')) return {pattern};
  glob_t found{};
  glob(pattern.c_str(), GLOB_PERIOD | GLOB_NOSORT, nullptr,
       &found);  // NOLINT(concurrency-mt-unsafe): it has no tilde.
  Strings paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  globfree(&found);
  std::erase_if(paths, [](const std::string& path) { return path != normalize_path(path); });
  return paths;
}

}  // namespace

SecretName secret_name_of(std::string_view file_name) {
  constexpr auto kOfAssignments =
      std::to_array<std::string_view>({".env", ".tfvars", ".flaskenv", "npmrc", ".yarnrc.yml", "bunfig.toml",
                                       ".pypirc", "pip.conf", "uv.toml", "condarc", "gradle.properties"});
  constexpr auto kOfKeys = std::to_array<std::string_view>({".pem",
                                                            ".key",
                                                            ".p12",
                                                            ".pfx",
                                                            ".p8",
                                                            ".jks",
                                                            ".keystore",
                                                            ".ppk",
                                                            ".json",
                                                            ".netrc",
                                                            ".git-credentials",
                                                            ".pgpass",
                                                            "kubeconfig",
                                                            "credentials",
                                                            ".tfstate",
                                                            ".tfstate.backup",
                                                            "_rsa",
                                                            "_ed25519",
                                                            "_ecdsa",
                                                            "_dsa"});
  std::string name = folded(file_name);
  // An editor's copies are kin too.
  if (name.starts_with("#.env")) name.erase(0, 1);
  if (ends_with_any(name, kExampleEndings)) return SecretName::none;
  const bool is_code =
      ends_with_any(name, std::to_array<std::string_view>({".js", ".ts", ".mjs", ".py", ".md"}));
  if (ends_with_any(name, kOfAssignments) || name.starts_with(".dev.vars") || name == ".secrets" ||
      (name.starts_with(".env") && !is_code &&
       (name.starts_with(".envrc") || !std::isalpha(static_cast<unsigned char>(name[4])))))
    return SecretName::assignments;
  return ends_with_any(name, kOfKeys) || name.starts_with("id_") ? SecretName::key : SecretName::none;
}

bool is_private_key(const std::string& path) {
  const std::string name = folded(file_name(path));
  if (ends_with_any(name, std::to_array<std::string_view>({".p12", ".pfx", ".jks", ".keystore", ".netrc",
                                                           ".git-credentials", ".pgpass", "master.key"})))
    return true;
  const Result<std::string> text = read_file(path, kLargestKey);
  if (!text) return text.error().error_number() == EACCES;
  const auto has = [&](std::string_view words) { return text->find(words) != kNowhere; };
  if (name.ends_with(".json")) {
    return (has("\"private_key\"") && has("PRIVATE KEY-----")) ||
           (has("\"client_id\"") && has("\"client_secret\"") &&
            (has("\"auth_uri\"") || has("\"refresh_token\""))) ||
           (has("\"clientSecret\"") && has("\"tenantId\"")) || has("\"SecretAccessKey\": \"");
  }
  return has("PRIVATE KEY-----") || has("PRIVATE KEY BLOCK-----") || has("PuTTY-User-Key-File") ||
         has("aws_secret_access_key") || has("client-key-data:") || has("AGE-SECRET-KEY-");
}

bool is_secret_file(const std::string& path) {
  return !is_folder(path) &&
         (secret_name_of(file_name(path)) == SecretName::assignments || is_private_key(path));
}

Strings hidden_patterns(const Policy& policy) {
  Strings patterns = policy.hidden;
  for (const AddedRule& rule : policy.added_rules) {
    const auto own = policy.actions.find(rule.id);
    const Action action = (own != policy.actions.end() ? own : policy.actions.find(rule.category))->second;
    if (policy.switches.tripwires && policy.switches.enforce && action >= Action::block &&
        !rule.path.empty() && rule.access != "write" && !is_within(policy.workspace, rule.path))
      patterns.push_back(rule.path);
  }
  return patterns;
}

bool is_hidden(const Strings& patterns, std::string_view path) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    if (!contains(pattern, '*')) return is_within(path, pattern);
    return matches_wildcard(pattern, path) || matches_wildcard(pattern + "/*", path);
  });
}

std::optional<Cover> cover_of(const Policy& policy, const std::string& path, bool is_indexed,
                              bool was_covered) {
  const SecretName kind = secret_name_of(file_name(path));
  if (kind == SecretName::none && !is_indexed) return std::nullopt;
  const std::string real = resolve_path(path);
  std::optional<Cover> cover =
      cover_at(policy, path, real, kind == SecretName::none ? SecretName::assignments : kind, was_covered);
  // The sandbox could remove the link that gives it away.
  if (cover && cover->text && real != path && is_indexed)
    static_cast<void>(remember_secret_file(policy, real));
  return cover;
}

std::vector<Cover> find_covers(const Policy& policy, const ProjectIndex& index) {
  const Strings patterns = hidden_patterns(policy);
  std::map<std::string, std::optional<std::string>> found;
  for (const std::string& path : index.secret_files) {
    const std::optional<Cover> cover =
        is_hidden(patterns, path) ? Cover{resolve_path(path)} : cover_of(policy, path, true);
    if (cover) found[cover->path] = cover->text;
  }
  for (const std::string& pattern : patterns) {
    for (const std::string& path : matches_of(pattern)) found[resolve_path(path)] = std::nullopt;
  }
  std::vector<Cover> covers;
  for (auto& [path, text] : found) {
    const auto holds_it = [&](const Cover& above) { return is_within(path, above.path); };
    const bool is_shown = is_within_any(path, policy.write_roots) || is_within_any(path, policy.read_roots) ||
                          is_within_any(path, policy.system_roots);
    if (is_shown && !is_within(policy.workspace, path) && link_status(path) &&
        std::ranges::none_of(covers, holds_it))
      covers.push_back({path, std::move(text)});
  }
  return covers;
}

std::vector<Cover> find_covers(const Policy& policy) { return find_covers(policy, ProjectIndex::of(policy)); }

void note_own_secrets(const Policy& policy, const std::string& path, std::string_view content) {
  Strings digests = digests_in(path, content);
  if (digests.empty()) return;
  const Notebook notebook{policy.state_dir, policy.workspace};
  std::erase_if(digests, [known = notebook.read(kKnownList)](const std::string& digest) {
    return known.contains(digest);
  });
  static_cast<void>(notebook.add(kKnownList, digests));
}

std::string value_in_project(const Policy& policy, const std::string& variable_name) {
  Strings files{policy.workspace + "/.env.local", policy.workspace + "/.env"};
  std::ranges::move(ProjectIndex::of(policy).secret_files, std::back_inserter(files));
  for (const std::string& path : files) {
    // A sandbox could have made a link to a file that it can't read.
    if (secret_name_of(file_name(path)) != SecretName::assignments ||
        !is_within(resolve_path(path), policy.workspace))
      continue;
    const std::string text = decoded(read_file(path, kLargestVersion).value_or(""));
    std::string_view value;
    for (const Assignment& assignment : assignments_in(text)) {
      if (assignment.name == variable_name && !assignment.is_comment)
        value = assignment.secret.empty() ? assignment.value : assignment.secret;
    }
    if (!value.empty() && !is_placeholder(value)) return std::string{value};
  }
  return "";
}

}  // namespace blastwall
