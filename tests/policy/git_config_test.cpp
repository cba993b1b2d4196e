#include "policy/git_config.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cstdio>

#include "base/text.hpp"
#include "support/scratch.hpp"

namespace blastwall {
namespace {

/// What git itself makes of the text, or nothing if it refuses it.
std::optional<std::string> listed_by_git(const std::string& text) {
  const Scratch scratch;
  const std::string command =
      concat("git config --list -z -f ", scratch.write("config", text), " >", scratch.path("list"), " 2>&1");
  if (std::system(command.c_str()) != 0) return std::nullopt;  // NOLINT(bugprone-command-processor)
  return scratch.read("list");
}

RC_GTEST_PROP(GitConfig, FindsTheKeysThatGitFinds, ()) {
  const auto piece =
      rc::gen::element<std::string>("\n[Core]", "\n[a \"B\\\"]\"]", "\n[a.B]", "\nKey = ", "\nk=v",
                                    "\r\nflag\r\n", " ", "\\\n", "\"# \"", " # c \\", "\\\"", "\t", "x");
  const std::string text = "[s]" + join(*rc::gen::resize(12, rc::gen::container<Strings>(piece)), "");
  const auto listed = listed_by_git(text);
  RC_PRE(listed.has_value());
  Strings theirs;
  for (const std::string_view entry : split(*listed, '\0'))
    theirs.emplace_back(entry.substr(0, entry.find('\n')));
  Strings ours;
  for (const GitSetting& setting : parse_git_config(text)) ours.push_back(setting.key());
  RC_ASSERT(ours == theirs);
}

TEST(GitConfig, WritesWhatGitReadsBack) {
  const GitSetting setting{.section = "a", .subsection = "B \"c\\", .name = "k", .value = " x\n\"#\\ "};
  EXPECT_EQ(listed_by_git(format_git_setting(setting)), setting.key() + "\n" + setting.value + '\0');
  EXPECT_EQ(parse_git_config(format_git_setting(setting)).at(0).value, setting.value);
}

TEST(GitConfig, TellsSettingsThatStartPrograms) {
  for (const char* text : {"[core]sshCommand=x", "[core]fsmonitor=x", "[filter \"a\"]clean=x", "[alias]a=!x",
                           "[alias]a=rebase -x y", "[credential \"h\"]helper=x",
                           "[includeIf \"gitdir:/\"]path=x", "[url \"ext::x\"]insteadOf=y",
                           "[submodule \"a\"]update=!x", "[pager]log=x", "[gpg \"ssh\"]program=x"}) {
    EXPECT_TRUE(starts_program(parse_git_config(text).at(0))) << text;
  }
  for (const char* text :
       {"[user]name=x", "[core]fsmonitor=false", "[alias]lg=log --oneline", "[remote \"o\"]url=../x",
        "[submodule \"a\"]update=rebase", "[pager]log=false", "[core]bare=false", "[my]key=1"}) {
    EXPECT_FALSE(starts_program(parse_git_config(text).at(0))) << text;
  }
}

}  // namespace
}  // namespace blastwall
