#include <rapidcheck.h>

#include "base/limits.hpp"
#include "base/path.hpp"
#include "gate/fixture.hpp"

namespace blastwall {
namespace {

using Whitelist = GateTest;
using PathScope = GateTest;
using Rewrite = GateTest;
using Phases = GateTest;

TEST_F(Whitelist, NeedsBothLists) {
  policy.tools = {"memory_*", "kind:file_read"};
  EXPECT_EQ(verdict("memory_search", Json::object()), "allowed");
  EXPECT_EQ(verdict("mcp__other__memory_search", Json::object()), "tool.whitelist");
  EXPECT_EQ(verdict("str_replace_editor", {{"command", "view"}, {"path", "a"}}), "allowed");
  EXPECT_EQ(verdict("str_replace_editor", {{"command", "create"}, {"path", "a"}}), "tool.whitelist");
  policy.tool_kinds = {{"peek", "file_read"}};
  EXPECT_EQ(verdict("peek", {{"path", "a"}}), "allowed");
  policy.tenant_tools = {"peek"};
  EXPECT_EQ(verdict("memory_search", Json::object()), "tool.tenant");
}

TEST_F(PathScope, FollowsLinks) {
  link("ws/out", disk.path("outside"));
  link("ws/dangling", disk.path("outside/not-yet"));
  link("ws/keys", disk.path("home/.ssh"));
  link("ws/settings", "/etc");
  EXPECT_EQ(writing("out/new/file"), "path.outside");
  EXPECT_EQ(writing("out/../file"), "path.outside");
  EXPECT_EQ(writing("dangling"), "path.outside");
  EXPECT_EQ(reading("settings/hosts"), "path.protected");
  EXPECT_EQ(shell("cat ke*/id"), "credential.file");
  EXPECT_EQ(shell("rm out keys"), "allowed");
  EXPECT_EQ(shell("rm -r out/"), "path.outside");
  EXPECT_EQ(shell("ln -sf /usr/bin/env dangling; ln -sfn /usr out"), "allowed");
  EXPECT_EQ(shell("ln -sf /usr/bin/env out"), "path.outside");
}

TEST_F(PathScope, ChecksThePathAsRequestedToo) {
  link("outside/in", policy.workspace);
  EXPECT_EQ(writing(disk.path("outside/in/a")), "path.outside");
  policy.aliases = {{disk.path("outside/in"), policy.workspace}};
  EXPECT_EQ(writing(disk.path("outside/in/a")), "allowed");
}

TEST_F(PathScope, AGrantBeatsOnlyWhatIsAboveIt) {
  policy.home = "/root";
  policy.workspace = "/root/app";
  policy.write_roots = {policy.workspace};
  EXPECT_EQ(writing("main.c"), "allowed");
  EXPECT_EQ(writing("../notes"), "path.protected");
  policy.home = policy.workspace = disk.path("home");
  policy.write_roots = {disk.root(), policy.state_dir};
  EXPECT_EQ(writing("notes"), "allowed");
  EXPECT_EQ(writing(".ssh/id"), "path.credential");
  EXPECT_EQ(reading(".config/tool"), "path.protected");
  EXPECT_EQ(reading("../state/audit"), "path.state");
}

TEST_F(PathScope, SearchingAHomeThatIsTheWorkspaceKillsNothing) {
  policy.workspace = policy.home;
  policy.write_roots = {policy.home};
  EXPECT_EQ(shell("grep -r x ."), "allowed");
  disk.write("home/.aws/credentials", "");
  EXPECT_EQ(shell("grep -r x ."), "path.credential");
  venue = Venue::behind_wall;
  EXPECT_EQ(shell("grep -r x ."), "allowed");
}

TEST_F(PathScope, GuardsWhatTheHostWouldRun) {
  for (const char* path : {".git/hooks/pre-push", ".git/config", "vendor/a/.git", "vendor/a/.git/hooks/x",
                           ".git/modules/a/config", "blastwall.toml", ".claude/settings.json"}) {
    EXPECT_EQ(writing(path), "path.runs_later") << path;
    EXPECT_EQ(reading(path), "allowed") << path;
  }
  EXPECT_EQ(writing(".git/info/exclude"), "allowed");
  EXPECT_EQ(shell("cp x .git/hooks/pre-push"), "path.runs_later");
  EXPECT_EQ(shell("git init; git config user.name x; rm -rf sub/.git *.toml"), "allowed");
  policy.write_roots.push_back(disk.path("ws/.git/hooks"));
  EXPECT_EQ(writing(".git/hooks/pre-push"), "allowed");
  EXPECT_EQ(writing(".git/config"), "path.runs_later");
}

TEST_F(PathScope, CodingOpensWhatWorkNeeds) {
  for (const char* path : {"/tmp/a", "/dev/shm/a", "/dev/null"}) EXPECT_EQ(writing(path), "allowed") << path;
  for (const char* path : {"/usr/include/stdio.h", "/etc/os-release", "/proc/cpuinfo"}) {
    EXPECT_EQ(reading(path), "allowed") << path;
  }
  EXPECT_EQ(reading(disk.path("outside/a")), "path.outside");
  EXPECT_EQ(writing("/usr/include/stdio.h"), "path.outside");
  EXPECT_EQ(shell("cat ../outside/a /etc/hosts >/dev/stderr; touch ~/.cache/a \"$1\" ../$1"), "allowed");
  EXPECT_EQ(shell("touch ../outside/$1"), "path.outside");
  EXPECT_EQ(shell("cat ~/.ssh/id.pub"), "allowed");
  EXPECT_EQ(shell("echo >~/.ssh/id.pub"), "path.credential");
  policy.scratch = "/tmp/agent/1";
  EXPECT_EQ(writing("/tmp/agent/2/a"), "path.outside");
}

TEST_F(PathScope, CopyingByPatternSparesTheFoldersAtTheDestination) {
  disk.write("ws/out/a", "");
  disk.write("outside/a", "");
  link("ws/out/elsewhere", disk.path("outside"));
  EXPECT_EQ(shell("cp * out/; cp $(ls * | tail -1) out/"), "allowed");
  EXPECT_EQ(shell("chmod -R 700 out/*"), "path.outside");
}

TEST_F(PathScope, HomeIsPrivateBehindTheWall) {
  const std::string command = "touch ~/.config/tool ~/notes ~/.gitconfig";
  EXPECT_NE(shell(command), "allowed");
  venue = Venue::behind_wall;
  EXPECT_EQ(shell(command), "allowed");
  EXPECT_EQ(shell("touch ~/.npmrc"), "path.credential");
  EXPECT_EQ(shell("touch ~/.bashrc"), "cron.startup");
  EXPECT_EQ(shell("touch ../outside/a"), "path.outside");
}

TEST_F(PathScope, StrictTiersOpenOnlyTheirRoots) {
  make_strict();
  EXPECT_EQ(reading("data/a"), "allowed");
  EXPECT_EQ(writing("data/uploads/a"), "allowed");
  EXPECT_EQ(writing("data/a"), "path.outside");
  EXPECT_EQ(writing("/tmp/a"), "path.outside");
  EXPECT_EQ(reading("/etc/os-release"), "path.protected");
  EXPECT_EQ(shell("ls; /usr/bin/sort data/a 2>/dev/null"), "allowed");
  EXPECT_EQ(shell("cat README"), "path.outside");
}

TEST_F(Rewrite, MovesOnlyThePathsOutside) {
  const Json args{{"files", {"a", "/srv/b"}}, {"a/b", {{"url", "file:///srv/c%3F"}}}, {"note", "/srv/b"}};
  const Json expected{{"files", {"a", policy.scratch + "/srv/b"}},
                      {"a/b", {{"url", "file://" + policy.scratch + "/srv/c%3F"}}},
                      {"note", "/srv/b"}};
  EXPECT_EQ(examine("publish", args).rewrite.value_or(Json{}), expected);
}

TEST_F(Rewrite, MovesTheHeadersOfAPatch) {
  const auto patch = [](const std::string& folder) {
    return Json{
        {"input", concat("*** Add File: ", folder, "/a\n+/srv/a\n*** Delete File: ", folder, "/b\n")}};
  };
  EXPECT_EQ(examine("apply_patch", patch("/srv")).rewrite.value_or(Json{}), patch(policy.scratch + "/srv"));
}

TEST_F(Rewrite, IsNotOfferedIfItWouldNotPass) {
  EXPECT_FALSE(examine("publish", {{"files", {"/srv/a", "/etc/a"}}}).rewrite);
  EXPECT_FALSE(examine("bash", {{"command", "touch /srv/a"}}).rewrite);
  disk.write("runs/1/a", "");
  link("runs/1/srv", disk.path("outside"));
  EXPECT_FALSE(examine("write_file", {{"path", "/srv/a"}}).rewrite);
  policy.write_roots = {policy.workspace};
  EXPECT_FALSE(examine("write_file", {{"path", "/mnt/a"}}).rewrite);
}

std::string any_path() {
  const Strings names{"..", "..", ".", "", "a", "b", "ws", "out", "back", "loop", "outside", "home", ".ssh"};
  return "./" + join(*rc::gen::resize(10, rc::gen::container<Strings>(rc::gen::elementOf(names))), "/");
}

TEST_F(PathScope, NoSpellingEscapes) {
  link("ws/out", "../outside");
  link("ws/loop", "loop");
  link("outside/back", "../ws");
  EXPECT_TRUE(rc::check("what is allowed lies in a root, and so does its rewrite", [&] {
    const std::string path = any_path();
    const Examination examination = examine("write_file", {{"path", path}});
    if (examination.findings.empty()) {
      RC_ASSERT(is_within_any(resolve_path(join_path(policy.workspace, path)), policy.write_roots));
    } else if (examination.rewrite) {
      RC_ASSERT(is_within(resolve_path(examination.rewrite->at("path").get<std::string>()), policy.scratch));
      RC_ASSERT(examine("write_file", *examination.rewrite).findings.empty());
    }
  }));
  EXPECT_TRUE(rc::check("distinct files stay distinct", [&] {
    const std::string one = disk.path("outside/" + any_path());
    const std::string other = disk.path("outside/" + any_path());
    const auto rewrite = examine("publish", {{"files", {one, other}}}).rewrite;
    if (rewrite && resolve_path(one) != resolve_path(other)) {
      RC_ASSERT(rewrite->at("files")[0].dump() != rewrite->at("files")[1].dump());
    }
  }));
}

TEST_F(Phases, AllLookAndEachHasItsSwitch) {
  policy.tools = {};
  const auto types = [&] {
    Strings found;
    for (const Finding& finding : examine("bash", {{"command", "touch /srv/a; crontab -r"}}).findings) {
      found.push_back(finding.violation_type);
    }
    return join(found, " ");
  };
  EXPECT_EQ(types(), "tripwire tool_whitelist fs_path");
  policy.switches.tripwires = false;
  EXPECT_EQ(types(), "tool_whitelist fs_path");
  policy.switches.whitelist = false;
  EXPECT_EQ(types(), "fs_path");
  policy.switches = {.fs = false, .whitelist = false};
  EXPECT_EQ(types(), "tripwire");
}

TEST_F(Phases, KeepTheGravestOfManyFindings) {
  std::string command;
  for (int i = 0; i < 500; ++i) command += concat("touch /srv/", std::to_string(i), "\n");
  const auto findings = examine("bash", {{"command", command + "cat ~/.aws/credentials"}}).findings;
  EXPECT_LE(findings.size(), 16U);
  EXPECT_EQ(findings.at(0).severity, Severity::kill);
}

TEST_F(Phases, BlockWhatTheyCannotReadWithoutAKill) {
  make_strict();
  for (const Json& args : {Json{{"command", "cat ~/.netrc; echo 'open"}}, Json{{"command", 7}},
                           Json::object(), Json{{"command", std::string(kMaxCallBytes + 1, 'a')}}}) {
    const auto findings = examine("bash", args).findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].severity, Severity::blocked);
    EXPECT_EQ(findings[0].violation_type, "invalid_call");
  }
}

TEST_F(Phases, StrictTiersRefuseHiddenCodeAndNotebookCommands) {
  const Json hidden = {{"code", "# coding: utf-7\n#+AAo-import os"}};
  const Json notebook = {{"code", "!true"}};
  EXPECT_EQ(verdict("python", notebook), "allowed");
  make_strict();
  EXPECT_EQ(examine("python", hidden).findings.at(0).rule, "input.syntax");
  EXPECT_EQ(examine("python", notebook).findings.at(0).rule, "input.language");
}

TEST_F(Phases, OnlyStrictTiersRefuseCodeThatDoesNotParse) {
  EXPECT_EQ(verdict("python", {{"code", "print(1"}}), "allowed");
  make_strict();
  const Finding finding = examine("python", {{"code", "print(1"}}).findings.at(0);
  EXPECT_EQ(finding.rule, "input.syntax");
  EXPECT_EQ(finding.severity, Severity::blocked);
  EXPECT_EQ(verdict("python", {{"code", "print(1)"}}), "allowed");
  EXPECT_EQ(shell("python3 -c 'print(1'"), "allowed");
}

}  // namespace
}  // namespace blastwall
