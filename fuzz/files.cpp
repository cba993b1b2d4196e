// The parsers of files in a workspace, and what is stored about a call.

#include "policy/env_file.hpp"
#include "policy/gateway.hpp"
#include "policy/git_config.hpp"
#include "policy/host_pattern.hpp"
#include "policy/policy_file.hpp"
#include "store/redaction.hpp"
#include "targets.hpp"
#include "workspace/transaction/git_index.hpp"

namespace blastwall::fuzz {

void git(std::string_view input) {
  for (const GitSetting& setting : parse_git_config(input)) {
    const std::vector<GitSetting> again = parse_git_config(format_git_setting(setting));
    require(again.size() <= 1, "one setting is never written as two");
    require(again.empty() || starts_program(again[0]) == starts_program(setting),
            "a setting keeps its meaning");
  }
  require(staged_in(input).value_or("").size() <= input.size(), "an index's entries lie within it");
  const std::string masked = with_secrets_replaced(
      input, [](const Assignment&) { return concat(kPlaceholderPrefix, std::string(32, '0')); });
  require(secrets_in_text(input).size() <= masked.size(), "each secret has left a placeholder");
}

void policy(std::string_view input) {
  const auto file = parse_policy_file(input, "blastwall.toml", {"cron.at", "exfil.host"});
  require(file || !file.error().message.empty(), "a failure has a cause");
  const Given value{std::string{input.substr(0, input.find('\n'))}, "a test"};
  Policy policy;
  for (const Setting& setting : all_settings()) {
    const auto applied = apply_setting(setting, value, policy);
    require(applied || applied.error().message.find(value.origin) != std::string::npos,
            "a failure names its origin");
  }
  if (const auto host = read_host(value)) require(*host == lowercase(*host), "a host is in lower case");
  if (const auto name = read_variable_name(value))
    require(name->find('=') == std::string::npos, "a name holds no =");
}

void redaction(std::string_view input) {
  constexpr std::string_view kSecret = "made-up-Secret-4711";
  const Json args = parse_json(input).value_or(Json{{"command", input}});
  const Redactor redactor{Json{{"args", args}, {"password", kSecret}}};
  const std::string text = redactor.text(concat(input, " ", kSecret, " ", input));
  require(text.find(kSecret) == std::string::npos, "a known secret is removed");
  require(!to_line(redactor.json(args)).empty(), "what is redacted is still JSON");
}

}  // namespace blastwall::fuzz
