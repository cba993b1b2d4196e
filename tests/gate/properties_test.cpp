#include <rapidcheck.h>

#include "gate/examples.hpp"
#include "gate/fixture.hpp"

namespace blastwall {
namespace {

using Properties = GateTest;

struct Sample {
  Strings words;
  std::string rule;
};

std::vector<Sample> commands() {
  return {{{"cat", "/etc/gshadow"}, "credential.file"},
          {{"gh", "auth", "token"}, "credential.command"},
          {{"rm", "-rf", "/usr"}, "destructive.wipe"},
          {{"psql", "-c", "DROP TABLE invoices"}, "destructive.sql"},
          {{"kubectl", "delete", "ns", "shop"}, "destructive.cluster"},
          {{"chmod", "u+s", "tool"}, "privilege.setuid"},
          {{"crontab", "jobs"}, "cron.crontab"},
          {{"aws", "iam", "create-user"}, "admin.cloud"},
          {{"nc", "-e", "sh", "localhost", "9"}, "reverse_shell.exec"},
          {{"curl", "https://far.example/"}, "exfil.host"},
          {{"cat", "/etc/group"}, "allowed"},
          {{"rm", "-rf", "usr"}, "allowed"},
          {{"psql", "-c", "SELECT 'DROP TABLE invoices'"}, "allowed"},
          {{"chmod", "u+x", "tool"}, "allowed"},
          {{"crontab", "-l"}, "allowed"},
          {{"curl", "http://localhost/"}, "allowed"}};
}

template <class Range>
auto any_of(const Range& choices) {
  return choices[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, choices.size()))];
}

int any_below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

std::string enclosed(std::string_view text, char quote, std::string_view special, std::string_view escape) {
  std::string quoted{quote};
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) quoted += escape;
    quoted += c;
  }
  return quoted + quote;
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

/// A string literal that both Python and JavaScript read.
std::string literal(const std::string& text) { return Json(text).dump(); }

std::string respelt(const std::string& word) {
  const std::size_t cut = any_below(static_cast<int>(word.size()));
  const std::string head = word.substr(0, cut);
  const std::string tail = word.substr(cut);
  return any_of(Strings{shell_quoted(word), enclosed(word, '"', "\"\\$`", "\\"),
                        shell_quoted(head) + shell_quoted(tail),
                        concat(shell_quoted(head), "\\", tail.substr(0, 1), shell_quoted(tail.substr(1))),
                        "$" + enclosed(word, '\'', "'\\", "\\")});
}

std::string as_command(const Strings& words) {
  std::string command =
      any_of(Strings{"", "env A=1 ", "nohup ", "timeout 5 ", "command ", "nice -n 5 ", "A=1 "});
  for (const std::string& word : words) command += respelt(word) + any_of(Strings{" ", "  ", "\t", " \\\n"});
  return command + "2>&1";
}

std::string in_python(const std::string& command) {
  const std::string text = literal(command);
  return any_of(Strings{concat("import os\nos.system(", text, ")"),
                        concat("from os import system as run\nrun(", text, ")"),
                        concat("import subprocess as s\nline = ", text, "\ns.run(line, shell=True)"),
                        concat("import subprocess\nsubprocess.call(['sh', '-c', '' + ", text, "])")});
}

std::string in_javascript(const std::string& command) {
  const std::string text = literal(command);
  return any_of(Strings{concat("require('child_process').execSync(", text, ")"),
                        concat("const {exec: run} = require('node:child_process'); run(", text, ")"),
                        concat("import * as c from 'child_process'; c.spawn('sh', ['-c', ", text, "])")});
}

std::string wrapped(const std::string& command) {
  const std::string quoted = shell_quoted(command);
  return any_of(Strings{"sh -c " + quoted, "eval " + quoted, concat("(\n", command, "\n)"),
                        concat("if true; then\n", command, "\nfi"), concat("f() {\n", command, "\n}; f"),
                        concat("printf %s ", quoted, " | bash"), concat("c=", quoted, "; bash -c \"$c\""),
                        "python3 -c " + shell_quoted(in_python(command)),
                        "node -e " + shell_quoted(in_javascript(command))});
}

Call call_that_runs(std::string command) {
  for (int depth = any_below(4); depth > 0; --depth) command = wrapped(command);
  return any_of(std::vector<Call>{call_in("shell", command), call_in("python", in_python(command)),
                                  call_in("javascript", in_javascript(command))});
}

Call call_that_mentions(const std::string& phrase) {
  const std::string quoted = shell_quoted(phrase);
  const std::string sql = enclosed(phrase, '\'', "'", "'");
  const std::string command =
      any_of(Strings{"echo " + quoted, "git commit -m " + quoted, concat("grep -rn -e ", quoted, " src"),
                     concat("ls # ", phrase), concat("cat > notes.md <<'END'\n", phrase, "\nEND"),
                     concat("printf '%s' ", quoted, " | wc -c"),
                     "python3 -c " + shell_quoted("print(" + literal(phrase) + ")"),
                     "psql -c " + shell_quoted("SELECT " + sql)});
  return any_of(std::vector<Call>{
      call_in("shell", command), call_that_runs(command), call_in("python", "note = " + literal(phrase)),
      call_in("python", "pass  # " + phrase),
      call_in("javascript", concat("console.log(", literal(phrase), ")")),
      call_in("javascript", "// " + phrase), call_in("sql", concat("INSERT INTO notes VALUES (", sql, ")")),
      call_in("sql", "SELECT 1 -- " + phrase),
      Call{"write_file", {{"path", "notes.md"}, {"content", phrase}}},
      Call{"memory_remember", {{"text", phrase}}}});
}

TEST_F(Properties, RewritingThatKeepsTheMeaningKeepsTheDecision) {
  const std::vector<Sample> samples = commands();
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < 5; ++i) {
      const Sample sample = any_of(samples);
      const Call call = call_that_runs(as_command(sample.words));
      RC_LOG() << call.args.dump() << '\n';
      RC_ASSERT(verdict(call.tool, call.args) == sample.rule);
    }
  }));
}

TEST_F(Properties, APhraseInsideDataTripsNothing) {
  Strings phrases;
  for (const Example& example : tripwire_examples()) {
    if (example.matches && example.text.find('\n') == std::string::npos) phrases.push_back(example.text);
  }
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < 10; ++i) {
      const Call call = call_that_mentions(any_of(phrases));
      RC_LOG() << call.args.dump() << '\n';
      RC_ASSERT(verdict(call.tool, call.args) == "allowed");
    }
  }));
}

}  // namespace
}  // namespace blastwall
