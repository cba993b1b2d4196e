#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/path.hpp"
#include "base/path_resolver.hpp"
#include "base/secret_names.hpp"
#include "support/scratch.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

std::string problem_with(const std::string& json) {
  const auto parsed = parse_json(json);
  return parsed ? "" : parsed.error().message;
}

TEST(Json, ReadsWhatTheLibraryReads) {
  const std::string text = R"({"a":[1,-2,3.5,{"b":null},[[]]],"c":{"a":true},"d":"\u00e9"})";
  EXPECT_EQ(parse_json(text).value(), Json::parse(text));
}

// Plain text has a reader of its own, so each of these lies at an edge of what is plain.
TEST(Json, AgreesWithTheLibraryAtTheEdges) {
  for (const char* text : {"0",
                           "-0",
                           "01",
                           "-",
                           "1e3",
                           "1.",
                           "18446744073709551615",
                           "18446744073709551616",
                           "-9223372036854775809",
                           "tru",
                           "truee",
                           "[1,]",
                           "[,1]",
                           R"({"a":1,})",
                           R"({"a"1})",
                           "{1:2}",
                           " [ ] ",
                           "\t{\r\n}",
                           "[1}",
                           "",
                           R"("\b\f\n\r\t\/\\\"")",
                           R"("\x")",
                           R"("\u0041")",
                           R"("\ud83d")",
                           "\"\t\"",
                           "\"\x7f\"",
                           "\"\xff\"",
                           "\"é\"",
                           R"("open\)"}) {
    const Json expected = Json::parse(text, nullptr, false);
    const auto parsed = parse_json(text);
    ASSERT_EQ(parsed.has_value(), !expected.is_discarded()) << text;
    if (parsed) {
      EXPECT_EQ(parsed->dump(), expected.dump()) << text;
    }
  }
}

TEST(Json, RefusesAmbiguousOrDeepInput) {
  EXPECT_THAT(problem_with(R"({"a":{"b":1,"\u0062":2}})"), HasSubstr("duplicate key"));
  EXPECT_THAT(problem_with(R"({"a":"x\u0000y"})"), HasSubstr("NUL"));
  EXPECT_THAT(problem_with("{}\0{}"s), HasSubstr("NUL"));
  EXPECT_THAT(problem_with("{} {}"), HasSubstr("not valid JSON"));
  EXPECT_EQ(problem_with(std::string(200, '[') + std::string(200, ']')), "");
  EXPECT_THAT(problem_with(std::string(201, '[') + std::string(201, ']')), HasSubstr("depth limit"));
}

TEST(Json, NeverQuotesAValue) {
  EXPECT_THAT(problem_with(R"({"password":"made-up-1)"), testing::Not(HasSubstr("made-up-1")));
}

TEST(Path, NormalizesWithoutTheDisk) {
  EXPECT_EQ(normalize_path("/a//b/./c/../d/"), "/a/b/d");
  EXPECT_EQ(normalize_path("/../.."), "/");
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
}

TEST(Path, ResolvesLinksAsTheKernelDoes) {
  const Scratch scratch;
  std::filesystem::create_symlink("../outside", scratch.path("ws/out"));
  std::filesystem::create_symlink(scratch.path("home/new"), scratch.path("ws/dangling"));
  std::filesystem::create_symlink("loop", scratch.path("ws/loop"));
  EXPECT_EQ(resolve_path(scratch.path("ws/out/../home")), scratch.path("home"));
  EXPECT_EQ(resolve_path(scratch.path("ws/dangling/f")), scratch.path("home/new/f"));
  EXPECT_EQ(resolve_path(scratch.path("ws/missing/../out/f")), scratch.path("outside/f"));
  EXPECT_EQ(resolve_path(scratch.path("ws/loop")), scratch.path("ws/loop"));
}

TEST(Path, AResolverWithAMemoryGivesTheSameAnswers) {
  const Scratch scratch;
  scratch.write("outside/file", "x");
  std::filesystem::create_symlink("../outside", scratch.path("ws/out"));
  std::filesystem::create_symlink(scratch.path("home/new"), scratch.path("ws/dangling"));
  std::filesystem::create_symlink("loop", scratch.path("ws/loop"));
  PathResolver resolver;
  for (int round = 0; round < 2; ++round) {
    for (const char* name : {"ws", "ws/out/file", "ws/out/file/beneath", "ws/out/../home", "ws/dangling",
                             "ws/missing/../out/file", "ws/loop", "ws/loop/beneath"}) {
      const std::string path = scratch.path(name);
      EXPECT_EQ(resolver.resolve(path).path, resolve_path(path)) << name;
      EXPECT_EQ(resolver.resolve(path).exists, exists(path)) << name;
    }
  }
  const std::vector<Link> links = resolver.links_in(scratch.path("ws/out/file"));
  ASSERT_EQ(links.size(), 1);
  EXPECT_EQ(links[0].path, scratch.path("ws/out"));
  EXPECT_EQ(links[0].target, scratch.path("outside"));
}

TEST(Files, RemovesATreeButNotWhatItLinksTo) {
  const Scratch scratch;
  scratch.write("outside/kept", "x");
  scratch.write("ws/locked/f", "x");
  std::filesystem::create_symlink("../outside", scratch.path("ws/out"));
  chmod(scratch.path("ws/locked").c_str(), 0);
  ASSERT_TRUE(remove_tree(scratch.path("ws")));
  EXPECT_FALSE(exists(scratch.path("ws")));
  EXPECT_EQ(scratch.read("outside/kept"), "x");
}

TEST(Files, RefusesAPipeAndALargeFile) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo(scratch.path("pipe").c_str(), 0600), 0);
  EXPECT_THAT(read_file(scratch.path("pipe"), 9).error().message, HasSubstr("not a regular file"));
  EXPECT_THAT(read_file(scratch.write("f", "12345"), 4).error().message, HasSubstr("limit"));
}

TEST(Text, ShowsControlCharactersAsText) {
  EXPECT_EQ(printable("caf\xC3\xA9\x1B[2J\n\xC2\x9B\xFF"), "caf\xC3\xA9\\x1b[2J\\x0a\\xc2\\x9b\\xff");
}

RC_GTEST_PROP(Text, AWildcardMatchesWhatItReplaces, (const std::string& a, const std::string& b)) {
  RC_PRE(a.find('*') == std::string::npos);
  RC_ASSERT(matches_wildcard(a + "*" + a, a + b + a));
  RC_ASSERT(!matches_wildcard(a + "x*" + a, a + a));
}

TEST(Hash, MatchesThePublishedVector) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_TRUE(is_uuid(new_uuid()));
  EXPECT_FALSE(is_uuid("../" + new_uuid().substr(3)));
}

TEST(SecretNames, TellsSecretsFromLookAlikes) {
  for (const char* name :
       {"AWS_SECRET_ACCESS_KEY", "apiKey", "GITHUB_TOKEN", "PGPASSWORD", "x-api-key", "DB_PASS"}) {
    EXPECT_TRUE(is_secret_name(name)) << name;
  }
  for (const char* name :
       {"MAX_TOKENS", "KEY", "PWD", "TOKEN_FILE", "TOKENIZERS_PARALLELISM", "sort_key", ""}) {
    EXPECT_FALSE(is_secret_name(name)) << name;
  }
}

}  // namespace
}  // namespace blastwall
