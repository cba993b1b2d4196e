#include "policy/policy_edit.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/path.hpp"
#include "policy/grants.hpp"
#include "policy/outward_kinds.hpp"
#include "policy/policy_file.hpp"
#include "policy/policy_text.hpp"
#include "policy/repository.hpp"
#include "policy/trust.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kNewPolicy =
    "# What blastwall allows in this project. After you change it, run `blastwall trust`.\nversion = 1\n";

/// A file that marks the top of a monorepo, and what it must hold for that.
constexpr auto kMonorepoMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"pnpm-workspace.yaml", "packages"},
    {"package.json", "\"workspaces\""},
    {"lerna.json", ""},
    {"nx.json", ""},
    {"go.work", ""},
    {"Cargo.toml", "[workspace"},
    {"pyproject.toml", "[tool.uv.workspace]"},
    {"pom.xml", "<modules>"},
    {"settings.gradle", "include"},
    {"settings.gradle.kts", "include"},
});

/// A string of JSON is one of TOML too.
std::string as_toml_string(const std::string& text) { return to_line(Json(text)); }

std::size_t start_of_line(std::string_view text, std::size_t at) {
  return text.substr(0, at).rfind('\n') + 1;
}

/// Between a list's last entry and its bracket there are only spaces, comments and at most one comma.
bool has_comma(std::string_view gap) {
  return std::ranges::any_of(split(gap, '\n'),
                             [](std::string_view line) { return trim(line).starts_with(','); });
}

}  // namespace

bool is_top_of_monorepo(const std::string& folder) {
  return std::ranges::any_of(kMonorepoMarks, [&](const auto& mark) {
    const Result<std::string> text = read_file(join_path(folder, mark.first), kMaxPolicyFileBytes);
    return text && text->find(mark.second) != kNowhere;
  });
}

std::string project_top(const std::string& folder, const std::string& home) {
  if (const auto repository = find_repository(folder, home)) return repository->top;
  std::string top = folder;
  const auto own = link_status(folder);
  for (std::string above{parent_path(folder)}; !is_within(home, above); above = parent_path(above)) {
    // Anyone can leave a mark in a folder such as /tmp.
    const auto status = link_status(above);
    if (!own || !status || status->st_uid != own->st_uid || (status->st_mode & S_IWOTH) != 0) break;
    if (is_top_of_monorepo(above)) top = above;
  }
  return top;
}

Result<ProjectPolicy> ProjectPolicy::load(const std::string& folder, const RuleIds& rule_ids) {
  ProjectPolicy file;
  file.home_ = resolve_path(home_folder());
  file.rule_ids_ = rule_ids();
  BW_TRY(file.state_dir_, state_folder());
  file.path_ = nearest_policy_file(folder, file.home_, file.state_dir_);
  if (file.path_.empty()) file.path_ = join_path(project_top(folder, file.home_), kWorkspacePolicyName);
  const auto status = link_status(file.path_);
  if (!status) {
    file.text_ = kNewPolicy;
    return file;
  }
  BW_TRY(const std::string bytes, read_file(file.path_, kMaxPolicyFileBytes));
  BW_CHECK(parse_policy_file(bytes, file.path_, file.rule_ids_));
  file.is_trusted_ = require_trust(file.state_dir_, file.path_, bytes).has_value();
  if (!file.is_trusted_ && S_ISLNK(status->st_mode))
    return fail(file.path_ +
                " is a link that is not trusted. Read what it leads to, then run `blastwall trust`");
  file.mark_ = bytes.substr(0, bytes.size() - without_bom(bytes).size());
  file.loaded_ = file.text_ = decoded(bytes);
  if (file.text_.find("\r\n") != kNowhere) file.line_end_ = "\r\n";
  return file;
}

/// So that it holds in another checkout, and for another user.
std::string ProjectPolicy::spelling_of_path(const std::string& path) const {
  const std::string_view top = parent_path(path_);
  // The file may name no link that leads out of the project.
  std::string plain = is_within(path, top) ? resolve_path(path) : path;
  if (is_within(plain, top)) return "." + plain.substr(top.size());
  return home_ != "/" && is_within(plain, home_) ? "~" + plain.substr(home_.size()) : plain;
}

Result<> ProjectPolicy::add(const Options& grant) {
  for (const GrantList& list : kGrantLists) {
    for (const std::string& entry : grant.*list.member)
      BW_CHECK(
          add_to_list(list.key, is_one_of(list.key, {"read", "write"}) ? spelling_of_path(entry) : entry));
  }
  for (const auto& [name, value] : grant.settings) {
    if (contains(kOutwardKinds, name)) {
      BW_TRY(text_, with_rule_logged(text_, name, line_end_));
      continue;
    }
    const bool is_bare =
        value == "true" || (value[0] != '0' && value.find_first_not_of("0123456789") == kNowhere);
    BW_CHECK(set(name, is_bare ? value : as_toml_string(value)));
  }
  BW_TRY(const PolicyFile whole, parse_policy_file(text_, path_, rule_ids_));
  for (const Given& secret : whole.secrets.value_or(std::vector<Given>{})) {
    const std::string name{trim(secret.text.substr(0, secret.text.find('=')))};
    if (whole.top.env && std::ranges::count(*whole.top.env, name, &Given::text) > 0)
      return fail(concat(path_, " would have ", name, " both in `env` and in `secrets`; remove one"));
  }
  return {};
}

void ProjectPolicy::add_line(const std::string& line, std::size_t at) {
  const bool follows_open_line = at > 0 && text_[at - 1] != '\n';
  text_.insert(at, concat(follows_open_line ? line_end_ : "", line, line_end_));
}

Result<> ProjectPolicy::add_to_list(std::string_view key, const std::string& entry) {
  if (!is_utf8(entry)) return fail(concat(path_, " can't hold ", entry, ", which isn't UTF-8"));
  BW_TRY(const KeyPlace place, place_of_key(text_, key));
  if (contains(place.entries, entry)) return {};
  const std::string added = as_toml_string(entry);
  if (!place.is_there) {
    add_line(concat(key, " = [", added, "]"), place.begin);
    return {};
  }
  const std::size_t bracket = place.end - 1;
  const std::size_t last = place.entries.empty() ? place.begin + 1 : place.end_of_last;
  const std::string gap = text_.substr(last, bracket - last);
  if (!contains(gap, '\n')) {
    text_.insert(last, concat(place.entries.empty() ? "" : ", ", added));
    return {};
  }
  const std::size_t line = start_of_line(text_, last);
  const std::string indent = text_.substr(line, text_.find_first_not_of(" \t", line) - line);
  add_line(concat(indent.empty() ? "  " : indent, added, ","), start_of_line(text_, bracket));
  if (!place.entries.empty() && !has_comma(gap)) text_.insert(last, ",");
  return {};
}

Result<> ProjectPolicy::set(std::string_view key, const std::string& value) {
  BW_TRY(const KeyPlace place, place_of_key(text_, key));
  if (place.is_there) {
    text_.replace(place.begin, place.end - place.begin, value);
  } else {
    add_line(concat(key, " = ", value), place.begin);
  }
  return {};
}

Result<> ProjectPolicy::save() const {
  if (!has_changed()) return {};
  const std::string bytes = mark_ + text_;
  const std::string real = resolve_path(path_);
  const auto old = link_status(real);
  if (decoded(read_file(real, kMaxPolicyFileBytes).value_or("")) != loaded_)
    return fail(path_ + " has changed meanwhile, so nothing was written; try again");
  if (old && access(real.c_str(), W_OK) != 0) return fail(errno, "write", real);
  BW_CHECK(replace_file(real, bytes, old ? old->st_mode & ALLPERMS : 0644));
  // Root may work in anyone's project.
  if (const auto like = old ? old : link_status(std::string{parent_path(real)}); like && geteuid() == 0) {
    if (lchown(real.c_str(), like->st_uid, like->st_gid) != 0 && old)
      return fail(errno, "keep the owner of", real);
  }
  return is_trusted_ ? record_trust(state_dir_, path_, bytes) : Result<>{};
}

}  // namespace blastwall
