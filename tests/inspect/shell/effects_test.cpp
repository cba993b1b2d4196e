#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <variant>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "inspect/summary.hpp"

namespace blastwall {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using namespace std::string_literals;

using test::effects_of_shell;

Strings effects_of(std::string_view script) { return test::summarize(effects_of_shell(script)); }

/// Everything but the programs run, without repeats.
std::string accesses_of(std::string_view script) { return test::without_programs(effects_of(script)); }

struct Row {
  std::string_view script;
  std::string_view accesses;
};

void expect_accesses(std::initializer_list<Row> rows) {
  for (const Row& row : rows) EXPECT_EQ(accesses_of(row.script), row.accesses) << row.script;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

TEST(ShellWords, LoseTheirQuotes) {
  expect_accesses({
      {R"(c'a't "/a"/\b$'\x63\144\u0065')", "read /a/bcde"},
      {"ca\\\nt /a\\\nb", "read /ab"},
      {"cat /a\r\ncat /b\r\n", "read /a; read /b"},
      {"cat '~/a' ~/b ~root/c ~me/d ~you",
       "read /ws/~/a; read /home/me/b; read /root/c; read /home/me/d; read /home/you"},
      {"dd if=~/a", "read /home/me/a"},
      {"cat {~,/x}/{a,b{1..2}}",
       "read /home/me/a; read /home/me/b1; read /home/me/b2; read /x/a; read /x/b1; read /x/b2"},
      {"cat /{a} '/{a,b}' /{08..09}", "read /{a}; read /{a,b}; read /08; read /09"},
      {R"(cat /a*/"b?" '/c*' /d[12] /e[)", R"(read glob /a*/b\?; read /c*; read glob /d[12]; read /e[)"},
      {"cat ../a ./b /c/!(d)", "read /ws/../a; read /ws/b; read /c/?"},
      {"ls /a # cat /b", "look /a"},
  });
}

TEST(ShellVariables, AreFollowed) {
  expect_accesses({
      {"a=/x; a+=y; export b=$a/z; cat $b", "read /xy/z"},
      {R"(a='/x /y'; cat $a "$a")", "read /x; read /y; read /x /y"},
      {"cat${IFS}/x; IFS=:; a=/y:/z; cat $a", "read /x; read /y; read /z"},
      {R"(a=(/x '/y z'); a+=(/w); cat "${a[@]}"; rm ${a[-1]})", "read /x; read /y z; read /w; remove /w"},
      {"declare -A m=([k]=/x); m[l]=/y; cat ${m[k]} ${m[l]} ${m[n]}", "read /x; read /y; read ?"},
      {"a=/x/y.tar.gz; cat ${a%.*} ${a%%.*} /${a##*/} ${a/y/z} ${a:0:2} ${a^^}",
       "read /x/y.tar; read /x/y; read /y.tar.gz; read /x/z.tar.gz; read /x; read /X/Y.TAR.GZ"},
      {"a=; b=/b; cat ${a:-/a} ${b:-/c} ${b:+/d} ${a:+/e}", "read /a; read /b; read /d"},
      {"a=/x; n=a; cat ${!n}", "read /x"},
      {R"(set -- /a /b /c; shift; cat "$1"; rm "${@:2}")", "read /b; remove /c"},
      {"for f in /a /b*; do cat \"$f\"; done", "read /a; read glob /b*"},
      {"a=/x; a=/y true; (a=/z); a=/w | true; cat $a", "read /x"},
      {"a=/x; unset a; cat $a/y", "read /y"},
      {"printf -v a '/%s' x; cat $a $PWD/y", "read /x; read /ws/y"},
      {"printf '/a 1\\n/b 2\\n' | while read f n; do cat $f; done", "read /a; read /b"},
  });
}

TEST(ShellVariables, FromOutsideAreReadUnlessOnlyTested) {
  expect_accesses({
      {"echo $A \"${B:-x}\" '$C'; printenv D", "variable A; variable B; variable D"},
      {"cat <<EOF\n$A\nEOF\ncat <<'EOF'\n$B\nEOF", "variable A"},
      {"A=1; read B; for C in x; do echo $A $B $C; done", ""},
      {R"([ -n "$A" ] && [[ -z $B || $C ]] && test "$D" = ''; echo ${E:+set} ${#F}; : "${G:?}")", ""},
      {"printenv A >/dev/null", "write /dev/null"},
      {"[ \"$A\" = x ]; echo ${B:+$B}", "variable A; variable B"},
      {"false && A=1; echo $A", "variable A"},
      {"f() { echo $A; }; A=1; f", ""},
      {"rm -rf $A/x", "variable A; remove -r ?/x"},
  });
}

TEST(ShellFolders, AreFollowed) {
  expect_accesses({
      {"cd /a/b; cd ..; cat x", "look /a/b; look /a/b/..; read /a/x"},
      {"(cd /a); cd /b | true; cd /c & cat x", "look /a; look /b; look /c; read /ws/x"},
      {"pushd /a; cat x; popd; cat y", "look /a; read /a/x; look /ws; read /ws/y"},
      {"cd; cat x; cd -; cat y", "look /home/me; read /home/me/x; look /ws; read /ws/y"},
      {"cd $(f); rm x", "look ?; remove ?/x"},
      {"env -C /a cat x; git -C /b apply y; cat z", "look /a; read /a/x; look /b; read /b/y; read /ws/z"},
  });
}

TEST(ShellBranches, HideNothing) {
  expect_accesses({
      {"f && cd /a; cat x", "look /a; read /a/x; read /ws/x"},
      {"f && cd /a && cat x", "look /a; read /a/x"},
      {"a=/x; f || a=/y; cat $a", "read /y; read /x"},
      {"if f; then a=/x; elif g; then a=/y; else a=/z; fi; cat $a", "read /x; read /y; read /z"},
      {"a=/x; case 1 in 2) a=/y;; esac; echo cat $a | sh", "read /y; read /x"},
      {"a=/x; while f; do a=/y; done; cat $a", "read /y; read /x"},
      {"a=/x; while f; do cat $a; a=/y; done", "read /x; read /y"},
      {"f && cat() { :; }; cat /x", "read /x"},
      {"cat() { :; }; sh -c 'cat /x'", "read /x"},
      {"exit; cat /x", "read /x"},
  });
}

TEST(ShellBranches, InventNoWriteOutside) {
  expect_accesses({
      {"f && cd b; cd ..; touch x", "look /ws/b; look /ws/b/..; look /ws/..; write /ws/x; write ?/x"},
      {"if f; then cd /; exit 1; fi; touch x", "look /; write /ws/x"},
      {"d=; f && d=out; touch $d/x", "write /ws/out/x; write ?/x"},
      {"d=$(f || echo /); touch $d/x", "write ?/x"},
  });
}

TEST(ShellSubstitutions, RunAndAreFolded) {
  expect_accesses({
      {"echo \"$(cat /a)\" `cat /b` <(cat /c) $((1 + $(cat /d))) ${HOME:-x} ${e:=$(cat /e)}",
       "read /a; read /b; read /c; read /d; variable e; read /e"},
      {"cat $(echo /a) $(printf '/%s ' b c) $(pwd)/d $(cd /e && pwd)",
       "look /e; read /a; read /b; read /c; read /ws/d; read /e"},
      {"cat $(echo L2E= | base64 -d) $(echo 2f62 | xxd -r -p) $(echo c/ | rev) $(echo /q | tr a-z n-za-m)",
       "read /a; read /b; read /c; read /d"},
      // A decoded NUL is dropped, and what can't be decoded stays unknown.
      {"cat /$(echo YQBi | base64 -d) /$(echo Zm9v$(f) | base64 -d) /$(echo 61$(f) | xxd -r -p)",
       "read /ab; read /foo?; read /a?"},
      {"cat $(cat <<EOF\n/a\nEOF\n) $(dirname /b/c)/$(basename /d/e.x .x)", "read /a; read /b/e"},
      {"rm -r $(mktemp -d) $(f)", "remove -r /tmp/tmp.?; remove -r ?"},
      {"ls /a/* | xargs cat", "look glob /a/*; read glob /a/*"},
      {"$(which cat) /a", "read /a"},
      {"cat <<EOF\n`cat /a` `(` $(cat /b)\nEOF", "read /a; unknowable; read /b"},
  });
}

TEST(ShellRedirections, TouchPathsAndOpenSockets) {
  expect_accesses({
      {"f <a >b 2>>c &>d 3<>e >&g",
       "read /ws/a; write /ws/b; write /ws/c; write /ws/d; read /ws/e; write /ws/e; write /ws/g"},
      {"f >&2 2>&1 3<&- 4>&3- <<<x", ""},
      {"{ f; } >/a; while f; do g; done </b", "write /a; read /b"},
      {"exec 3<>/dev/tcp/Host.example/80 >/dev/udp/10.0.0.1/53",
       "connects host.example:80; connects 10.0.0.1:53"},
  });
  const auto effects = effects_of_shell(">/dev/udp/h/1");
  EXPECT_EQ(std::get<Connects>(effects.value().at(0)).via, "/dev/udp");
}

TEST(ShellCommands, AreFoundWhereverTheyRun) {
  for (const std::string_view script : {
           "f() { cat /x; }",
           "f() { local a=$1; cat $a; }; f /x",
           "alias c=cat\nc /x",
           "trap 'cat /x' EXIT",
           "eval 'cat' /x",
           "bash +e -o pipefail -lc 'cat \"$1\"' _ /x",
           "sh <<EOF\ncat /x\nEOF",
           "bash -s /x <<<'cat $1'",
           "echo Y2F0IC94 | base64 -d | sh",
           "source <(echo cat /x)",
           "echo 'cat /x' >s; bash s",
           "cat >s <<'EOF'\n#!/bin/sh\ncat $1\nEOF\n./s /x",
           "env -u A B=1 nice -n 1 timeout -s 9 5 nohup setsid stdbuf -oL ionice -c3 cat /x",
           "env -S 'A=1 cat' /x",
           "command builtin exec -a name cat /x",
           "time -p ! cat /x",
           "coproc cat /x",
           "watch -n1 'cat /x'",
           "flock lock -c 'cat /x'",
           "flock -w 1 lock chroot /r busybox cat /x",
           "script -qc 'cat /x' /dev/null",
           "strace -f -e trace=file cat /x",
           "uv run --with a poetry run conda run -n e cat /x",
           "echo /x | xargs cat",
           "echo x | xargs -I{} sh -c 'cat /{}'",
           "parallel cat ::: /x",
           "tmux new -d -s a 'cat /x'",
           "screen -dmS a cat /x",
           "find . -exec cat /x \\;",
           "git rebase -x 'cat /x' main",
       }) {
    EXPECT_THAT(effects_of(script), IsSupersetOf({"runs cat /x", "read /x"})) << script;
  }
}

TEST(ShellCommands, AreElevatedOnlyInside) {
  for (const std::string_view script :
       {"sudo -u a B=1 id", "doas id", "pkexec id", "su - a -c id", "sudo sh -c id", "echo id | sudo -s"}) {
    EXPECT_THAT(effects_of(concat(script, "; pwd")), IsSupersetOf({"elevated id", "runs pwd"})) << script;
  }
}

TEST(ShellCommands, AreNotFoundInData) {
  for (const std::string_view script : {"echo 'id; $(id)' \"\\$(id)\"", "command -v id", "which id", "man id",
                                        "type id", "cat <<'E'\n$(id)\nE", "git commit -m id", "sh -n -c id",
                                        "echo id >s", "sudo -l id", "case id in id) ;; esac", "a=(id)"}) {
    EXPECT_THAT(effects_of(script), testing::Each(Not(testing::AnyOf("runs id", "elevated id")))) << script;
  }
}

TEST(ShellCommands, ShareTheNumberOfTheirPipeline) {
  std::vector<int> numbers;
  const auto effects = effects_of_shell("a | env b; c; d | e");
  for (const Effect& effect : effects.value()) numbers.push_back(std::get<Runs>(effect).pipeline);
  EXPECT_THAT(numbers, ElementsAre(1, 1, 1, 0, 2, 2));
}

TEST(ShellCommands, InOtherLanguagesAreNamed) {
  expect_accesses({
      {"python job.py; python -m pytest -c /a; python -V", "read /ws/job.py; read /a"},
      {"f | psql db", "unread sql"},
      {"perl -pi -e 's/a/b/' f", "unread perl; read /ws/f; write /ws/f"},
      {"f | sh", "unknowable"},
  });
}

TEST(ShellPrograms, KnowTheirPaths) {
  expect_accesses({
      {"grep -A 2 /a b; grep -e /a -f c d", "read /ws/b; read /ws/c; read /ws/d"},
      {"grep -rn /a; rg -g /a /b c; f | rg d", "read -r /ws; read -r /ws/c"},
      {"sed -n /a/p b; sed -i.bak -e /a/d c", "read /ws/b; read /ws/c; write /ws/c"},
      {"awk -F / /a/ n=1 b; jq --arg a /b .env c; yq e .env d", "read /ws/b; read /ws/c; read /ws/d"},
      {"echo /a; cut -d / -f1 b; git commit -m /a; docker run i cat /a", "read /ws/b"},
      {"rm -rf /; rm -- -r", "remove -r /; remove /ws/-r"},
      {"chmod -R 755 a; chmod -x b; chown me:me c", "write -r /ws/a; write /ws/b; write /ws/c"},
      {"cp a /d/; cp -t /e b; cp -r c /f",
       "read /ws/a; write /d/a; read /ws/b; write /e/b; read -r /ws/c; write /f"},
      {"mv a b; ln -s ../c d; install -m 755 e /f",
       "remove /ws/a; write /ws/b; write /ws/d; read /ws/e; write /f"},
      {"tar czf a .; tar -xf b -C /c; tar cf - -C /d e",
       "write /ws/a; read -r /ws; read /ws/b; write /c/?; look /d; read -r /d/e"},
      {"zip -r a b -x /c; unzip -l d; gzip -c /e", "write /ws/a; read -r /ws/b; read /ws/d; read /e"},
      {"find /a -name /b -delete", "look -r /a; remove /a/?"},
      {"find /a -delete", "look -r /a; remove -r /a"},
      {"find /a -exec rm -f {} +", "look -r /a; remove -r /a; remove /a/?"},
      {"find /a -type f -print0 | xargs -0 cat; find -fprint b",
       "look -r /a; read /a/?; look -r /ws; write /ws/b"},
      {"git config --global a.b c", "write /home/me/.gitconfig"},
      {"git config --global a.b; git config a.b c; git push https://h.example/r", ""},
      {"cc -Wno-shadow -I /i a/b.c -o /c; sort -o d e", "write /c; read /ws/a/b.c; write /ws/d; read /ws/e"},
      {"openssl rsa -noout -in a -out b; tee -a c", "read /ws/a; write /ws/b; write /ws/c"},
      {"tool word /a --key=~/b ./c -m /d https://e/f 'g /h'", "read /a; read /home/me/b; read /ws/c"},
  });
}

TEST(ShellPrograms, KnowTheirHosts) {
  expect_accesses({
      {"curl -sSLo a -H 'B: c.example' https://h.example/", "write /ws/a; connects h.example:443"},
      {"curl -d @a -F 'f=@b;type=c' -T d h.example", "read /ws/d; read /ws/a; read /ws/b; sends h.example"},
      {"curl -x p.example:1 localhost; curl file:///a", "connects localhost; connects p.example:1; read /a"},
      {"https_proxy=p.example:1 wget -qO- localhost", "connects localhost; connects p.example:1"},
      {"nc -w 1 h.example 2; nc ::1 3; telnet i.example 4",
       "connects h.example:2; connects ::1:3; connects i.example:4"},
      {"socat - TCP4:h.example:1,fork", "connects h.example:1"},
      {"ssh -J j.example me@h.example -p 2 cat /a", "connects h.example:2; connects j.example"},
      {"rsync -a a h.example:/b; scp i.example:c .",
       "sends h.example; read -r /ws/a; connects i.example; write /ws/c"},
      {"openssl s_client -connect h.example:1; http POST :2/a b=c@d",
       "connects h.example:1; sends localhost:2"},
      {"curl --version; nc -lp 1; socat TCP-LISTEN:1 -; ssh -V; pip install a", ""},
  });
}

TEST(ShellArgv, IsNotExpanded) {
  const auto effects_of_argv = [](const Strings& argv) { return test::summarize(effects_of_shell(argv)); };
  EXPECT_THAT(effects_of_argv({"/bin/cat", "$A;*"}), ElementsAre("runs cat $A;*", "read /ws/$A;*"));
  EXPECT_THAT(effects_of_argv({"bash", "-lc", "cat ~/a"}), Contains("read /home/me/a"));
}

TEST(ShellInput, IsRefusedWithItsCause) {
  EXPECT_THAT(accesses_of("ls\n  echo 'a"), HasSubstr("line 2, column 8: no closing `'`"));
  EXPECT_THAT(accesses_of("if a; then b; done"), HasSubstr("column 15: unexpected `done`, expected `fi`"));
  EXPECT_THAT(accesses_of("sh -c 'a )'"), HasSubstr("in a nested script, line 1, column 3"));
  EXPECT_THAT(accesses_of("(a) made-up-secret"), Not(HasSubstr("made-up-secret")));
  EXPECT_THAT(accesses_of("a\0b"s), HasSubstr("NUL"));
  EXPECT_THAT(accesses_of(std::string(kMaxCallBytes + 1, 'a')), HasSubstr("over 16 MiB"));
}

TEST(ShellLimits, BoundNesting) {
  const auto nested = [](std::string_view open, std::string_view close, std::size_t depth) {
    return accesses_of(concat(repeated(open, depth), "a", repeated(close, depth)));
  };
  for (const auto& [open, close] :
       std::initializer_list<std::pair<std::string_view, std::string_view>>{{"echo $(", ")"},
                                                                            {"( ", " )"},
                                                                            {"{ ", "; }"},
                                                                            {"if a; then ", "; fi"},
                                                                            {"eval ", ""},
                                                                            {"env ", ""}}) {
    EXPECT_EQ(nested(open, close, kMaxDepth), "") << open;
    EXPECT_THAT(nested(open, close, kMaxDepth + 1), HasSubstr("depth limit")) << open;
  }
  EXPECT_THAT(nested("${a:-", "}", 5000), HasSubstr("depth limit"));
  EXPECT_THAT(nested("$((", "))", 500), HasSubstr("depth limit"));
  EXPECT_THAT(nested("{a,", "}", 5000), HasSubstr("depth limit"));
  EXPECT_THAT(accesses_of("a='eval $a'; eval $a"), HasSubstr("depth limit"));
}

TEST(ShellLimits, NeverSkipWhatFollowsAnExplosion) {
  for (const std::string& explosion : {
           "echo " + repeated("{a,b}", 12),
           "echo {1..2000000000}"s,
           "a=x; " + repeated("a=$a$a; ", 40) + "echo $a",
           "f() { f | f & }; f"s,
           repeated("echo $((a); ", 40) + "a" + repeated(")", 40),
       }) {
    EXPECT_THAT(effects_of(explosion + "; cat /x"), Contains("read /x")) << explosion;
  }
}

TEST(ShellLimits, EndLoopsThatMultiply) {
  // A slow build may reach the deadline first, which is as safe.
  EXPECT_THAT(accesses_of(repeated("for a in {1..9}; do ", 12) + ":" + repeated("; done", 12) + "; cat /x"),
              testing::AnyOf("unknowable; read /x", HasSubstr("deadline")));
}

std::string in_single_quotes(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string{c};
  return quoted + "'";
}

std::string in_double_quotes(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text)
    quoted += contains(std::string_view{"$`\"\\"}, c) ? std::string{'\\', c} : std::string{c};
  return quoted + "\"";
}

std::string in_octal(const std::string& text) {
  std::string quoted = "$'";
  for (const unsigned char c : text) {
    quoted += concat("\\", std::to_string(c / 64), std::to_string(c / 8 % 8), std::to_string(c % 8));
  }
  return quoted + "'";
}

std::string any_text() { return *rc::gen::container<std::string>(rc::gen::nonZero<char>()); }

RC_GTEST_PROP(ShellProperties, QuotingAndWrappingKeepTheEffects, ()) {
  const auto quote = [](const std::string& text) {
    return (*rc::gen::element(&in_single_quotes, &in_double_quotes, &in_octal))(text);
  };
  const std::string path = "/a" + any_text();
  std::string script = concat(quote("rm"), " ", quote(path));
  for (int layers = *rc::gen::inRange(0, 4); layers > 0; --layers) {
    script =
        *rc::gen::element("eval " + quote(script), "timeout 1 sh -c " + quote(script),
                          concat("a=", quote(script), "; eval \"$a\""), concat("f() { ", script, "; }; f"),
                          concat("printf %s ", quote(script), " | bash"), concat(": \"$( ", script, ")\""));
  }
  RC_ASSERT(contains(effects_of(script), "remove " + path));
}

RC_GTEST_PROP(ShellProperties, AnyInputGetsAnAnswer, ()) {
  const Strings tokens{"$(",    ")",     "`",   "\"",  "'",     "${a",  "}",     "{",     ",",  "((",
                       "<<E",   "\nE\n", " ",   " ",   ";",     "|",    "&&",    "\\",    "a=", "$a",
                       "[",     "]",     "~",   "*",   "/",     ":-",   "-c",    "-x",    "--", "cat ",
                       "eval ", "sh ",   "cd ", "cp ", "find ", "tar ", "curl ", "xargs "};
  const std::string soup = join(*rc::gen::container<Strings>(rc::gen::elementOf(tokens)), "");
  for (const std::string& script : {soup, any_text()}) {
    const auto effects = effects_of_shell(script);
    RC_ASSERT(effects || !effects.error().message.empty());
  }
}

}  // namespace
}  // namespace blastwall
