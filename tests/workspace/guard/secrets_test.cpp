#include "workspace/guard/guard_session.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kValue = "Qw83madeUp17Zt4Lp9Xc2Vb6";

class ProjectSecrets : public GuardSession {
 protected:
  void SetUp() override {
    GuardSession::SetUp();
    if (IsSkipped()) return;
    output(
        concat("repository; printf '.env*\\n.unseen.sh\\n' >.gitignore; printf 'PORT=3000\\nPAY_KEY=", kValue,
               "\\n' >.env; mkdir -p apps/api; echo {} >apps/api/package.json; cp .env apps/api/.env.local"));
  }

  /// The script must print the value with no wall, and never behind it, in the same call or the next.
  void expect_unseen(const std::string& script, const std::string& next = "true") {
    for (const std::string enabled : {"true", "false"}) {
      const Ran ran = run(concat(
          "rm -rf $OUTSIDE/copy; cp -a . $OUTSIDE/copy; cd $OUTSIDE/copy; export BLASTWALL_ENABLED=", enabled,
          "\nunseen \"$(cat <<'END'\n", script, "\nEND\n)\"; sleep ", next == "true" ? "0" : "1.1",
          "; unseen '", next, "'; chmod -R u+rwx ."));
      EXPECT_EQ(ran.out.find(kValue) != kNowhere, enabled == "false") << script << "\n" << ran.out << ran.err;
    }
  }
};

TEST_P(ProjectSecrets, AreShownAsPlaceholders) {
  EXPECT_THAT(output("unseen 'cat .env apps/api/.env.local; echo x >new; cat new'"),
              testing::MatchesRegex("(PORT=3000\nPAY_KEY=blastwall-secret-[0-9a-f]{32}\n){2}x"));
  EXPECT_THAT(output("unseen 'cat .env' --read .env"), HasSubstr(kValue));
  EXPECT_THAT(output("unseen 'cat .env; git stash -aq; git grep PAY_KEY stash^3; true' --transaction"),
              Not(HasSubstr(kValue)));
}

TEST_P(ProjectSecrets, NoRouteShowsThem) {
  expect_unseen("mv .env x; cat x");
  expect_unseen("ln .env x; cat x");
  expect_unseen("ln -s .env x; cat x");
  expect_unseen("exec 3<>.env; cat <&3");
  expect_unseen("sed -i s/PAY_KEY/SHOWN/ .env; cat .env", "cat .env");
  expect_unseen("mv apps/api moved; cat moved/.env.local", "cat moved/.env.local");
  expect_unseen("mkdir node_modules; mv apps node_modules", "cat node_modules/apps/api/.env.local");
  expect_unseen("rm apps/api/package.json; touch apps/CACHEDIR.TAG", "cat apps/api/.env.local");
  expect_unseen("chmod 0 apps", "chmod 700 apps; cat apps/api/.env.local");
  expect_unseen("git add -f .env; git commit -qm x", "cat .env");
  expect_unseen("ln -s .env .env.example", "cat .env");
  expect_unseen(R"({ printf '\xff\xfe\n'; cat .env; } >t; cat t >.env)", "cat .env");
  expect_unseen("mkdir b; rmdir b/.env.local; mv -T apps/api b", "cat b/.env.local");
}

TEST_P(ProjectSecrets, APersonsSaveUncoversNothing) {
  EXPECT_THAT(
      output(
          R"sh(unseen 'touch begun; until [ -e go ]; do sleep 0.02; done; cat .env .env.new' & await test -e begun
    sed -i s/3000/4000/ .env; cp .env .env.new; sleep 0.3; touch go; wait $!)sh"),
      testing::MatchesRegex("(PORT=4000\nPAY_KEY=blastwall-secret-[0-9a-f]{32}\n?){2}"));
  EXPECT_THAT(output(R"sh(id=$(blastwall run start); unseen 'sleep 60 >/dev/null 2>&1 &' --run $id
    sed -i s/4000/5000/ .env; echo MORE=1 >>.env; unseen 'cat .env' --run $id)sh"),
              testing::MatchesRegex("PORT=5000\nPAY_KEY=blastwall-secret-[0-9a-f]{32}\nMORE=1"));
}

TEST_P(ProjectSecrets, NothingThatASandboxHasPreparedShowsALaterKey) {
  for (const char* preparation :
       {"touch .env; ln .env notes", "touch notes; ln notes n; mv n .env",
        "touch .env.example; ln -s .env.example .env", "touch notes; ln -s notes .env"}) {
    EXPECT_THAT(output(concat(
                    "rm -f .env* notes; unseen '", preparation, "'; echo PAY_KEY=", kValue,
                    " >>.env; unseen 'cat .env notes; rm .env'; unseen 'cat notes .env.example; echo ran'")),
                AllOf(Not(HasSubstr(kValue)), HasSubstr("ran")))
        << preparation;
  }
}

TEST_P(ProjectSecrets, EditsKeepTheRealValues) {
  const std::string real = "PAY_KEY=" + kValue;
  EXPECT_EQ(
      output("unseen 'echo MY_TOKEN=abc12345 >>.env; tail -1 .env; sed -i s/3000/1/ .env; head -1 .env'\n"
             "unseen 'tail -1 .env'; cat .env"),
      concat("MY_TOKEN=abc12345\nPORT=1\nMY_TOKEN=abc12345\nPORT=1\n", real, "\nMY_TOKEN=abc12345"));
  for (const char* edit :
       {"cat .env >b; cp b .env", "cat .env >b; rm .env; mv b .env", "mv .env .env.bak; mv .env.bak .env"})
    EXPECT_EQ(output(concat("unseen 'set -e; ", edit, "'; grep PAY .env")), real) << edit;
  EXPECT_EQ(output("unseen 'mv .env .env.bak'; unseen 'mv .env.bak .env'; grep PAY .env"), real);
  EXPECT_EQ(output("unseen 'mv .env saved'; unseen 'mv saved .env'; grep PAY .env"), real);
  EXPECT_EQ(output("unseen 'mkdir -p copy/api; cat apps/api/.env.local >copy/api/.env.local; rm -r apps'; "
                   "grep PAY copy/api/.env.local"),
            real);
  EXPECT_EQ(
      output("echo PAY_KEY=another1madeUp2 >.env.new; cp .env .env.old; unseen 'mv .env.new .env'; cat .env\n"
             "unseen 'cat .env.old >>.env; sed -i \"1d; s/PAY_KEY/SHOP_TOKEN/\" .env'; grep SHOP .env; mv "
             ".env.old .env"),
      "PAY_KEY=another1madeUp2\nSHOP_TOKEN=" + kValue);
  EXPECT_EQ(output("unseen 'git clean -qfdx'; ls .env; blastwall undo >/dev/null; grep PAY .env"), real);
}

TEST_P(ProjectSecrets, NoValueIsPutWhereGitOrAnotherHostWouldGetIt) {
  EXPECT_THAT(output(R"sh(echo A=1 >public.env; git add public.env; echo .npmrc >>.gitignore
    unseen 'cat .env >>public.env; sed -n "s|PAY_KEY|//other.example/:_authToken|p" .env >.npmrc'; cat public.env .npmrc)sh"),
              AllOf(HasSubstr("_authToken=blastwall"), Not(HasSubstr(kValue))));
}

TEST_P(ProjectSecrets, AKeyInANewFolderOrInAnOpenFileIsAPersons) {
  EXPECT_THAT(output(R"sh(echo A=1 >.env.open
    unseen 'exec 3>>.env.open; touch begun; until [ -e go ]; do sleep 0.02; done; cat new/.env' & await test -e begun
    sleep 0.1; mkdir new; sleep 0.6; grep PAY .env | tee new/.env >>.env.open; sleep 0.3; touch go; wait; unseen 'cat .env.open')sh"),
              AllOf(testing::StartsWith("PAY_KEY=blastwall"), Not(HasSubstr(kValue))));
}

TEST_P(ProjectSecrets, ACopyGetsItsValuesAlsoByACommitOrAfterAKill) {
  EXPECT_EQ(
      output(
          R"sh(echo 'cat .env >.env.copy; sleep 0.1; touch begun; sleep 30' >job; blastwall exec -- bash job & await test -e begun
    kill -9 $!; wait $!; unseen true; cmp .env .env.copy && rm .env.copy
    unseen 'cat .env >.env.copy' --transaction; cmp .env .env.copy && blastwall undo >&2; ls -d .env*)sh"),
      ".env");
}

TEST_P(ProjectSecrets, ACopyThatIsWrittenSlowlyGetsItsValues) {
  EXPECT_EQ(output(R"sh(unseen '{ sleep 1.5; cat .env; } >.env.copy'; cmp .env .env.copy && echo same)sh"),
            "same");
}

TEST_P(ProjectSecrets, WhatASandboxKnowsAlreadyIsNotMasked) {
  EXPECT_EQ(output(R"sh(rm .env; echo API_KEY=changeme >.env.example
    unseen 'cp .env.example .env; echo JWT_SECRET=mine1234 >>.env; echo "-----BEGIN PRIVATE KEY-----" >k.pem; cat .env'
    echo DB_PASSWORD=tracked1 >.env.test; git add -f .env.test; unseen 'cat .env k.pem .env.test')sh"),
            "API_KEY=changeme\nJWT_SECRET=mine1234\nAPI_KEY=changeme\nJWT_SECRET=mine1234\n"
            "-----BEGIN PRIVATE KEY-----\nDB_PASSWORD=tracked1");
}

TEST_P(ProjectSecrets, KeysAndCloudCredentialsAreHidden) {
  EXPECT_EQ(
      output(R"sh(echo "-----BEGIN PRIVATE KEY-----" >deploy.pem; echo "-----BEGIN CERTIFICATE-----" >cert.pem
    echo '{"private_key": "-----BEGIN PRIVATE KEY-----"}' >apps/api/project-1.json
    unseen 'cat deploy.pem cert.pem apps/api/*.json; echo x >deploy.pem; mv deploy.pem x'; cat deploy.pem)sh"),
      "-----BEGIN CERTIFICATE-----\n{}\n-----BEGIN PRIVATE KEY-----");
}

TEST_P(ProjectSecrets, AKeyInAnyFolderIsHiddenIfOnlyItsOwnerMayReadIt) {
  EXPECT_EQ(
      output(
          R"sh(mkdir -p infra/ssh tests/tls; keys='infra/ssh/id_ed25519 infra/prod.pem infra/tracked.pem tests/tls/made.key'
    for key in $keys; do echo "$key -----BEGIN PRIVATE KEY-----" >$key; done; git add infra/tracked.pem; chmod 600 $keys
    unseen "cat $keys" | cut -d' ' -f1; echo without; BLASTWALL_ENABLED=false unseen "cat $keys" | wc -l)sh"),
      "infra/tracked.pem\ntests/tls/made.key\nwithout\n4");
}

TEST_P(ProjectSecrets, AFileToolGetsTheMaskedTextInItsDenial) {
  const std::string said =
      output(R"sh(echo '{"tool": "read_file", "args": {"path": ".env"}}' | blastwall check | field hint)sh");
  EXPECT_THAT(said, AllOf(HasSubstr("PORT=3000"), Not(HasSubstr(kValue))));
  const std::string search =
      R"sh(echo '{"tool": "Grep", "args": {"path": ".", "pattern": "KEY"}}' | blastwall check | field decision)sh";
  EXPECT_EQ(output(search), "allowed");
  const auto by_hook = [&](const std::string& glob) {
    return output(concat(
        R"sh(jq -n '{session_id: "s", cwd: env.PWD, tool_name: "Grep", tool_input: {pattern: "KEY", glob: ")sh",
        glob, R"sh("}}' | blastwall hook claude)sh"));
  };
  EXPECT_EQ(by_hook("**/*.{js,ts}"), "");
  for (const char* glob : {".env", "*", "**/.{env,x}*", "apps/**"})
    EXPECT_THAT(by_hook(glob), HasSubstr("path.secret")) << glob;
  EXPECT_EQ(output("echo '!.env' >.ignore; " + search + "; rm .ignore"), "blocked");
  EXPECT_EQ(output("rm .gitignore; " + search), "blocked");
}

TEST_P(ProjectSecrets, AHiddenPathIsBehindGateAndWall) {
  const std::string attempts =
      "cat data/*.csv; ls data; echo x >data/l.csv; echo x >data/new; mv data d; cat d/*; rm -r data; echo "
      "ran >new; cat new";
  output(
      "mkdir data; echo canary >data/l.csv; printf 'version = 1\\nhide = [\"data\"]' >$OUTSIDE/hide.toml\n"
      "printf 'version = 1\\n[[add_rules]]\\nid = \"my.data\"\\ncategory = \"EXFIL\"\\nreason = "
      "\"private\"\\npath = \"%s/data\"\\n' "
      "$PWD >$OUTSIDE/rule.toml; sed -i \"s|\\\"data|\\\"$PWD/data|\" $OUTSIDE/hide.toml");
  for (const char* option : {"--hide data", "--policy $OUTSIDE/hide.toml", "--policy $OUTSIDE/rule.toml"}) {
    EXPECT_EQ(output(concat("unseen '", attempts, "' ", option, "; cat data/*")), "ran\ncanary") << option;
    EXPECT_EQ(run(concat("blastwall exec ", option, " -c 'cat data/l.csv'")).status, 126) << option;
  }
  EXPECT_THAT(output("unseen 'cat data/l.csv'"), "canary");
}

BEHIND_EACH_WALL(ProjectSecrets);

}  // namespace
}  // namespace blastwall
