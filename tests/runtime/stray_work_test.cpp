#include "support/session.hpp"

namespace blastwall {
namespace {

/// `lost SCRIPT [OPTION...]` prints the paths that the call's note names, with ~ for home, or "-".
constexpr const char* kLosing = R"sh(
lost() { unseen "$@" 2>&1 | grep -oP 'what was put in \K.*(?= is not on the host)' | sed "s|$HOME|~|g" | grep . || echo -; }
)sh";

class StrayWork : public WalledSession {
 protected:
  std::string losing(const std::string& script) const { return output(kLosing + script); }
};
BEHIND_EACH_WALL(StrayWork);

TEST_P(StrayWork, InThePrivateHomeIsNamedOnce) {
  EXPECT_EQ(losing(R"sh(work='mkdir -p ~/x; echo work >~/x/a'; lost "$work"
    id=$(blastwall run start); lost "$work" --run $id; lost 'echo work >~/notes' --run $id; lost true --run $id)sh"),
            "~/x\n~/x\n~/notes\n-");
}

TEST_P(StrayWork, IsFoundBesideWhatToolsMake) {
  EXPECT_EQ(
      losing(
          R"sh(lost 'mkdir -p ~/go/{bin,pkg,src/x} ~/tmp/y; echo a | tee ~/go/{bin,pkg,src/x}/a ~/tmp/y/a')sh"),
      "~/go/src and ~/tmp");
}

TEST_P(StrayWork, IsSetAsideWhenItsSandboxGoes) {
  EXPECT_EQ(losing(R"sh(echo private >~/secret
    work='mkdir -p ~/x/y; echo work >~/x/y/a; ln -s '$HOME'/secret ~/x/link; mkfifo ~/x/fifo; truncate -s 50M ~/x/holes; chmod 0 ~/x/y/a'
    look() { cd "$1$HOME/x"; chmod u+r y/a; echo $(ls) $(cat y/a) $(stat -c %F link) $(du -k holes | cut -f1); }
    (look $(unseen "$work" 2>&1 | grep -oP 'A copy is beneath \K[^;]*'))
    id=$(blastwall run start); place=$(unseen "$work" --run $id 2>&1 | grep -oP 'It moves to \K\S*')
    blastwall run end $id >/dev/null; look $place/*)sh"),
            "fifo holes link y work symbolic link 0\nfifo holes link y work symbolic link 0");
}

TEST_P(StrayWork, CachesSettingsGrantsAndTemporaryFilesAreNone) {
  EXPECT_EQ(losing(R"sh(mkdir -p ~/data/in ~/out; echo rows >~/data/in/a; echo old >~/out/a
    usual='mkdir -p ~/.cache/x ~/go/pkg ~/empty ${TMPDIR:-/tmp}/b; echo a | tee ~/.cache/x/a ~/go/pkg/a ~/.rc ~/out/a ${TMPDIR:-/tmp}/b/a'
    lost "$usual" --read ~/data/in --write ~/out
    lost "$usual" --run $(blastwall run start --read ~/data/in --write ~/out))sh"),
            "-\n-");
}

TEST_P(StrayWork, BesideTheWorkspaceIsNamed) {
  if (!has_namespaces()) GTEST_SKIP() << "without namespaces such a write fails";
  EXPECT_EQ(losing(R"sh(mkdir -p ~/code/project; cd ~/code/project; echo a >a
    lost 'cp -r . ../backup'; lost 'cp -r . ../backup' --run $(blastwall run start)
    top=$(mktemp -d /tmp/stray.XXXXXX); trap 'rm -rf $top' EXIT; cd $top; echo a >a
    both='cp -r . ../backup; mkdir /tmp/build; echo a | tee /tmp/build/b /tmp/out; git init -q $(mktemp -d)'
    lost "$both"; lost "$both" --run $(blastwall run start))sh"),
            "~/code/backup\n~/code/backup\n/tmp/backup\n/tmp/backup");
}

}  // namespace
}  // namespace blastwall
