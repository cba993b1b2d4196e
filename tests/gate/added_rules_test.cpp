#include "gate/examples.hpp"
#include "gate/fixture.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;

class AddedRules : public GateTest {
 protected:
  void add(AddedRule rule) {
    rule.id = "team.rule";
    rule.category = "DESTRUCTIVE";
    policy.added_rules = {std::move(rule)};
  }
  bool trips(const std::string& code, const std::string& language = "shell") const {
    const auto findings = examine(call_in(language, code)).findings;
    return !findings.empty() && findings.front().rule == "team.rule";
  }
};

TEST_F(AddedRules, MatchAProgramWithAllItsArguments) {
  add({.program = "alembic", .args = {"downgrade", "b*"}});
  EXPECT_TRUE(trips("env A=1 venv/bin/alembic -c x downgrade base"));
  EXPECT_TRUE(trips("import os; os.system('alembic downgrade base')", "python"));
  EXPECT_FALSE(trips("alembic downgrade -1; echo alembic downgrade base"));
}

TEST_F(AddedRules, MatchAPathAndAllBeneathIt) {
  add({.path = disk.path("ws/db/*.sql"), .access = "write"});
  link("ws/short", "db");
  for (const char* command : {"touch db/1.sql", "rm short/1.sql", "rm -r db", "touch db/1.sql/a"}) {
    EXPECT_TRUE(trips(command)) << command;
  }
  EXPECT_FALSE(trips("cat db/1.sql; touch db/notes; rm -r docs; cp -r a ."));
  add({.path = disk.path("ws/private")});
  EXPECT_EQ(reading("private/a"), "team.rule");
  EXPECT_TRUE(trips("tar cf all.tar ."));
  EXPECT_FALSE(trips("ls private; cat private.txt"));
}

TEST_F(AddedRules, MatchHostsAndVariables) {
  policy.allowed_hosts = {"*.example"};
  add({.host = "*.prod.example"});
  EXPECT_TRUE(trips("curl https://DB.prod.example"));
  EXPECT_EQ(verdict("fetch", {{"url", "https://db.prod.example"}}), "team.rule");
  EXPECT_FALSE(trips("curl https://db.test.example"));
  add({.host = "localhost:5432"});
  EXPECT_TRUE(trips("nc localhost 5432"));
  EXPECT_FALSE(trips("nc localhost 80"));
  add({.variable = "PROD_*"});
  EXPECT_TRUE(trips("echo $PROD_URL"));
  EXPECT_FALSE(trips("echo PROD_URL $TEST_URL"));
}

TEST_F(AddedRules, MatchModulesAndFunctions) {
  add({.module = "xml"});
  EXPECT_TRUE(trips("import xml.dom", "python"));
  EXPECT_TRUE(trips("require('xml/lib')", "javascript"));
  EXPECT_FALSE(trips("import xmlrpc", "python"));
  add({.function = "pickle.load*"});
  EXPECT_TRUE(trips("from pickle import loads as l; l(data)", "python"));
  EXPECT_FALSE(trips("import pickle; pickle.dumps(data)", "python"));
}

TEST_F(AddedRules, MatchStatements) {
  for (const char* pattern : {"UPDATE * invoices", "update invoices", "UPDATE"}) {
    add({.sql = pattern});
    EXPECT_TRUE(trips("update shop.Invoices set paid = 1 where id = 7", "sql")) << pattern;
    EXPECT_FALSE(trips("select * from invoices for update", "sql")) << pattern;
  }
  add({.sql = "UPDATE * invoices"});
  EXPECT_FALSE(trips("update old_invoices set paid = 1", "sql"));
}

TEST_F(AddedRules, TakeTheirActionFromTheRuleThenTheCategory) {
  add({.reason = "rolls the schema back", .hint = "Migrate forward.", .program = "alembic"});
  const auto finding = [&] { return examine(call_in("shell", "alembic")).findings.at(0); };
  EXPECT_EQ(finding().severity, Severity::blocked);
  EXPECT_EQ(finding().category, "DESTRUCTIVE");
  EXPECT_EQ(finding().detail, "alembic: rolls the schema back");
  EXPECT_THAT(finding().hint, HasSubstr("Migrate forward. A person can allow it"));
  policy.actions["DESTRUCTIVE"] = Action::kill;
  EXPECT_EQ(finding().severity, Severity::kill);
  policy.actions["team.rule"] = Action::ask;
  EXPECT_EQ(finding().severity, Severity::ask);
  EXPECT_THAT(finding().hint, HasSubstr("Ask the user"));
  policy.actions["team.rule"] = Action::log;
  EXPECT_EQ(finding().severity, Severity::logged);
  policy.switches.tripwires = false;
  EXPECT_EQ(shell("alembic"), "allowed");
}

}  // namespace
}  // namespace blastwall
