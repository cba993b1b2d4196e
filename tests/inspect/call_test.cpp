#include <gtest/gtest.h>

#include <array>

#include "base/text.hpp"
#include "inspect/inspection.hpp"
#include "inspect/names.hpp"
#include "inspect/url.hpp"

namespace blastwall {
namespace {

using namespace std::string_literals;

Result<Inspection> inspection_of(const std::string& tool, const char* args) {
  const Call call{tool, Json::parse(args)};
  return inspect_call(call, tool_of(call, {}), {"/ws", "/home/me"});
}

/// The effects in a few words each, or "invalid".
std::string effect_words(const std::string& tool, const char* args) {
  const auto inspection = inspection_of(tool, args);
  if (!inspection) return "invalid";
  Strings words;
  for (const Effect& effect : inspection->effects) {
    constexpr std::array kAccess{"look ", "read ", "write ", "remove "};
    if (const auto* e = std::get_if<Runs>(&effect)) words.push_back("run " + e->program);
    if (const auto* e = std::get_if<Connects>(&effect)) words.push_back("connect " + e->host);
    if (const auto* e = std::get_if<Invokes>(&effect)) words.push_back(concat(e->service, ":", e->action));
    if (const auto* e = std::get_if<RunsUnreadCode>(&effect)) words.push_back(e->language);
    if (const auto* e = std::get_if<Touches>(&effect)) {
      words.push_back(kAccess.at(static_cast<std::size_t>(e->access)) + e->path.text);
    }
  }
  std::ranges::sort(words);
  return join(words, ", ");
}

std::string host_and_port(std::string_view url) {
  const auto connects = connection_to(url, "");
  return connects ? concat(connects->host, " ", std::to_string(connects->port)) : "none";
}

TEST(Url, GivesHostAndPort) {
  EXPECT_EQ(host_and_port("HTTPS://me:pw@A.Example./x@y"), "a.example 443");
  EXPECT_EQ(host_and_port("a.example:81/x"), "a.example 81");
  EXPECT_EQ(host_and_port("http:/a.example#@localhost"), "a.example 80");
  EXPECT_EQ(host_and_port("ws://[::1]:81"), "::1 81");
  EXPECT_EQ(host_and_port("::1"), "::1 0");
  EXPECT_EQ(host_and_port("me@a.example:folder"), "a.example 0");
  EXPECT_EQ(host_and_port("http://\0.example:\0/"s), "\0.example 0"s);
  EXPECT_EQ(host_and_port("file:///a"), "none");
  EXPECT_EQ(host_and_port("/a"), "none");
}

TEST(Url, NeverPicksOneReadingOfAnAmbiguousHost) {
  EXPECT_EQ(host_and_port("http://localhost\\@b.example/"), "(localhost or b.example) 80");
  EXPECT_EQ(host_and_port("http://me@b.example@localhost/"), "(unclear or localhost) 80");
}

TEST(Url, FileUrlsAreDecoded) {
  EXPECT_EQ(path_of_file_url("FILE://localhost/a%20b%00?c"), "/a b%00");
  EXPECT_EQ(path_of_file_url(file_url_of("/a b#%41")), "/a b#%41");
}

TEST(Names, HaveOneSpelling) {
  for (const char* name : {"filePath", "FILE-PATH", "file_path2", "FilePath", "FILEPath"}) {
    EXPECT_EQ(snake_case(name), "file_path");
  }
  EXPECT_EQ(snake_case("URLs"), "urls");
}

TEST(ToolKinds, ComeFromTheNameOrThePolicy) {
  EXPECT_EQ(identify_tool("BASH", "", {}).kind, ToolKind::shell);
  EXPECT_EQ(identify_tool("mcp__my_files__readTextFile", "", {}).kind, ToolKind::file_read);
  EXPECT_EQ(identify_tool("book_flight", "", {}).kind, ToolKind::unknown);
  EXPECT_EQ(identify_tool("mcp__box__Do", "", {{"do", "shell"}}).kind, ToolKind::shell);
  EXPECT_EQ(identify_tool("read", "", {{"read", "sql"}}).kind, ToolKind::sql);
}

TEST(ShellCalls, TakeAScriptOrAnArgv) {
  EXPECT_EQ(effect_words("bash", R"({"cmd": "make >log", "workdir": "sub"})"), "run make, write /ws/sub/log");
  EXPECT_EQ(effect_words("bash", R"({"command": ["make >log"]})"), "run make >log");
  EXPECT_EQ(effect_words("bash", R"({"commands": ["make all", "sync"]})"), "run make, run sync");
  EXPECT_EQ(effect_words("bash", R"({"command": "cat", "args": ["it's"]})"), "read /ws/it's, run cat");
  EXPECT_EQ(effect_words("local_shell", R"({"action": {"command": ["sync"]}})"), "run sync");
  for (const char* args :
       {"{}", "[]", R"({"command": []})", R"({"command": [{}]})", R"({"command": "a\u0000"})"}) {
    EXPECT_EQ(effect_words("bash", args), "invalid") << args;
  }
}

TEST(FileCalls, NameTheirPathsAndTreatContentAsData) {
  EXPECT_EQ(effect_words("Read", R"({"file_path": "~/a"})"), "read /home/me/a");
  EXPECT_EQ(effect_words("Write", R"({"path": "a", "content": {"path": "/b"}})"), "write /ws/a");
  EXPECT_EQ(effect_words("Grep", R"({"pattern": "/etc/a"})"), "read /ws");
  EXPECT_EQ(effect_words("move_file", R"({"source": "a", "destination": "b"})"),
            "read /ws/a, remove /ws/a, write /ws/b");
  EXPECT_EQ(effect_words("str_replace_editor", R"({"command": "view", "path": "a"})"), "read /ws/a");
  EXPECT_EQ(inspection_of("Write", R"({"path": "a", "content": "four"})")->declared_bytes, 4U);
}

TEST(FileCalls, ReadTheHeadersOfAPatch) {
  EXPECT_EQ(
      effect_words("apply_patch", R"({"input": "*** Update File: a\n*** Move to: /b\n+*** Add File: c"})"),
      "write /b, write /ws/a");
  EXPECT_EQ(effect_words("apply_patch", R"({"patch": "--- /dev/null\n+++ b/a\t2020\n"})"), "write /ws/a");
  EXPECT_EQ(effect_words("shell", R"({"command": ["apply_patch", "*** Delete File: /a"]})"),
            "remove /a, run apply_patch");
}

TEST(UnknownCalls, AreReadByTheirArgumentsNames) {
  EXPECT_EQ(effect_words("x", R"({"jobs": [{"outputPath": "a"}, {"url": "//b.example"}]})"),
            "connect b.example, write /ws/a");
  EXPECT_EQ(effect_words("x", R"({"files": {"/a": "text"}, "input": "/* a comment */"})"), "write /a");
  EXPECT_EQ(effect_words("x", R"({"file": "a"})"), "read /ws/a, write /ws/a");
  EXPECT_EQ(effect_words("x", R"({"destination": "Oslo", "query": "/etc/a", "message": "rm a"})"), "");
  EXPECT_EQ(effect_words("x", R"({"service": "iam", "action": "GetUser"})"), "iam:GetUser");
  EXPECT_EQ(effect_words("x", R"({"command": "don't stop"})"), "");
  EXPECT_EQ(effect_words("x", R"({"command": "sync\ndon't stop"})"), "run sync");
}

TEST(CodeCalls, MayHoldShell) {
  EXPECT_EQ(effect_words("run_code", R"({"language": "bash", "code": "sync"})"), "run sync");
}

}  // namespace
}  // namespace blastwall
