// The parser against shfmt, an independent parser of bash.

#include <gmock/gmock.h>

#include <array>
#include <cstdio>
#include <random>

#include "base/json.hpp"
#include "inspect/shell/syntax/tree.hpp"
#include "support/scratch.hpp"

namespace blastwall::shell {
namespace {

/// The simple commands of a script, sorted, each as its name and its number of words. Nothing if it is
/// rejected.
using Outline = std::optional<Strings>;

std::string entry(std::string_view name, std::size_t words) {
  return concat(name, "/", std::to_string(words));
}

void collect(const List& list, Strings& found);

void collect(const Parts& word, Strings& found) {
  for (const Part& part : word) {
    if (!part.expansion) continue;
    collect(part.expansion->subscript, found);
    collect(part.expansion->operand, found);
    collect(part.expansion->replacement, found);
    collect(part.expansion->commands, found);
  }
}

void collect(const Command& command, Strings& found) {
  if (command.kind == Command::Kind::simple && !command.words.empty()) {
    found.push_back(entry(plain_text(command.words[0]), command.words.size()));
  }
  for (const Parts& word : command.words) collect(word, found);
  for (const Assignment& assignment : command.assignments) {
    collect(assignment.subscript, found);
    for (const Parts& value : assignment.values) collect(value, found);
  }
  for (const Redirection& redirection : command.redirections) {
    collect(redirection.document ? *redirection.document : redirection.target, found);
  }
  for (const List& body : command.bodies) collect(body, found);
}

void collect(const List& list, Strings& found) {
  for (const Pipeline& pipeline : list) {
    for (const Command& command : pipeline.commands) collect(command, found);
  }
}

Outline our_outline(std::string_view script) {
  Arena arena;
  Budget budget;
  List commands;
  try {
    parse(script, commands, arena, budget);
  } catch (const SyntaxError&) {
    return std::nullopt;
  }
  Strings found;
  collect(commands, found);
  std::ranges::sort(found);
  return found;
}

void collect_calls(const Json& node, Strings& found) {
  if (node.is_object() && node.value("Type", "") == "CallExpr" && !node.value("Args", Json{}).empty()) {
    const Json& parts = node["Args"][0]["Parts"];
    const bool is_plain = parts.size() == 1 && parts[0]["Type"] == "Lit";
    found.push_back(entry(is_plain ? parts[0].value("Value", "") : "", node["Args"].size()));
  }
  if (!node.is_structured()) return;
  for (const Json& child : node) collect_calls(child, found);
}

/// What a command prints, if it succeeds.
std::optional<std::string> output_of(const std::string& command) {
  FILE* pipe =
      popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): the text is the test's own.
  if (!pipe) return std::nullopt;
  std::string output;
  std::array<char, 4096> block{};
  while (!feof(pipe) && !ferror(pipe))
    output.append(block.data(), fread(block.data(), 1, block.size(), pipe));
  return pclose(pipe) == 0 ? std::optional{output} : std::nullopt;
}

class AgainstShfmt : public testing::Test {
 protected:
  void SetUp() override {
    if (!output_of("command -v shfmt")) GTEST_SKIP() << "shfmt is not installed";
  }

  Outline their_outline(std::string_view script) const {
    const std::string path = scratch_.write("script", script);
    const auto json = output_of(concat("shfmt -ln bash --to-json 2>/dev/null <'", path, "'"));
    if (!json) return std::nullopt;
    Strings found;
    collect_calls(Json::parse(*json), found);
    std::ranges::sort(found);
    return found;
  }

 private:
  Scratch scratch_;
};

/// Makes valid scripts in which every construct can hold every other.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_{seed} {}

  /// In a form, `C` stands for a command, `L` for a list, `W` for a word, `N` for a name and `D` for a
  /// delimiter.
  std::string expand(std::string_view form, int depth) {
    std::string text;
    const std::string delimiter = "END" + std::to_string(++names_);
    for (const char c : form) {
      if (c == 'C') {
        text += expand(depth > 0 ? pick(kCommands) : "N", depth - 1);
      } else if (c == 'L') {
        text += expand(depth > 0 ? pick(kLists) : "N", depth - 1);
      } else if (c == 'W') {
        text += expand(depth > 0 ? pick(kWords) : "x", depth - 1);
      } else if (c == 'N') {
        text += "n" + std::to_string(++names_);
      } else {
        text += c == 'D' ? delimiter : std::string{c};
      }
    }
    return text;
  }

 private:
  static constexpr auto kLists =
      std::to_array<std::string_view>({"C", "C; C", "C\nC", "C && C || C", "C | C", "C |& C", "! C", "C & C",
                                       "C # ) `\nC", "C &&\n C", "C \\\n| C"});
  static constexpr auto kCommands = std::to_array<std::string_view>(
      {"N W W", "a=W N W", "N > W 2>&1 W", "a=(W W)", "( L )", "{ L; } < W",
       "if L; then L; elif L; then L; else L; fi", "while L; do L; done", "for a in W W; do L; done",
       "for ((;;)); do L; done", "case W in a|b) L;; (*) L;& esac", "{ N() { L; }; }",
       "[[ -n W && ( W == W ) ]]", "(( a < 1 ))", "N <<< W", "export a=W", "{ N <<D | N\n) $(N) '\nD\n}",
       "{ N <<-'D' x\n\t$(no)\n\tD\n}"});
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"x", "'a $(b) \"'", "\"a $( L ) '\"", "$( L )", "`N x`", "${a:-W}", "\"${a#b}\"", "$((1 + $(N x)))",
       "<( L )", "$'a\\'b'", "a\\ \\;b", "{a,b}*", "${a[1]}W", "a#b"});

  std::string_view pick(std::span<const std::string_view> forms) { return forms[random_() % forms.size()]; }

  std::mt19937 random_;
  int names_ = 0;
};

constexpr auto kValid = std::to_array<std::string_view>({
    "",
    "a | b | c\nd e 2>/dev/null",
    "a <<X <<-Y && b <<'Z'; c\n$(d)\nX\n\t`e`\n\tY\n$(f)\nZ\ng",
    "a \"$(b <<'X'\nit's ) `\nX\n)\" c",
    "a $(case x in y) b;; esac) $(c # )\n)",
    "a `b \\`c\\``",
    "if a; then b; fi >c; until d; do e; done & select f in g; do h; done",
    "function a { b; }; function c() ( d ); e-f.g() if h; then i; fi",
    "for a; do b; done; for c\nin d\ndo e; done; for f in g; { h; }",
    "case a in esac; case a in (b) ;; c) d;;& *) e\nesac",
    "[[ a =~ ^(b|c d)+$ && ! -f $(e) || f < g ]]",
    "a[$(b)]=c d+=(e [1]=$(f)\n# g\n) ; declare -a h=($(i))",
    "a {b}>c 3<>d >|e &>>f <&- 4>&1",
    "a if then { } ]] ! in",
    "a ${b:-$(c)} ${d//\\//$(e)} ${#f[@]} ${!g*} ${h: -1} \"${i:-\"}\"}\" ${j@Q} $[1+2]",
    "time a | b; ! c; coproc d e; coproc f { g; }",
    "a @(b|c) !(d) $ \"$\" $\"e\"",
    "a\r\nif b; then\r\n c\r\nfi\r\n",
});

constexpr auto kInvalid = std::to_array<std::string_view>({
    "a 'b",      "a \"b",       "a `b",     "a $(b",        "a ${b", "a $((1",     "a )",
    "(a",        "{ a }",       "a |",      "a &&",         "; a",   "a ;; b",     "a & & b",
    "a >",       "a > | b",     "if a; fi", "if a; then b", "fi",    "while a; b", "for a in b; c",
    "case a in", "case a in b", "a (b)",    "(a) b",        "a=(b",  "a=(b;c)",    "a b=(c)",
    "[[ a",      "[[ a b ]]",   "[[ -f ]]", "a | ! b",      "a() ",  "a $(fi)",
});

TEST(ShellSyntax, AcceptsAndRejects) {
  for (const std::string_view script : kValid) EXPECT_TRUE(our_outline(script)) << script;
  for (const std::string_view script : kInvalid) EXPECT_FALSE(our_outline(script)) << script;
}

TEST(ShellSyntax, FollowsBashWhereShfmtDiffers) {
  EXPECT_EQ(our_outline("((a); b); c $((d) | e)"), (Strings{"a/1", "b/1", "c/2", "d/1", "e/1"}));
  EXPECT_EQ(our_outline("a $(b <<X\nc\nX)\nd"), (Strings{"a/2", "b/1", "d/1"}));
  EXPECT_EQ(our_outline("a <<X\nb"), Strings{"a/1"});
  EXPECT_EQ(our_outline("a <<X\nb\\\nX\nc\nX\\\n\nd"), (Strings{"a/1", "d/1"}));
  EXPECT_EQ(our_outline("a \\\r\nb"), (Strings{"a/2", "b/1"}));
  EXPECT_EQ(our_outline("a \"${b:-'$(c)'}\" ${%} `(`"), (Strings{"a/4", "c/1"}));
  for (const std::string_view script : {"{ }", "( )", "if a; then fi", "a() b", "for ((a)); do b; done"}) {
    EXPECT_FALSE(our_outline(script)) << script;
  }
}

TEST_F(AgainstShfmt, WrittenScripts) {
  for (const std::string_view script : kValid)
    EXPECT_EQ(our_outline(script), their_outline(script)) << script;
  for (const std::string_view script : kInvalid) EXPECT_EQ(their_outline(script), std::nullopt) << script;
}

TEST_F(AgainstShfmt, GeneratedScripts) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const std::string script = Generator{seed}.expand("L", 5);
    const Outline ours = our_outline(script);
    ASSERT_TRUE(ours) << script;
    ASSERT_EQ(ours, their_outline(script)) << script;
  }
}

}  // namespace
}  // namespace blastwall::shell
