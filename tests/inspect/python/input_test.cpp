#include "../code/summary.hpp"

namespace blastwall::code_test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using namespace std::string_view_literals;

std::string deeds_of(std::string_view code) { return summary_of(Language::python, code); }

TEST(PythonInput, ComesInManyShapes) {
  expect_all(Language::python, Showing::deeds,
             {
                 {"", ""},
                 {"\xEF\xBB\xBF#!/usr/bin/python\r\nif x:\r\n  open('/a')\r\n", "read /a"},
                 {"# a comment ends at a carriage return\ropen('/a')", "read /a"},
                 {"open('/a/\0'); \0.remove('/b'); os.system(\0)"sv, "read /a/?; unknowable"},
                 {"def f():\n    x = (a.\n  b)\n    open('/a')", "read /a"},
                 {"open('/a')\ndef f(:\n", "read /a; syntax error on line 2"},
                 {"x = = 1\nopen('/a')", "read /a; syntax error on line 1"},
                 {"if x:\nopen('/a')", "read /a; syntax error on line 1"},
                 {"x = 1\n  y = 2", "syntax error on line 2"},
                 {"if x:\n    a\n  b", "syntax error on line 3"},
                 {"print 'a'", "syntax error on line 1"},
                 {"  a = 1; b = 2\n  print (a), b\n  if a: c; \\\n d", ""},
                 {"# coding: utf-8 (for Python 3.7)\nx = 1", ""},
                 {"# -*- coding: utf-8 -*-\nx = 1", ""},
             });
}

TEST(PythonInput, MayBeANotebookCell) {
  expect_all(Language::python, Showing::deeds,
             {
                 {"%matplotlib inline\n!ls /a\nif x:\n  !id\nopen('/b')", "shell ls /a; shell id; read /b"},
                 {"names = !ls\n%time open('/a')", "shell ls; read /a"},
                 {"%%bash\nls\nid", "shell ls\nid"},
                 {"%%writefile /a\nopen('/b')", "argv tee|/a"},
                 {"x = '''\n!ls\n'''\ny = (a\n  % b\n  != c)\nz = a \\\n  % b", ""},
             });
}

TEST(PythonEffects, HaveTheirPlaces) {
  EXPECT_EQ(last_place_in(Language::python, "x = 1\nprint(open('/a' + b))"), "open('/a' + b)");
  EXPECT_EQ(last_place_in(Language::python, "\xEF\xBB\xBFx = os.environ['A']"), "os.environ['A']");
  EXPECT_EQ(last_place_in(Language::python, "def f(p): os.remove(p)\nf('/a')"), "os.remove(p)");
  EXPECT_EQ(last_place_in(Language::python, "x = 1\n!ls\n"), "!ls");
}

TEST(PythonLimits, LetLongChainsPass) {
  EXPECT_EQ(deeds_of("open('/'" + times(3000, " + 'a'") + ")"), "read /" + times(3000, "a"));
  EXPECT_EQ(deeds_of("open('/a')" + times(3000, ".b()[0]")), "read /a");
  EXPECT_EQ(deeds_of("if a: pass\n" + times(3000, "elif b: pass\n") + "else: open('/a')"), "read /a");
  EXPECT_EQ(deeds_of(times(1000, "1 if a else ") + "open('/a')"), "read /a");
  EXPECT_EQ(deeds_of("def f():\n  x = 1\n" + times(30000, "  # a comment\n") + "  open('/a')"), "read /a");
  std::string calls = "def f0(): open('/a')\n";
  for (int i = 1; i < 500; ++i)
    calls += concat("def f", std::to_string(i), "(): f", std::to_string(i - 1), "()\n");
  EXPECT_EQ(deeds_of(calls + "f499()"), "read /a");
}

TEST(PythonLimits, RefuseDeepNesting) {
  for (const std::string& code :
       {times(20000, "(") + "1" + times(20000, ")"), times(5000, "f([") + times(5000, "])"),
        times(5000, "-") + "1", times(5000, "lambda: ") + "1",
        times(5000, "[") + "a" + times(5000, "]") + " = 1"}) {
    EXPECT_THAT(deeds_of(code), HasSubstr("depth limit of 200")) << code.substr(0, 20);
  }
}

TEST(PythonLimits, BoundWhatConstantsGrowTo) {
  EXPECT_EQ(deeds_of("a = '/a'\n" + times(200, "a = a + a\n") + "open(a)"), "read " + times(128, "/a") + "?");
  EXPECT_EQ(deeds_of("a = [1]\n" + times(200, "a = [*a, *a]; a += a\n") + "open('/a')"), "read /a");
  EXPECT_EQ(deeds_of("a = 'aa'\n" + times(20, "a = a.replace('a', a[:9])\n") + "open('/a')"), "read /a");
  std::string loops;
  for (std::size_t i = 0; i < 30; ++i) loops += times(i, " ") + "for p in ['/a', '/b', '/c']:\n";
  EXPECT_THAT(deeds_of(loops + times(30, " ") + "x = p\nopen('/z')"), EndsWith("unknowable; read /z"));
}

TEST(PythonLimits, RefuseWhatIsTooLargeWithTheCause) {
  EXPECT_THAT(deeds_of(times(kMaxCallBytes / 4, "a,b\n")), testing::ContainsRegex("memory limit|deadline"));
}

}  // namespace
}  // namespace blastwall::code_test
