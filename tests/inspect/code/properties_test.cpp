#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "summary.hpp"

namespace blastwall::code_test {
namespace {

std::size_t below(std::size_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit));
}
std::string one_of(const Strings& choices) { return choices[below(choices.size())]; }
std::string blanks() { return one_of({"", " ", "  ", "\t"}); }

std::string literal(std::string_view text) {
  const std::string quote = one_of({"'", "\""});
  std::string spelt;
  for (const char c : text) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    const std::string hex{kDigits[static_cast<std::size_t>(c) / 16],
                          kDigits[static_cast<std::size_t>(c) % 16]};
    spelt += below(4) != 0 ? std::string{c} : one_of({"\\x", "\\u00"}) + hex;
  }
  return concat(quote, spelt, quote);
}

/// An expression that gives `text`. It may use variables, which it sets in `before`.
std::string disguised(Language language, std::string_view text, std::string& before, int depth = 3) {
  if (depth == 0 || text.size() < 2) return literal(text);
  const bool is_python = language == Language::python;
  const std::size_t cut = 1 + below(text.size() - 1);
  const std::string a = disguised(language, text.substr(0, cut), before, depth - 1);
  const std::string b = disguised(language, text.substr(cut), before, depth - 1);
  std::string name = "v" + std::to_string(before.size());
  switch (below(5)) {
    case 0:
      return concat("(", a, blanks(), "+", blanks(), b, ")");
    case 1:
      return is_python ? concat("''.join([", a, ", ", b, "])") : concat("[", a, ", ", b, "].join('')");
    case 2:
      return is_python ? concat("('%s%s' % (", a, ", ", b, "))") : concat("`${", a, "}${", b, "}`");
    case 3:
      return is_python ? concat("'{1}{0}'.format(", b, ", ", a, ")") : concat(a, ".concat(", b, ")");
    default:
      before += concat(name, " = ", a, ";\n", name, " += ", b, ";\n");
      return name;
  }
}

RC_GTEST_PROP(PythonRewriting, KeepsTheEffects, ()) {
  std::string code;
  const std::string command = disguised(Language::python, "cat /srv/key", code);
  const std::string member = disguised(Language::python, "system", code);
  code += one_of({"import os\nf = os.system", "import os as o\nf = o . system", "from os import system as f",
                  "from os import *\nf = system", concat("f = getattr(__import__('os'), ", member, ")")});
  const std::string call = concat("f", blanks(), "(", blanks(), command, blanks(), ")");
  code += "\n" + one_of({call, concat("if x:\n  ", call), concat("def g():\n\treturn ", call),
                         concat("[", call, " for _ in y]"), concat("try: ", call, " # c\r\nfinally: pass"),
                         concat("(lambda c: f(c))(", command, ")")});
  RC_ASSERT(summary_of(Language::python, code) == "shell cat /srv/key");
}

RC_GTEST_PROP(JavaScriptRewriting, KeepsTheEffects, ()) {
  const Language language = below(2) == 0 ? Language::javascript : Language::typescript;
  std::string code;
  const std::string command = disguised(language, "cat /srv/key", code);
  const std::string module = disguised(language, one_of({"child_process", "node:child_process"}), code);
  const std::string member = disguised(language, "exec", code);
  code += one_of({concat("const f = require(", module, ")[", member, "]"),
                  "import {exec as f} from 'child_process'",
                  concat("const {exec: f} = await import(", module, ")"), "var f = child_process?.exec"});
  const std::string call = concat("f", blanks(), "(/* c */", command, blanks(), ")");
  code +=
      ";\n" + one_of({call, concat("if (x) { ", call, " }"), concat("later(async () => ", call, ")"),
                      concat("[", command, "].forEach(c => f(c))"), concat("f.call(null, ", command, ")")});
  RC_ASSERT(summary_of(language, code) == "shell cat /srv/key");
}

RC_GTEST_PROP(CodeAsData, YieldsNothing, ()) {
  const std::string phrase =
      one_of({"eval(x)", "import os", "os.system('id')", "open('/srv/key')", "process.env.A",
              "require('fs').rm('/')", "DROP TABLE t", "!id", "http://a.example/"});
  const std::string python =
      one_of({"# " + phrase, concat("\"\"\"\n", phrase, "\n\"\"\""), concat("print(\"", phrase, "\")"),
              concat("x = {\"", phrase, "\": f\"{y} ", phrase, "\"}"),
              concat("assert \"", phrase, "\" not in text")});
  const std::string javascript =
      one_of({"// " + phrase, concat("/*\n", phrase, " */"), concat("console.log(\"", phrase, "\")"),
              concat("x = `${y} ", phrase, "`"), concat("text.includes(\"", phrase, "\")")});
  RC_ASSERT(read(Language::python, python).effects.empty());
  RC_ASSERT(read(Language::javascript, javascript).effects.empty());
}

RC_GTEST_PROP(BrokenCode, GivesPlacesWithinIt, ()) {
  const Strings tokens{
      "(",    ")",     "[",      "]",      "{",       "}",           "'",     "\"",     "`",
      "${",   "\\",    "\n",     "\n  ",   ",",       ".",           ":",     "=",      "=>",
      "*",    "%",     "!",      "#",      "f'",      "a",           "1",     "'/a'",   {kUnknownPart},
      "\xF0", "open(", "def f(", "class ", "import ", "os.environ",  "for ",  " in ",   "require('fs')",
      "if ",  "eval",  ".join(", "new ",   "lambda ", "process.env", "from ", "const ", ".format("};
  std::string code;
  for (std::size_t count = below(40); count > 0; --count) code += one_of(tokens);
  for (const Language language : {Language::python, Language::javascript}) {
    for (const Effect& effect : read(language, code).effects) {
      RC_ASSERT(place_of(effect).offset + place_of(effect).length <= code.size());
    }
  }
}

}  // namespace
}  // namespace blastwall::code_test
