#include "policy/policy_file.hpp"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
// The library asserts, and tells the compiler to assume, things that malformed files make untrue.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <charconv>
#include <set>

#include "policy/added_rule.hpp"

namespace blastwall {
namespace {

constexpr std::int64_t kFormatVersion = 1;

constexpr std::array<std::pair<std::string_view, GivenList Section::*>, 5> kLists{{
    {"read", &Section::read},
    {"write", &Section::write},
    {"env", &Section::env},
    {"allow_hosts", &Section::allow_hosts},
    {"tools", &Section::tools},
}};

/// A tenant's section may hold only what can be narrowed.
bool can_narrow(const Setting& setting) { return std::holds_alternative<CapField>(setting.field); }

class Reader {
 public:
  Reader(const std::string& path, Strings rule_ids) : path_{path}, rule_ids_{std::move(rule_ids)} {}

  Result<PolicyFile> read(const toml::table& root) {
    // First, so that [rules] can name them.
    for (const auto& [key, node] : root) {
      if (lowercase(key.str()) == "add_rules") BW_CHECK(read_added_rules(node));
    }
    BW_CHECK(read_section(root, file_.top, false));
    return std::move(file_);
  }

 private:
  std::string origin(const toml::node& node, std::string_view key) const {
    return concat(path_, ":", std::to_string(node.source().begin.line), ": ", shorten(key, 80));
  }

  Result<Given> scalar(const toml::node& node, std::string_view key) const {
    Given value{.origin = origin(node, key)};
    if (const auto* text = node.as_string()) {
      value.text = text->get();
    } else if (const auto* flag = node.as_boolean()) {
      value.text = flag->get() ? "true" : "false";
    } else if (const auto* whole = node.as_integer()) {
      value.text = std::to_string(whole->get());
    } else if (const auto* number = node.as_floating_point()) {
      value.text = std::to_string(number->get());
    } else {
      return fail(value.origin + ": expected one value: a string, a number, true or false");
    }
    if (value.text.find('\0') != std::string::npos) return fail(value.origin + ": contains a NUL character");
    return value;
  }

  Result<std::vector<Given>> list(const toml::node& node, std::string_view key) const {
    const auto wrong = [&](const toml::node& at) {
      return fail(origin(at, key) + R"(: expected a list of strings, such as ["a", "b"])");
    };
    if (!node.is_array()) return wrong(node);
    std::vector<Given> items;
    for (const toml::node& item : *node.as_array()) {
      if (!item.is_string() || item.as_string()->get().empty()) return wrong(item);
      BW_TRY(Given value, scalar(item, key));
      if (key == "env") BW_CHECK(read_variable_name(value));
      if (key == "allow_hosts") BW_CHECK(read_host(value));
      if (key == "tools" && value.text.starts_with("kind:")) {
        BW_TRY(const std::size_t kind,
               choose({value.text.substr(value.text.find(':') + 1), value.origin}, kToolKindNames));
        value.text = concat("kind:", kToolKindNames[kind]);
      }
      items.push_back(std::move(value));
    }
    return items;
  }

  Result<const toml::table*> table(const toml::node& node, std::string_view key) const {
    if (!node.is_table()) return fail(concat(origin(node, key), ": expected a table, such as [", key, "]"));
    return node.as_table();
  }

  Result<> read_section(const toml::table& entries, Section& section, bool is_tenant) {
    std::set<std::string> seen;
    for (const auto& [written, node] : entries) {
      const std::string key = lowercase(written.str());
      if (!seen.insert(key).second) return fail(origin(node, key) + ": it is set twice; remove one");
      BW_CHECK(read_entry(key, node, section, is_tenant));
    }
    return {};
  }

  Result<> read_entry(const std::string& key, const toml::node& node, Section& section, bool is_tenant) {
    for (const auto& [name, member] : kLists) {
      if (key != name) continue;
      BW_TRY(section.*member, list(node, key));
      return {};
    }
    if (const Setting* setting = find_setting(key)) {
      if (is_tenant && !can_narrow(*setting)) {
        return fail(origin(node, key) + ": a tenant can only narrow caps, tools, paths, variables and hosts");
      }
      BW_TRY(const Given value, scalar(node, key));
      Policy trial;
      BW_CHECK(apply_setting(*setting, value, trial));
      section.settings.emplace_back(setting, value);
      return {};
    }
    if (is_tenant) return unknown_key(key, node);
    if (key == "version") return read_version(node);
    if (key == "rules") return read_rules(node, "");
    if (key == "add_rules") return {};
    if (key == "tool_kinds") return read_tool_kinds(node);
    if (key == "tenants") return read_tenants(node);
    return unknown_key(key, node);
  }

  Result<> unknown_key(const std::string& key, const toml::node& node) const {
    Strings keys{"version", "rules", "add_rules", "tool_kinds", "tenants"};
    for (const auto& entry : kLists) keys.emplace_back(entry.first);
    for (const Setting& setting : all_settings()) keys.emplace_back(setting.name);
    if (contains(keys, key)) return fail(origin(node, key) + ": it belongs at the top of the file");
    return fail(origin(node, key) + ": no such setting" + suggestion(key, keys));
  }

  Result<> read_version(const toml::node& node) const {
    if (node.value<std::int64_t>() == kFormatVersion ||
        node.value<std::string>() == std::to_string(kFormatVersion))
      return {};
    return fail(origin(node, "version") +
                ": this release reads version 1; upgrade blastwall for a later one");
  }

  /// `cron.crontab = "log"` without quotes is a nested table in TOML, and means the same as with them.
  Result<> read_rules(const toml::node& rules, const std::string& prefix) {
    BW_TRY(const toml::table* entries, table(rules, "rules"));
    for (const auto& [written, node] : *entries) {
      const std::string id = prefix + lowercase(written.str());
      if (node.is_table()) {
        BW_CHECK(read_rules(node, id + "."));
        continue;
      }
      const bool is_category = contains(kCategories, uppercase(id));
      if (!is_category && !contains(rule_ids_, id)) {
        return fail(origin(node, id) + ": no such rule or category" + suggestion(id, rule_ids_));
      }
      BW_TRY(const Given value, scalar(node, id));
      BW_CHECK(set_action(is_category ? uppercase(id) : id, value));
    }
    return {};
  }

  Result<> set_action(const std::string& id, const Given& name) {
    BW_TRY(const std::size_t action, choose(name, kActionNames));
    if (file_.actions.emplace(id, static_cast<Action>(action)).second) return {};
    return fail(name.origin + ": it is set twice; remove one");
  }

  Result<> read_added_rules(const toml::node& rules) {
    constexpr std::size_t kMaxAddedRules = 1000;
    const toml::array* tables = rules.as_array();
    if (tables == nullptr || (!tables->empty() && !tables->is_array_of_tables()))
      return fail(origin(rules, "add_rules") + ": expected tables that each start with [[add_rules]]");
    if (tables->size() > kMaxAddedRules)
      return fail(origin(rules, "add_rules") + ": more than 1,000 rules; join some with `*`");
    for (const toml::node& entry : *tables) {
      BW_TRY(const GivenRule given, given_rule(*entry.as_table()));
      BW_TRY(AddedRule rule, read_added_rule(given, rule_ids_));
      if (given.texts.contains("action")) BW_CHECK(set_action(rule.id, given.texts.at("action")));
      rule_ids_.push_back(rule.id);
      file_.added_rules.push_back(std::move(rule));
    }
    return {};
  }

  Result<GivenRule> given_rule(const toml::table& entries) const {
    GivenRule rule{.origin = origin(entries, "add_rules")};
    for (const auto& [written, node] : entries) {
      const std::string key = lowercase(written.str());
      if (key == "args" ? rule.args.has_value() : rule.texts.contains(key))
        return fail(origin(node, key) + ": it is set twice; remove one");
      if (key == "args") {
        BW_TRY(rule.args, list(node, key));
      } else {
        BW_TRY(rule.texts[key], scalar(node, key));
      }
    }
    return rule;
  }

  Result<> read_tool_kinds(const toml::node& kinds) {
    BW_TRY(const toml::table* entries, table(kinds, "tool_kinds"));
    for (const auto& [tool, node] : *entries) {
      BW_TRY(const Given value, scalar(node, tool.str()));
      BW_TRY(const std::size_t kind, choose(value, kToolKindNames));
      file_.tool_kinds.emplace(tool.str(), kToolKindNames[kind]);
    }
    return {};
  }

  Result<> read_tenants(const toml::node& tenants) {
    BW_TRY(const toml::table* entries, table(tenants, "tenants"));
    for (const auto& [tenant, node] : *entries) {
      BW_TRY(const toml::table* section, table(node, concat("tenants.", tenant.str())));
      BW_CHECK(read_section(*section, file_.tenants[std::string{tenant.str()}], true));
    }
    return {};
  }

  const std::string& path_;
  Strings rule_ids_;
  PolicyFile file_;
};

/// The key that a line sets, for an error that the TOML parser found there.
std::string key_on_line(std::string_view text, std::size_t line) {
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line)
    text.remove_prefix(text.find('\n') + 1);
  const auto end = text.find_first_of("=\n");
  if (end == std::string_view::npos || text[end] != '=') return {};
  return shorten(trim(without_bom(text.substr(0, end))), 80) + ": ";
}

/// The TOML parser recurses once for each dot of a key, with no limit of its own.
Result<> check_key_depth(std::string_view text, const std::string& path) {
  constexpr int kMaxDots = 200;
  int line = 1;
  int dots = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == '\n') dots = 0;
    if (c == '.' && ++dots > kMaxDots) {
      return fail(concat(path, ":", std::to_string(line), ": more than 200 dots on one line; split it"));
    }
  }
  return {};
}

bool is_port(std::string_view text) {
  unsigned port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  return error == std::errc{} && end == text.data() + text.size() && port >= 1 && port <= 65535;
}

}  // namespace

Result<PolicyFile> parse_policy_file(std::string_view text, const std::string& path,
                                     const Strings& rule_ids) {
  if (text.find('\0') != std::string_view::npos) {
    return fail(path + ":1: it is UTF-16 or holds NUL bytes; save it as UTF-8");
  }
  BW_CHECK(check_key_depth(text, path));
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    const std::size_t line = parsed.error().source().begin.line;
    return fail(concat(path, ":", std::to_string(line), ": ", key_on_line(text, line),
                       "not valid TOML: ", parsed.error().description()));
  }
  return Reader{path, rule_ids}.read(parsed.table());
}

Result<std::string> read_host(const Given& host) {
  const std::string text = lowercase(trim(host.text));
  const bool is_ipv6 = text.starts_with('[');
  const auto colon = text.find(':', is_ipv6 ? text.find(']') : 0);
  const std::string port = colon == std::string::npos ? "" : text.substr(colon);
  std::string name = text.substr(0, colon);
  if (name.ends_with('.')) name.pop_back();
  std::string_view body = name;
  if (is_ipv6) body = name.ends_with(']') ? body.substr(1, body.size() - 2) : "";
  if (name.starts_with("*.")) body.remove_prefix(2);
  const std::string_view letters = is_ipv6 ? "0123456789abcdef:." : "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  const bool is_name = name == "*" || (!body.empty() && body.find_first_not_of(letters) == std::string::npos);
  if (is_name && (port.empty() || is_port(std::string_view{port}.substr(1)))) return name + port;
  return fail(concat(host.origin, ": can't read \"", shorten(host.text, 80),
                     "\"; expected HOST, HOST:PORT or *.DOMAIN, with no scheme or path"));
}

Result<std::string> read_variable_name(const Given& name) {
  if (!name.text.empty() && name.text.find_first_of("= \t\r\n") == std::string::npos) return name.text;
  // The text is not repeated: it may be NAME=secret.
  return fail(name.origin + ": expected a variable's name alone; its value comes from the environment");
}

}  // namespace blastwall
