#include "policy/policy_file.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/limits.hpp"
#include "policy/added_rule.hpp"
#include "policy/host_pattern.hpp"
#include "policy/toml_library.hpp"
#include "policy/url_rule.hpp"

namespace blastwall {
namespace {

constexpr std::int64_t kFileVersion = 1;

constexpr std::array<std::pair<std::string_view, GivenList Section::*>, 6> kSectionLists{{
    {"read", &Section::read},
    {"write", &Section::write},
    {"env", &Section::env},
    {"allow_hosts", &Section::allow_hosts},
    {"allow_urls", &Section::allow_urls},
    {"tools", &Section::tools},
}};

constexpr std::array<std::pair<std::string_view, GivenList PolicyFile::*>, 6> kTopLists{{
    {"devices", &PolicyFile::devices},
    {"hide", &PolicyFile::hide},
    {"notify", &PolicyFile::notify},
    {"publish", &PolicyFile::publish},
    {"resolve", &PolicyFile::resolve},
    {"secrets", &PolicyFile::secrets},
}};

/// A tenant's section may hold only what can be narrowed.
bool can_narrow(const Setting& setting) { return std::holds_alternative<CapField>(setting.field); }

tl::unexpected<Failure> set_twice(const std::string& origin) {
  return fail(origin + ": it is set twice; remove one");
}

/// Cached tokens cost what other input does, unless the policy says otherwise.
Result<Price> read_price(std::map<std::string, Given> given, const std::string& origin) {
  const auto wrong = fail(origin +
                          ": expected input and output, in dollars for a million tokens, and optionally "
                          "cache_read and cache_write");
  if (!given.contains("input") || !given.contains("output")) return wrong;
  Price price;
  for (const auto& [name, member] : kPriceParts) {
    BW_TRY(price.*member,
           read_number(given.emplace(name, given.at("input")).first->second, Unit::millionths));
  }
  if (given.size() != kPriceParts.size()) return wrong;
  return price;
}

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
      const bool is_text = item.is_string() && !item.as_string()->get().empty();
      if (!is_text && !(key == "publish" && item.is_integer())) return wrong(item);
      BW_TRY(Given value, scalar(item, key));
      if (key == "env") BW_CHECK(read_variable_name(value));
      if (key == "allow_hosts") BW_CHECK(read_host(value));
      if (key == "allow_urls") BW_CHECK(read_url_rule(value));
      if (key == "publish") BW_CHECK(read_published_port(value));
      if (key == "resolve") BW_CHECK(read_pin(value));
      if (key == "secrets") BW_CHECK(read_secret(value));
      if (key == "tools" && lowercase(value.text).starts_with("kind:")) {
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
      if (!seen.insert(key).second) return set_twice(origin(node, key));
      BW_CHECK(read_entry(key, node, section, is_tenant));
    }
    return {};
  }

  Result<> read_entry(const std::string& key, const toml::node& node, Section& section, bool is_tenant) {
    for (const auto& [name, member] : kSectionLists) {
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
    for (const auto& [name, member] : kTopLists) {
      if (key != name) continue;
      BW_TRY(file_.*member, list(node, key));
      return {};
    }
    if (key == "prices") return read_prices(node);
    if (key == "tool_kinds") return read_tool_kinds(node);
    if (key == "tenants") return read_tenants(node);
    return unknown_key(key, node);
  }

  Result<> unknown_key(const std::string& key, const toml::node& node) const {
    Strings keys{"version", "rules", "add_rules", "prices", "tool_kinds", "tenants"};
    for (const auto& entry : kTopLists) keys.emplace_back(entry.first);
    for (const auto& entry : kSectionLists) keys.emplace_back(entry.first);
    for (const Setting& setting : all_settings()) keys.emplace_back(setting.name);
    if (contains(keys, key)) return fail(origin(node, key) + ": it belongs at the top of the file");
    return fail(origin(node, key) + ": no such setting" + suggestion(key, keys));
  }

  Result<> read_version(const toml::node& node) const {
    if (node.value<std::int64_t>() == kFileVersion ||
        node.value<std::string>() == std::to_string(kFileVersion))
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
    return set_twice(name.origin);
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
        return set_twice(origin(node, key));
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

  Result<> read_prices(const toml::node& prices) {
    BW_TRY(const toml::table* entries, table(prices, "prices"));
    for (const auto& [model, node] : *entries) {
      const std::string key = concat("prices.\"", model.str(), "\"");
      BW_TRY(const toml::table* parts, table(node, key));
      std::map<std::string, Given> given;
      for (const auto& [part, amount] : *parts) {
        if (amount.is_table())
          return fail(origin(node, key) + ": put a model's name in quotes if it has a dot");
        if (given.contains(lowercase(part.str()))) return set_twice(origin(amount, part.str()));
        BW_TRY(given[lowercase(part.str())], scalar(amount, part.str()));
      }
      if (file_.prices.contains(lowercase(model.str()))) return set_twice(origin(node, key));
      BW_TRY(file_.prices[lowercase(model.str())], read_price(given, origin(node, key)));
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
  const auto end = text.find_first_of("=#\r\n");
  if (end == std::string_view::npos || text[end] != '=') return {};
  return shorten(trim(text.substr(0, end)), 80) + ": ";
}

/// The place of the last quote of the string that starts at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string delimiter(text.substr(at).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (at += delimiter.size(); at < text.size() && !text.substr(at).starts_with(delimiter); ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  // A multi-line string may end in quotes of its own.
  return delimiter.size() == 1 ? at : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
}

/// The TOML parser recurses once for each dot of a key, with no limit of its own.
Result<> check_key_depth(std::string_view text, const std::string& path) {
  std::vector<int> open{0};  // The depth inside each bracket and brace.
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') at = end_of_string(text, at);
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (c == '.') ++depth;
    if (c == '[' || c == '{') open.push_back(++depth);
    if ((c == ']' || c == '}') && open.size() > 1) open.pop_back();
    if (c == ',' || c == '\n') depth = open.back();
    if (depth <= kMaxDepth) continue;
    return fail(concat(path, ":", std::to_string(std::ranges::count(text.substr(0, at), '\n') + 1),
                       ": it is nested deeper than the depth limit of ", std::to_string(kMaxDepth)));
  }
  return {};
}

}  // namespace

Result<PolicyFile> parse_policy_file(std::string_view bytes, const std::string& path,
                                     const Strings& rule_ids) {
  const std::string text = decoded(bytes);
  if (text.find('\0') != std::string::npos) return fail(concat(path, ":1: ", kHoldsNul));
  BW_CHECK(check_key_depth(text, path));
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    const std::size_t line = parsed.error().source().begin.line;
    return fail(concat(path, ":", std::to_string(line), ": ", key_on_line(text, line),
                       "not valid TOML: ", parsed.error().description()));
  }
  return Reader{path, rule_ids}.read(parsed.table());
}

Result<std::pair<std::uint16_t, std::uint16_t>> read_published_port(const Given& ports) {
  const std::string_view text = trim(ports.text);
  const std::size_t colon = text.find(':');
  const std::pair both{port_in(text.substr(0, colon)), port_in(text.substr(colon + 1))};
  if (both.first != 0 && both.second != 0) return both;
  return fail(concat(ports.origin, ": can't read \"", shorten(ports.text, 80),
                     "\"; expected PORT or HOST_PORT:PORT, from 1 to 65535"));
}

Result<std::string> read_variable_name(const Given& name) {
  if (!name.text.empty() && name.text.find_first_of("= \t\r\n") == std::string::npos) return name.text;
  // The text is not repeated: it may be NAME=secret.
  return fail(name.origin + ": expected a variable's name alone; its value comes from the environment");
}

}  // namespace blastwall
