#include "../code/summary.hpp"

namespace blastwall::code_test {
namespace {

using testing::HasSubstr;
using namespace std::string_view_literals;

std::string deeds_of(std::string_view code) { return summary_of(Language::javascript, code); }

TEST(JavaScriptInput, ComesInManyShapes) {
  expect_all(Language::javascript, Showing::deeds,
             {
                 {"", ""},
                 {"\xEF\xBB\xBF#!/usr/bin/env node\r\nfs.rm('/a')\r\n", "remove /a"},
                 {"// a\rfs.rm('/a') // b\u2028fs.rm('/b')", "remove /a; remove /b"},
                 {"fs.rm('/a/\0'); \0.rm('/b'); eval(\0)"sv, "remove /a/?; unknowable"},
                 {"const a = <p onClick={() => fs.rm('/a')}>fs.rm('/b')</p>", "remove /a"},
                 {"const p: string = '/a'; fs.rm(p)", "remove /a"},
                 {"fs.rm('/a');\nlet = = ;", "remove /a; syntax error on line 2"},
             });
}

TEST(TypeScript, IsReadWithoutItsTypes) {
  expect_all(
      Language::typescript, Showing::deeds,
      {
          {"import f = require('fs'); (f as any).rm!(<string>'/a' satisfies string)", "remove /a"},
          {"function f<T>(p: string, q = '/b', r?: T): void { fs.rm(p) } f<number>('/a')", "remove /a"},
          {"class A { constructor(private p: string) {} private q = '/b'; go() { fs.rm(this.p + this.q) } } "
           "new A('/a')",
           "remove /a/b"},
          {"declare const process: any; namespace N { export const a = process.env.A! }", "variable A"},
          {"const a = (p: string) => <b>{fs.rm('/a')}</b>", "remove /a"},
      });
  expect_all(
      Language::typescript, Showing::names,
      {{"import type {A} from 'child_process'; let f: Function; interface B { eval(): typeof eval }", ""}});
}

TEST(JavaScriptEffects, HaveTheirPlaces) {
  EXPECT_EQ(last_place_in(Language::javascript, "x = 1; f(fs.rm('/a' + b))"), "fs.rm('/a' + b)");
  EXPECT_EQ(last_place_in(Language::javascript, "f(process.env.A.length)"), "process.env.A");
}

TEST(JavaScriptLimits, LetLongChainsPass) {
  EXPECT_EQ(deeds_of("fs.rm('/'" + times(3000, " + 'a'") + ")"), "remove /" + times(3000, "a"));
  EXPECT_EQ(deeds_of("fs.rm('/a')" + times(3000, ".then(x => x)")), "remove /a");
  EXPECT_EQ(deeds_of(times(3000, "if (a) {} else ") + "fs.rm('/a')"), "remove /a");
  EXPECT_EQ(deeds_of(times(1000, "a ? 1 : ") + "fs.rm('/a')"), "remove /a");
  EXPECT_EQ(deeds_of(times(1000, "exports.a = ") + "fs.rm('/a')"), "remove /a");
  EXPECT_EQ(deeds_of(times(60, "f(function () { if (a) { ") + "fs.rm('/a')" + times(60, "} })")),
            "remove /a");
}

TEST(JavaScriptLimits, RefuseDeepNesting) {
  for (const std::string& code :
       {times(20000, "(") + "1" + times(20000, ")"), times(5000, "[") + times(5000, "]"),
        times(5000, "!") + "a", times(5000, "a => ") + "1", times(5000, "`${") + "1" + times(5000, "}`")}) {
    EXPECT_THAT(deeds_of(code), HasSubstr("depth limit of 200")) << code.substr(0, 20);
  }
}

}  // namespace
}  // namespace blastwall::code_test
