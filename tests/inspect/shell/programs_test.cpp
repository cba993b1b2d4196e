#include <gmock/gmock.h>

#include "inspect/shell/shell.hpp"
#include "inspect/summary.hpp"

namespace blastwall {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

/// The shell's own effects, with no nested code read.
Effects own_effects(std::string_view script) {
  Budget budget;
  Effects effects;
  EXPECT_EQ(inspect_shell(script, {"/ws", "/home/me"}, budget, effects), std::nullopt) << script;
  return effects;
}

template <class Kind>
std::vector<Kind> all_in(std::string_view script) {
  std::vector<Kind> found;
  for (const Effect& effect : own_effects(script)) {
    if (const auto* one = std::get_if<Kind>(&effect)) found.push_back(*one);
  }
  return found;
}

/// The language and text of each piece of code.
std::string code_in(std::string_view script) {
  Strings pieces;
  for (const RunsCode& code : all_in<RunsCode>(script))
    pieces.push_back(concat(test::summarize(code).substr(5), " ", trim(code.code)));
  return join(pieces, "; ");
}

using Rows = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void expect_own_accesses(Rows rows) {
  for (const auto& [script, accesses] : rows) {
    EXPECT_EQ(test::without_programs(test::summarize(own_effects(script))), accesses) << script;
  }
}

TEST(ShellCode, IsFoundHoweverPythonGetsIt) {
  for (const char* script : {
           "python3.12 -uc x",
           "python -W ignore -cx a",
           "python - a <<E\nx\nE",
           "python <<<x",
           "echo x | python3",
           "python <(echo x)",
           "python /dev/stdin <<<x",
           "uv run --with a python -c x",
           "poetry run python -c x",
           "uv run - <<<x",
           "echo x >a.py; python ./a.py",
           "echo x >a.py; uv run a.py",
           "echo x >a.py; python -m a",
           "echo x | tee a >/dev/null; cp a b.py; python <b.py",
           "{ echo; echo x; } >a; python a",
           "echo >a; echo x | tee -a a; python a",
           "python manage.py shell -c x",
           "c=x; python -c \"$c\"",
       }) {
    EXPECT_EQ(code_in(script), "python x") << script;
  }
  EXPECT_EQ(code_in("printf '#!/usr/bin/env python3\\nx' >a; chmod +x a; ./a"),
            "python #!/usr/bin/env python3\nx");
  for (const char* script : {"echo x >a.py", "echo x >a.py; cat a.py", "echo x | python a.py",
                             "echo x | python -m json.tool", "echo x >a.py; f >a.py; python a.py"}) {
    EXPECT_EQ(code_in(script), "") << script;
  }
}

TEST(ShellCode, IsFoundForJavaScriptAndTypeScript) {
  for (const char* script :
       {"node -e x", "node -p x", "node -pe x", "node -p -e x", "node --input-type=module --eval=x",
        "node <<<x", "echo x >a.js; node a.js", "mongosh db --eval x"}) {
    EXPECT_EQ(code_in(script), "javascript x") << script;
  }
  for (const char* script : {"deno eval -p x", "deno run -A - <<<x", "bun -e x", "npx -y tsx@4 -e x",
                             "pnpm exec ts-node -e x", "echo x >a.ts; bun run a.ts"}) {
    EXPECT_EQ(code_in(script), "typescript x") << script;
  }
}

TEST(ShellCode, IsFoundForDatabaseClients) {
  using enum SqlDialect;
  for (const auto& [script, dialect] : std::initializer_list<std::pair<const char*, SqlDialect>>{
           {"psql -h h -Atc x d", postgresql},
           {"sudo -u postgres psql <<E\nx\nE", postgresql},
           {"echo x >a; psql -f a", postgresql},
           {"docker compose exec -T db psql -U u -c x", postgresql},
           {"mysql -uroot -pa -Ne x d", mysql},
           {"echo x | mariadb d", mysql},
           {"echo x >a; mysql d <a", mysql},
           {"kubectl exec mysql -- mysql -u mysql -e x", mysql},
           {"sqlite3 -header d x", sqlite},
           {"sqlcmd -S h -Q x", tsql},
           {"duckdb d -c x", postgresql},
           {"cockroach sql -e x", any}}) {
    ASSERT_EQ(code_in(script), "sql x") << script;
    EXPECT_EQ(all_in<RunsCode>(script)[0].dialect, dialect) << script;
  }
  EXPECT_EQ(code_in("psql -c x -c y; sqlite3 d .z w; docker logs mysql -e v"), "sql x; sql y; sql .z; sql w");
}

TEST(ShellCode, InheritsTheFolderTheUserAndTheVariables) {
  const RunsCode code = all_in<RunsCode>("cd /a && A=1 sudo B=2 python -c 'A B C'").at(0);
  EXPECT_EQ(code.cwd, "/a");
  EXPECT_TRUE(code.elevated);
  EXPECT_THAT(code.assigned, ElementsAre("A", "B"));
}

TEST(ShellOneLiners, RunTheirCommands) {
  for (const char* script : {
           R"(awk 'BEGIN { system("cat " "/x") }')",
           R"(awk '{ print | "cat /x" }')",
           R"(gawk 'BEGIN { while (("cat /x" | getline a) > 0) print a }')",
           "sed '1e cat /x'",
           "sed -e p -e 's|.*|cat /x|e'",
           R"(perl -e 'system("cat", "/x")')",
           "perl -e 'print `cat /x`'",
           "perl -e 'print qx{cat /x}'",
           R"(perl -e 's/"//; exec "cat /x" or die')",
           R"(perl -e 'open(F, "cat /x |")')",
           R"(ruby -e 'system "cat /x"')",
           "ruby -e 'puts %x(cat /x)'",
           R"(php -r 'echo shell_exec("cat " . "/x");')",
           "vim -c '!cat /x'",
           "echo MNQXIIBPPA====== | base32 -d | sh",
           "openssl base64 -d <<<Y2F0IC94 | bash",
           "eval \"$(base64 --decode <<<Y2F0IC94)\"",
           "cat \\\r\n  /x\r\n",
           "true &&\r\ncat /x\r",
           "sh <<E\r\ncat /x\r\nE",
       }) {
    EXPECT_THAT(test::summarize(own_effects(script)), Contains("runs cat /x")) << script;
  }
}

TEST(ShellOneLiners, TouchFilesAndOpenSockets) {
  expect_own_accesses({
      {R"(awk '{ print $1 > "/a"; getline b < "/b"; print ENVIRON["C"] }')", "write /a; read /b; variable C"},
      {"sed -n '/a/w /a' b; sed 's/a/b/w /c'; sed '$r /d'", "write /a; read /ws/b; write /c; read /d"},
      {R"(perl -e 'open(my $f, ">>", "/a"); open F, "<$ENV{HOME}/b"')",
       "unread perl; write /a; read /home/me/b"},
      {R"(ruby -e 'puts File.read("/a"); TCPSocket.new("h.example", 1)')",
       "unread ruby; read /a; connects h.example:1"},
      {R"(php -r 'fopen("/a", "w"); getenv("B");')", "unread php; write /a; variable B"},
  });
}

TEST(ShellOneLiners, KeepTheirDataAsData) {
  expect_own_accesses({
      {R"x(awk '/system("a")|b/ || $1 > "/c" { print "system(\"d\") | e", ($2 > "/f") }')x", ""},
      {R"(sed -E 's/[/]e /w \/a/g; /e a/d; y/ew/we/; 1i e b' ; sed ':e;N;be')", ""},
      {R"x(perl -e 'print "system(\"a\")"; s{`}{}g; m/`b`/ # `c`')x", "unread perl"},
  });
  EXPECT_THAT(test::summarize(own_effects(R"(ruby -e 'puts "system id"')")), Not(Contains("runs id")));
}

TEST(ShellPrograms, KnowWhatTheyReadAndRemove) {
  expect_own_accesses({
      {"rsync -a --delete a/ /b", "read -r /ws/a/; write /b; remove -r /b"},
      {"rsync -a --delete a /b; rsync -an --delete a/ /c",
       "read -r /ws/a; write /b; remove -r /b/a; read -r /ws/a/"},
      {"vim +3 /a; vim -R /b; most /c", "read /a; write /a; read /b; read /c"},
      {"grep -r --include='*.py' a /b; rg -g '*.{c,h}' a /c", "read /b; read /c"},
      {"grep -r --include='*.py' --include='*.pem' a /b; rg -g '!*.c' a /c", "read -r /b; read -r /c"},
      {"find /a -name '*.pub' -exec cat {} +", "look -r /a; read /a/?.pub"},
      {"find /a -name '*.c' -o -name b -exec cat {} +", "look -r /a; read /a/?"},
      {"find /a -name b | xargs cat", "look -r /a; read /a/?; read /a/b"},
      {"cat $XDG_CONFIG_HOME/a ${XDG_DATA_HOME:-/b}/c",
       "variable XDG_CONFIG_HOME; variable XDG_DATA_HOME; read /home/me/.config/a; read /b/c"},
  });
}

TEST(ShellConnections, SendOnlyWithABodyOrAFile) {
  for (const char* script : {"curl -d a h", "curl -F a=b h", "curl -T a h", "curl --json {} h",
                             "wget --post-file=a h", "http h a=b", "scp a h:", "rsync a h:b", "nc h 1 <a >b",
                             "f | nc h 1", "f | ssh h g", "socat -u FILE:a TCP:h:1", "cat a >/dev/tcp/h/1"}) {
    EXPECT_TRUE(all_in<Connects>(script).at(0).sends) << script;
  }
  for (const char* script :
       {"curl h", "curl -G -d a h", "wget h", "http h a==b c:d", "scp h:a .", "rsync -n a h:b",
        "nc h 1 </dev/null", "ssh h g", "echo | openssl s_client -connect h:1", "echo >/dev/tcp/h/1"}) {
    EXPECT_FALSE(all_in<Connects>(script).at(0).sends) << script;
  }
}

TEST(ShellPrograms, AreLocalIfNamedByARelativePath) {
  for (const char* script : {"./a", "bin/a", "sudo ../b/a"})
    EXPECT_TRUE(all_in<Runs>(script).back().is_local) << script;
  for (const char* script : {"a", "/b/a", "cd /sbin; ./a", "../usr/bin/a", "$(which a)"}) {
    EXPECT_FALSE(all_in<Runs>(script).back().is_local) << script;
  }
}

TEST(ShellPlaces, PointAtTheWordOrTheCommand) {
  const auto places_in = [](std::string_view script) {
    Strings texts;
    for (const Effect& effect : own_effects(script))
      texts.emplace_back(script.substr(place_of(effect).offset, place_of(effect).length));
    return texts;
  };
  EXPECT_THAT(places_in("true;  cat -n ~/'a' x$B >c # d"),
              ElementsAre("true", "x$B", ">c", "cat -n ~/'a' x$B >c", "~/'a'", "x$B"));
  EXPECT_THAT(places_in("if f $(curl -s h/a); then :; fi"),
              ElementsAre("curl -s h/a", "h/a", "f $(curl -s h/a)", ":"));
  EXPECT_THAT(places_in("python -c 'x'"), ElementsAre("python -c 'x'", "'x'"));
  EXPECT_THAT(places_in(":; sh -c 'f; g'"), ElementsAre(":", "sh -c 'f; g'", "sh -c 'f; g'", "sh -c 'f; g'"));
}

}  // namespace
}  // namespace blastwall
