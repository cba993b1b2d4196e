#include "policy/issuer.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <filesystem>

#include "base/path.hpp"
#include "policy/policy_json.hpp"
#include "policy/settings.hpp"
#include "support/session.hpp"

namespace blastwall {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Strings rule_ids() { return {"cron.crontab"}; }

class Issuer : public testing::Test {
 protected:
  Result<Policy> issue(Options options = {}) const {
    options.workspace = scratch.path("ws");
    return issue_policy(options, rule_ids);
  }
  Result<Policy> issue_from(const std::string& toml, Options options = {}) const {
    options.policy_file = scratch.write("ws/p.toml", toml);
    return issue(options);
  }
  static std::string problem(const Result<Policy>& policy) { return policy ? "" : policy.error().message; }

  Scratch scratch;
  ScopedVariable home{"HOME", scratch.path("home")};
  ScopedVariable state{"BLASTWALL_STATE_DIR", scratch.path("state")};
};

TEST_F(Issuer, AddedRulesAreFrozenWithTheirActions) {
  const Policy policy = issue_from(R"(
    [Rules]
    team.keys = "kill"
    [[add_rules]]
    ID = "Team.Migrate"
    category = "destructive"
    action = "ASK"
    program = "alembic"
    args = ["downgrade"]
    [[add_rules]]
    id = "team.keys"
    category = "CREDENTIAL"
    path = "keys/../secrets"
    access = "Read"
    hint = "Use the fixtures."
  )")
                            .value();
  const Json stored = policy_to_json(policy);
  EXPECT_EQ(policy_to_json(policy_from_json(stored).value()), stored);
  ASSERT_EQ(policy.added_rules.size(), 2U);
  EXPECT_EQ(policy.added_rules[0].category, "DESTRUCTIVE");
  EXPECT_THAT(stored["add_rules"][0]["args"], ElementsAre("downgrade"));
  EXPECT_EQ(policy.added_rules[1].path, scratch.path("ws/secrets"));
  EXPECT_EQ(policy.added_rules[1].access, "read");
  EXPECT_EQ(policy.actions.at("team.migrate"), Action::ask);
  EXPECT_EQ(policy.actions.at("team.keys"), Action::kill);
}

TEST_F(Issuer, ARuleThatCouldNeverMatchIsRefused) {
  const std::string head = "[[add_rules]]\nid = 'a'\ncategory = 'CRON'\n";
  const std::map<std::string, std::string> causes{
      {head, "p.toml:1: add_rules: a rule needs exactly one of program"},
      {head + "program = 'x'\nhost = 'y'", "exactly one"},
      {head + "progam = 'x'", "p.toml:4: progam: a rule has no such key; did you mean program?"},
      {head + "program = 'git push'", "put its arguments in `args`"},
      {head + "program = ' '", "p.toml:4: program: it is empty"},
      {head + "host = 'https://a.example/'", "no scheme or path"},
      {head + "module = 'x'\nargs = ['y']", "`args` goes only with `program`"},
      {head + "path = 'x'\naccess = 'run'", "one of read, write"},
      {head + "path = 'x'\naction = 'deny'", "one of log, ask, block, kill"},
      {head + "path = 'x'\n" + head + "path = 'y'", "p.toml:6: id: a is taken"},
      {head + "path = 'x'\naction = 'log'\n[rules]\na = 'kill'", "set twice"},
      {"[[add_rules]]\nid = 'cron.crontab'\ncategory = 'CRON'\npath = 'x'", "is taken"},
      {"[[add_rules]]\nid = 'a'\npath = 'x'", "needs the key `category`"},
      {"[add_rules]\nid = 'a'", "[[add_rules]]"},
  };
  for (const auto& [toml, cause] : causes) EXPECT_THAT(problem(issue_from(toml)), HasSubstr(cause)) << toml;
}

TEST_F(Issuer, TheStrictTiersWidenStepByStep) {
  const Policy student = issue({.tier = "student"}).value();
  EXPECT_THAT(student.tools, AllOf(Contains("memory_search"), Not(Contains("memory_remember"))));
  EXPECT_THAT(student.read_roots, ElementsAre(scratch.path("ws/data")));
  EXPECT_THAT(student.write_roots, IsEmpty());
  const Policy intern = issue({.tier = "intern"}).value();
  EXPECT_THAT(intern.write_roots, ElementsAre("/tmp/agent/" + intern.run_id));
  EXPECT_THAT(intern.allowed_hosts, IsEmpty());
  const Policy supervised = issue({.tier = "Supervised"}).value();
  EXPECT_THAT(supervised.tools, AllOf(Contains("memory_search"), Contains("browser_click")));
  EXPECT_THAT(supervised.write_roots, Contains(scratch.path("ws/data/uploads")));
  EXPECT_THAT(supervised.allowed_hosts, Contains("pypi.org"));
  const Policy autonomous = issue({.tier = "autonomous"}).value();
  EXPECT_THAT(autonomous.tools, ElementsAre("*"));
  EXPECT_EQ(autonomous.actions.at("CRON"), Action::kill);
  const Json caps = policy_to_json(autonomous);
  EXPECT_EQ(Json({caps["max_tool_calls"], caps["max_exec_seconds"], caps["max_bytes_written"],
                  caps["max_cost_usd"]}),
            Json({200, 600, 104857600, 5}));
}

TEST_F(Issuer, CodingIsTheDefault) {
  const Policy policy = issue().value();
  EXPECT_THAT(policy.write_roots, Contains(scratch.path("ws")));
  EXPECT_EQ(policy.caps.tool_calls, 10'000);
  EXPECT_EQ(policy.actions.at("CRON"), Action::block);
  EXPECT_EQ(policy.actions.at("CREDENTIAL"), Action::kill);
}

TEST_F(Issuer, ATiersRootThatIsALinkOutIsClosed) {
  std::filesystem::create_symlink("../outside", scratch.path("ws/data"));
  const Policy policy = issue({.tier = "student"}).value();
  EXPECT_THAT(policy.read_roots, IsEmpty());
  EXPECT_THAT(policy.notices, Contains(HasSubstr("is a link")));
}

TEST_F(Issuer, AFlagBeatsAVariableBeatsTheFile) {
  const std::string file = "max_tool_calls = 1";
  EXPECT_EQ(issue_from(file)->caps.tool_calls, 1);
  const ScopedVariable spec_name{"ATOM_SANDBOX_MAX_TOOL_CALLS", "2"};
  EXPECT_EQ(issue_from(file)->caps.tool_calls, 2);
  const ScopedVariable own_name{"BLASTWALL_MAX_TOOL_CALLS", "3"};
  EXPECT_EQ(issue_from(file)->caps.tool_calls, 3);
  EXPECT_EQ(issue_from(file, {.settings = {{"max_tool_calls", "4"}}})->caps.tool_calls, 4);
}

TEST_F(Issuer, AnUnreadableVariableIsAnErrorThatNamesIt) {
  for (const Setting& setting : all_settings()) {
    // These take any text, which those who use it check.
    if (std::holds_alternative<JudgeField>(setting.field) || setting.name == "image") continue;
    const std::string name =
        setting.name == "transaction" ? "ATOM_DMM_LEVEL5_ENABLED" : "ATOM_SANDBOX_" + uppercase(setting.name);
    const ScopedVariable variable{name, "flase"};
    EXPECT_THAT(problem(issue()), HasSubstr(name + ": can't read \"flase\""));
  }
}

TEST_F(Issuer, ReadsSizesAndRefusesNonsense) {
  const auto memory = [&](const char* text) { return issue({.settings = {{"max_memory", text}}}); };
  EXPECT_EQ(memory("1.5k")->caps.memory_bytes, 1536);
  EXPECT_EQ(memory(" 2 GiB")->caps.memory_bytes, 2ULL << 30);
  for (const char* text : {"0", "-1", "1.5", "1X", "nan", "inf", "1e30", "M", "1,5M"}) {
    EXPECT_THAT(problem(memory(text)), HasSubstr("--max-memory")) << text;
  }
}

TEST_F(Issuer, AFaultInAFileNamesFileLineAndSetting) {
  const auto expect = [&](const std::string& line, const std::string& message) {
    EXPECT_THAT(problem(issue_from("# comment\n" + line + "\n")), HasSubstr("p.toml:" + message));
  };
  expect("max_tool_cals = 5", "2: max_tool_cals: no such setting; did you mean max_tool_calls?");
  expect("max_memory = \"lots\"", "2: max_memory: can't read \"lots\"");
  expect("tier = student", "2: tier: not valid TOML");
  expect("tier = \"coding\"\nTIER = \"student\"", "2: tier: it is set twice");
  expect("read = \"a\"", "2: read: expected a list");
  expect("allow_hosts = [\"https://a.example/\"]", "2: allow_hosts: can't read");
  expect("env = [\"A=b\"]", "2: env: expected a variable's name");
  expect("version = 2", "2: version: this release reads version 1");
  expect("[rules]\n\"cron.crontap\" = \"log\"",
         "3: cron.crontap: no such rule or category; did you mean cron.crontab?");
  expect("[rules]\nCRON = \"off\"", "3: cron: can't read \"off\"");
  expect("[tenants.a]\nenabled = false", "3: enabled: a tenant can only narrow");
  std::string deep_key;
  for (int level = 0; level < 100'000; ++level) deep_key += "a.";
  expect(deep_key + "a = 1", "2: it is nested deeper");
}

TEST_F(Issuer, ReadsAFileAsPeopleSaveIt) {
  const Policy policy =
      issue_from(
          "\xEF\xBB\xBF\r\nTier = \"STUDENT\"\r\n\r\nread = [\"docs\", \"~/a\"]\r\n[rules]\r\n"
          "cron.crontab = \"Log\"\r\nexfil = \"block\"\r\n[tool_kinds]\r\nRun = \"shell\"")
          .value();
  EXPECT_EQ(policy.tier, Tier::student);
  EXPECT_THAT(policy.read_roots, AllOf(Contains(scratch.path("ws/docs")), Contains(scratch.path("home/a"))));
  EXPECT_EQ(policy.actions.at("cron.crontab"), Action::log);
  EXPECT_EQ(policy.actions.at("EXFIL"), Action::block);
  EXPECT_EQ(policy.tool_kinds.at("Run"), "shell");
  EXPECT_THAT(problem(issue_from(std::string{"#\0\n\0", 4})), HasSubstr("UTF-16"));
}

TEST_F(Issuer, AWorkspacesFileCountsOnlyAsItWasTrusted) {
  scratch.write("ws/blastwall.toml", "tier = \"student\"");
  EXPECT_THAT(problem(issue()), HasSubstr("blastwall trust"));
  ASSERT_TRUE(trust_workspace(scratch.path("ws"), rule_ids));
  EXPECT_EQ(issue()->tier, Tier::student);
  scratch.write("ws/blastwall.toml", "tier = \"coding\"");
  EXPECT_THAT(problem(issue()), HasSubstr("has changed"));
}

TEST_F(Issuer, NoGrantFollowsAPlantedLinkOrOpensTheState) {
  std::filesystem::create_symlink("../home", scratch.path("ws/vendor"));
  EXPECT_THAT(problem(issue_from("read = [\"vendor\"]")), HasSubstr("a link out of the workspace"));
  EXPECT_THAT(problem(issue({.read = {scratch.write("state/f", "")}})), HasSubstr("own state"));
}

TEST_F(Issuer, ATenantNarrowsAndCannotWiden) {
  const std::string file = R"(max_tool_calls = 10
allow_hosts = ["*.a.example", "b.example:443"]
[tenants.acme]
max_tool_calls = 99
max_cost_usd = 1
tools = ["bash"]
write = ["src", "/srv"]
env = ["TOKEN"]
allow_hosts = ["x.a.example:80", "b.example", "c.example"]
)";
  const Policy unapplied = issue_from(file, {.tenant = "acme"}).value();
  EXPECT_THAT(unapplied.notices, Contains(HasSubstr("policy_tenant_override")));
  EXPECT_THAT(unapplied.tenant_tools, ElementsAre("*"));
  const ScopedVariable enabled{"ATOM_SANDBOX_POLICY_TENANT_OVERRIDE", "true"};
  const Policy policy = issue_from(file, {.tenant = "acme"}).value();
  EXPECT_EQ(policy.caps.tool_calls, 10);
  EXPECT_EQ(policy.caps.cost_micros, kMillion);
  EXPECT_THAT(policy.tenant_tools, ElementsAre("bash"));
  EXPECT_THAT(policy.write_roots, ElementsAre(scratch.path("ws/src"), policy.scratch));
  EXPECT_THAT(policy.passed_variables, IsEmpty());
  EXPECT_THAT(policy.allowed_hosts, ElementsAre("x.a.example:80", "b.example:443"));
}

TEST_F(Issuer, ATenantCannotOpenAProtectedPathBeneathARoot) {
  const Policy policy =
      issue_from("policy_tenant_override = true\nread = [\"~\"]\n[tenants.a]\nread = [\"~/.ssh\", \"~/src\"]",
                 {.tenant = "a"})
          .value();
  EXPECT_THAT(policy.read_roots,
              AllOf(Contains(scratch.path("home/src")), Not(Contains(scratch.path("home/.ssh")))));
}

RC_GTEST_FIXTURE_PROP(Issuer, NoTenantGainsAPath, ()) {
  const auto paths = [] {
    return join(*rc::gen::container<Strings>(
                    rc::gen::element<std::string>("'/'", "'..'", "'.'", "'a'", "'a/b'", "'~'", "'/srv'")),
                ",");
  };
  const std::string file = concat("policy_tenant_override = true\nread = [", paths(),
                                  "]\n[tenants.t]\nread = [", paths(), "]\nwrite = [", paths(), "]");
  const Policy wide = issue_from(file).value();
  const Policy narrow = issue_from(file, {.tenant = "t"}).value();
  for (const std::string& root : narrow.write_roots)
    RC_ASSERT(root == narrow.scratch || is_within_any(root, wide.write_roots));
  for (const std::string& root : narrow.read_roots) {
    RC_ASSERT(root == narrow.scratch || is_within_any(root, wide.read_roots) ||
              is_within_any(root, wide.write_roots));
  }
}

TEST_F(Issuer, APolicySurvivesStorageAndALaterOneIsRefused) {
  Json stored =
      policy_to_json(issue_from("max_cost_usd = 0.07\nfs_enabled = false\n[rules]\nCRON = 'log'").value());
  const Policy loaded = policy_from_json(stored).value();
  EXPECT_EQ(loaded.caps.cost_micros, 70'000);
  EXPECT_EQ(policy_to_json(loaded), stored);
  Json without_network = stored;
  for (const char* key : {"llm", "judge_provider", "judge_url", "judge_model", "resolve", "secrets", "prices",
                          "image", "vm_per_call", "e2b_usd_per_hour"})
    EXPECT_EQ(without_network.erase(key), 1U);
  EXPECT_EQ(policy_to_json(policy_from_json(without_network).value()), stored);
  stored["version"] = 2;
  EXPECT_THAT(problem(policy_from_json(stored)), HasSubstr("later release"));
}

}  // namespace
}  // namespace blastwall
