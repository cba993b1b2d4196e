#include <gmock/gmock.h>

#include <set>

#include "base/limits.hpp"
#include "inspect/shell/words.hpp"
#include "inspect/summary.hpp"

namespace blastwall {
namespace {

using shell::single_quoted;
using test::inspected;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

Strings effects_of(const std::string& tool, const Json& args) {
  return test::summarize(inspected(tool, args).value().effects);
}
Strings effects_of(const std::string& script) { return test::summarize(test::effects_of_shell(script)); }

/// The language of the tool's own code, or "none".
std::string language_of(const std::string& tool, const char* args) {
  const Inspection inspection = inspected(tool, Json::parse(args)).value();
  if (!inspection.is_code_tool) return "none";
  if (inspection.sources.empty()) return "unread";
  return test::summarize(RunsCode{inspection.sources[0].language}).substr(5);
}

TEST(CodeTools, TakeTheLanguageFromTheirNameOrAnArgument) {
  EXPECT_EQ(language_of("python", R"({"code": "1", "language": "ruby"})"), "python");
  EXPECT_EQ(language_of("python_repl", R"({"query": "1"})"), "python");
  EXPECT_EQ(language_of("node", R"({"script": "1"})"), "javascript");
  EXPECT_EQ(language_of("typescript", R"({"code": "1"})"), "typescript");
  EXPECT_EQ(language_of("execute_sql", R"({"statement": "SELECT 1"})"), "sql");
  EXPECT_EQ(language_of("run_code", R"({"code": "1"})"), "python");
  EXPECT_EQ(language_of("run_code", R"({"code": "const a = 1;"})"), "javascript");
  EXPECT_EQ(language_of("run_code", R"({"code": "1", "language": "Node.js"})"), "javascript");
  EXPECT_EQ(language_of("run_code", R"({"code": "1", "language": "ruby"})"), "unread");
  EXPECT_EQ(language_of("run_code", R"({"code": "ls", "language": "bash"})"), "none");
}

TEST(UnknownTools, RunCodeOnlyIfTheirNameSaysSo) {
  EXPECT_EQ(language_of("mcp__postgres__query", R"({"query": "TABLE t"})"), "sql");
  EXPECT_EQ(language_of("report", R"({"sql": "SELECT 1"})"), "sql");
  EXPECT_EQ(language_of("db_execute", R"({"query": "DROP TABLE t"})"), "sql");
  EXPECT_EQ(language_of("jupyter_run_cell", R"({"code": "1"})"), "python");
  EXPECT_EQ(language_of("sandbox_exec", R"({"code": "1", "lang": "ts"})"), "typescript");
  EXPECT_EQ(language_of("web_search", R"({"query": "DROP TABLE t"})"), "none");
  EXPECT_EQ(language_of("mcp__postgres__search_docs", R"({"query": "DROP TABLE t"})"), "none");
  EXPECT_EQ(language_of("query_docs", R"({"query": "drop table syntax explained"})"), "none");
  EXPECT_EQ(language_of("format_sql", R"({"sql": "DROP TABLE t"})"), "none");
  EXPECT_EQ(language_of("create_gist", R"({"code": "1", "language": "python"})"), "none");
  EXPECT_EQ(language_of("execute_discount", R"({"code": "SPRING"})"), "none");
}

TEST(CodeTools, KeepAllTheirCodeInTheFirstSource) {
  const Inspection inspection =
      inspected("sql", {{"queries", {"SELECT 1 -- a", "DROP TABLE t"}}, {"params", {"DROP TABLE u"}}})
          .value();
  ASSERT_EQ(inspection.sources.size(), 1U);
  ASSERT_THAT(test::summarize(inspection.effects), testing::ElementsAre("SELECT", "DROP TABLE t"));
  const Place place = place_of(inspection.effects[1]);
  EXPECT_EQ(inspection.sources[0].text.substr(place.offset, place.length), "DROP TABLE t");
}

TEST(CodeTools, ReportOnlyTheirOwnSyntaxErrors) {
  EXPECT_TRUE(inspected("python", {{"code", "def ("}})->syntax_error);
  EXPECT_TRUE(inspected("python", {{"other", 1}})->syntax_error);
  EXPECT_FALSE(inspected("node", {{"code", "let a: number = 1"}})->syntax_error);
  EXPECT_FALSE(inspected("sql", {{"query", "\\! echo 'a"}})->syntax_error);
  EXPECT_THAT(effects_of("sql", {{"query", "\\! cat /x; sh -c '('; cat /y; ("}}),
              testing::IsSupersetOf({"read /x", "read /y", "unknowable"}));
  EXPECT_THAT(effects_of("python -c 'def ('"), Contains("unknowable"));
}

TEST(NestedCode, HasASourceThatPointsIntoItsParent) {
  const Inspection inspection = inspected("bash", {{"command", "true; psql -c '\\! cat /x'"}}).value();
  ASSERT_EQ(inspection.sources.size(), 3U);
  Strings texts;
  for (std::optional<Place> place = place_of(inspection.effects.back()); place;
       place = inspection.sources[place->source].within) {
    texts.push_back(inspection.sources[place->source].text.substr(place->offset, place->length));
  }
  EXPECT_THAT(texts, testing::ElementsAre("/x", "\\! cat /x", "'\\! cat /x'"));
  EXPECT_FALSE(inspection.is_code_tool);
}

TEST(NestedCode, InheritsFromTheCodeAroundIt) {
  EXPECT_THAT(effects_of("cd /a; sudo sqlite3 d '.shell rm b'"),
              testing::IsSupersetOf({"elevated rm b", "remove /a/b"}));
  EXPECT_THAT(effects_of("psql -c \"COPY t TO PROGRAM 'rm b'\""), Contains("remove ?/b"));
  EXPECT_THAT(effects_of("A=1 psql -c '\\! echo $A $B'"),
              testing::AllOf(Contains("variable B"), Not(Contains("variable A"))));
  EXPECT_THAT(effects_of("psql -c \"DROP TABLE $t\""), Contains("DROP TABLE ?"));
}

TEST(NestedCode, GoesBothWaysBetweenAllLanguages) {
  const std::string python = R"(import os; os.system("psql -c 'DROP TABLE t'"))";
  EXPECT_THAT(effects_of("python -c " + single_quoted(python)), Contains("DROP TABLE t"));
  EXPECT_THAT(effects_of("node", {{"code", concat("require('child_process').execFileSync('python', ['-c', ",
                                                  Json(python).dump(), "])")}}),
              Contains("DROP TABLE t"));
  EXPECT_THAT(effects_of("python", {{"code", "import subprocess\nsubprocess.run(['rm', 'b'], cwd='/a')"}}),
              Contains("remove /a/b"));
  EXPECT_THAT(effects_of("sql", {{"query", "DO $$open('/x')$$ LANGUAGE plpython3u"}}), Contains("read /x"));
}

TEST(NestedCode, KnowsADatabaseInMemory) {
  EXPECT_THAT(effects_of("sqlite3 :memory: 'DROP TABLE t'"), Contains("DROP TABLE t (temporary)"));
  EXPECT_THAT(effects_of("sqlite3 :memory: \"ATTACH 'a' AS a; DROP TABLE t\""), Contains("DROP TABLE t"));
  EXPECT_THAT(effects_of("sqlite3 <<E\n.open a\nDROP TABLE t\nE"), Contains("DROP TABLE t"));
}

TEST(NestedCode, HasPipelinesOfItsOwn) {
  std::map<std::string, int> pipelines;
  const Effects effects = test::effects_of_shell("psql -c '\\! a | b'; c | d; psql -c '\\! e | f'").value();
  for (const Effect& effect : effects) {
    if (const auto* runs = std::get_if<Runs>(&effect)) pipelines[runs->program] = runs->pipeline;
  }
  EXPECT_EQ(pipelines["a"], pipelines["b"]);
  EXPECT_EQ((std::set{pipelines["psql"], pipelines["a"], pipelines["c"], pipelines["e"]}).size(), 4U);
}

TEST(NestedCode, IsReadOnceHoweverOftenItRuns) {
  EXPECT_EQ(inspected("bash", {{"command", "for i in {1..50}; do psql -c 'SELECT 1'; done"}})->sources.size(),
            2U);
}

TEST(NestedCode, SharesOneDepthLimit) {
  const auto nested = [](int depth) {
    std::string code = "DROP TABLE t";
    for (int i = 0; i < depth; ++i)
      code = concat("DO $a", std::to_string(i), "$ ", code, " $a", std::to_string(i), "$");
    return effects_of("psql -c " + single_quoted(code));
  };
  EXPECT_THAT(nested(kMaxDepth - 2), Contains("DROP TABLE t"));
  EXPECT_THAT(nested(kMaxDepth + 1), Contains(HasSubstr("depth limit")));
}

}  // namespace
}  // namespace blastwall
