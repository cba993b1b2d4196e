#include "doors/launcher/lodger.hpp"

#include "base/environment.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "base/secret_names.hpp"
#include "doors/agents/walled_command.hpp"
#include "doors/launcher/settings_file.hpp"
#include "policy/host_git.hpp"
#include "policy/protected_paths.hpp"
#include "policy/scratch_folder.hpp"
#include "policy/settings.hpp"
#include "store/redaction.hpp"

namespace blastwall::launcher {
namespace {

constexpr int kRecordVersion = 1;
bool holds_credentials(const Policy& policy, const std::string& path) {
  return std::ranges::any_of(protected_paths(policy), [&](const ProtectedPath& entry) {
    return entry.protection <= Protection::credential && !protected_part(entry, path).empty();
  });
}

}  // namespace

Lodger::Lodger(const Policy& policy, std::string_view agent, bool has_namespaces)
    : policy_{policy},
      has_namespaces_{has_namespaces},
      store_{concat(policy.state_dir, "/agents/", agent, "-", sha256_hex(policy.workspace).substr(0, 24))},
      vault_{policy.state_dir} {}

std::string Lodger::shared_tmp() const {
  return has_namespaces_ ? "/tmp" : private_folder_of(policy_, false) + "/tmp";
}

Result<agents::Wiring> Lodger::wire(const agents::Agent& agent, const std::string& earlier_prefix) {
  const std::string folder = store_ + "/seam";
  agents::Wiring wiring =
      agents::wiring_of(agent, {agents::own_program(), folder, {kLaunchedOption}, earlier_prefix});
  // The run lasts as long as the agent's process, whatever conversations that holds.
  std::erase_if(wiring.handlers, [&](const auto& handler) {
    return is_one_of(handler.first, {agent.start_event, agent.end_event});
  });
  for (const agents::Wiring::File& file : wiring.files) BW_CHECK(put_beside_seam(file));
  lodging_.readable.push_back(folder);
  if (!wiring.first_on_path.empty()) lodging_.variables["PATH"].insert(0, wiring.first_on_path + ":");
  return wiring;
}

Result<std::string> Lodger::put_beside_seam(agents::Wiring::File file) const {
  file.path = join_path(store_ + "/seam", file.path);
  if (read_file(file.path, file.text.size()) != file.text) BW_CHECK(agents::write_wired_file(file));
  return file.path;
}

std::string Lodger::resolved(const std::string& path) {
  for (Link& link : links_in_path(path))
    lodging_.aliases.emplace(std::move(link.path), std::move(link.target));
  return resolve_path(path);
}

std::string Lodger::own(const std::string& folder) {
  // It is a mount point if the home folder is granted.
  static_cast<void>(make_folders(folder));
  const std::string place = resolved(folder);
  const std::string source =
      lodging_.folders
          .try_emplace(place, join_path(store_, concat(std::to_string(lodging_.folders.size()), "/",
                                                       file_name(folder))))
          .first->second;
  if (has_namespaces_) return folder;
  const bool has_own_home =
      !is_within_any(policy_.home, policy_.write_roots) && !is_within_any(policy_.home, policy_.read_roots);
  return has_own_home && is_within(place, policy_.home)
             ? concat(private_folder_of(policy_, true), "/home", place.substr(policy_.home.size()))
             : source;
}

void Lodger::show_path(const std::string& path, int depth) {
  if (!exists(path)) return;
  // A link that a sandbox has made, or can change, must open nothing.
  const std::string target = resolve_path(path);
  if (!is_within_any(target, policy_.write_roots) && is_open_to_sandbox(path, policy_.write_roots)) return;
  if (is_within(policy_.home, target) || lodging_.folders.contains(target) ||
      holds_credentials(policy_, target))
    return;
  resolved(path);
  if (!is_within_any(target, lodging_.readable)) lodging_.readable.push_back(target);
  // People link their own files in from a repository of them.
  for (const FolderEntry& entry : depth > 0 ? list_folder(target) : std::vector<FolderEntry>{}) {
    if (entry.is_link) show_path(join_path(target, entry.name), 0);
    if (entry.is_folder && depth > 1) show_path(join_path(target, entry.name), depth - 1);
  }
}

void Lodger::show(const std::string& folder, std::string_view patterns) {
  const std::vector<std::string_view> wanted = split(patterns, ' ');
  for (const FolderEntry& entry : list_folder(folder)) {
    if (matches_any(wanted, entry.name)) show_path(join_path(folder, entry.name), 2);
  }
}

void Lodger::share(const std::string& folder, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    const std::string path = join_path(folder, name);
    if (make_folders(path) && !contains(lodging_.writable, resolve_path(path)))
      lodging_.writable.push_back(resolved(path));
  }
}

void Lodger::show_instructions(const std::string& folder, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    for (std::string_view above = policy_.workspace; above != "/";) {
      above = parent_path(above);
      const auto status = link_status(join_path(above, name));
      if (status && S_ISREG(status->st_mode)) show_path(join_path(above, name), 0);
    }
    const std::string text =
        replace_all(read_file(join_path(folder, name), kMaxCallBytes).value_or(""), "\n", " ");
    for (const std::string_view word : split(text, ' ')) {
      if (word.starts_with('@'))
        show_path(normalize_path(join_path(folder, expand_home(trim(word.substr(1)), policy_.home))), 0);
    }
  }
}

Result<Json> Lodger::copy(const std::string& path) {
  BW_TRY(SettingsFile file, read_settings(path));
  copies_[path] = std::move(file.text);
  return std::move(file.tree);
}

void Lodger::copy_shell_files() {
  const Redactor redactor{Json{}};
  for (const char* name : {".bashrc", ".bash_aliases", ".bash_functions", ".aliases", ".functions"}) {
    const std::string path = join_path(policy_.home, name);
    if (const Result<std::string> text = read_file(path, kMaxCallBytes))
      lodging_.files[path] = redactor.text(without_keys(*text));
  }
}

void Lodger::put(const std::string& path, std::string text) { files_[path] = std::move(text); }

void Lodger::pass(std::string_view patterns) {
  const std::vector<std::string_view> wanted = split(patterns, ' ');
  for (const OwnVariable& own : own_variables()) {
    if (matches_any(wanted, own.name) && !is_secret_name(own.name))
      lodging_.passed_variables.emplace_back(own.name);
  }
}

std::string Lodger::lasting_path(const std::string& path) const {
  return join_path(lodging_.folders.at(resolve_path(parent_path(path))), file_name(path));
}

/// The agent may have left anything in its folders, so no link there is followed.
Result<> Lodger::write_files() {
  for (const auto& [folder, source] : lodging_.folders) BW_CHECK(make_folders(source));
  const std::string record_path = store_ + "/copies.json";
  const Json before = read_settings(record_path).value_or(SettingsFile{}).tree;
  Json record{{"version", kRecordVersion}};
  for (auto& [path, text] : copies_) {
    text = without_keys(std::move(text));
    record[path] = sha256_hex(text);
    const bool is_lost = !text.empty() && !link_status(lasting_path(path));
    if (record[path] != member_at(before, path) || is_lost) put(path, std::move(text));
  }
  for (const auto& [path, text] : files_) {
    const std::string lasting = lasting_path(path);
    const auto status = link_status(lasting);
    const bool is_file = status && S_ISREG(status->st_mode);
    if (is_file && !text.empty() && read_file(lasting, text.size()) == text) continue;
    if (status && (!is_file || text.empty())) BW_CHECK(remove_tree(lasting));
    if (!text.empty()) BW_CHECK(replace_file(lasting, text));
  }
  return record == before ? Result<>{} : replace_file(record_path, to_line(record));
}

Result<std::shared_ptr<Lodging>> Lodger::finish() {
  BW_CHECK(write_files());
  std::erase(lodging_.passed_variables, "");
  return std::make_shared<Lodging>(std::move(lodging_));
}

void add_wiring(const agents::Agent& agent, const agents::Wiring& wiring, Json& settings) {
  Json wired = agents::settings_of(agent, wiring);
  for (const auto& [event, handlers] : member_at(wired, "hooks").items()) {
    for (const Json& handler : handlers) settings["hooks"][event].push_back(handler);
  }
  wired.erase("hooks");
  settings.merge_patch(wired);
}

}  // namespace blastwall::launcher
