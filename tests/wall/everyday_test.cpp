#include "support/session.hpp"

namespace blastwall {
namespace {

class Everyday : public WalledSession {
 protected:
  /// The command must succeed, and print the same behind the wall as without it.
  void expect_unchanged(const std::string& command, const std::string& around = "") {
    const std::string set_up = "rm -rf ./* ./.git; command=$(cat <<'END'\nset -e\n" + command + "\nEND\n)\n";
    EXPECT_EQ(output(set_up + "blastwall exec -c \"$command\" " + around),
              output(set_up + "bash -c \"$command\" " + around))
        << command;
  }
};

TEST_P(Everyday, ArgumentsAndBytesAreExact) {
  EXPECT_EQ(output("blastwall exec -- printf '[%s]' 'a b' '' '$x' -- --help $'\\xff\\n'"),
            "[a b][][$x][--][--help][\xff\n]");
  EXPECT_EQ(output("head -c 3M /dev/urandom >$OUTSIDE/f; blastwall exec -- cat <$OUTSIDE/f >copy; cmp copy "
                   "$OUTSIDE/f &&\n"
                   "cat copy | blastwall exec -- cat | cmp - copy && echo same"),
            "same");
}

TEST_P(Everyday, ExitCodesKeepTheirMeaning) {
  EXPECT_EQ(
      output("touch plain; for c in 'exit 7' 'kill -SEGV $$'; do blastwall exec -c \"$c\"; echo $?; done\n"
             "for p in no-such-program ./plain; do blastwall exec -- $p; echo $?; done"),
      "7\n139\n127\n126");
}

TEST_P(Everyday, StreamsCanBeOpenedByName) {
  EXPECT_EQ(
      output("echo in | blastwall exec -c 'cat /dev/stdin >/dev/stdout; echo err >/dev/stderr' 2>&1 | cat"),
      "in\nerr");
  EXPECT_EQ(
      output("blastwall exec -c 'echo a; echo b >/dev/stderr; echo c' >$OUTSIDE/log 2>&1; cat $OUTSIDE/log"),
      "a\nb\nc");
  expect_unchanged("diff <(echo a) <(echo a); head -c 1 /dev/urandom >/dev/null; cat /dev/fd/0", "<<<text");
}

TEST_P(Everyday, AnInputFileKeepsItsPosition) {
  EXPECT_EQ(output("seq 3 >$OUTSIDE/f; { read -r _; blastwall exec -- head -n1; cat; } <$OUTSIDE/f"), "2\n3");
}

TEST_P(Everyday, AClosedPipeEndsTheProgram) {
  EXPECT_EQ(output("blastwall exec -- yes | head -1; echo ${PIPESTATUS[0]}"), "y\n141");
}

TEST_P(Everyday, ClosedStreamsHandNothingOver) {
  EXPECT_EQ(output("blastwall exec -c 'readlink /proc/$$/fd/0 /proc/$$/fd/2 >seen' <&- >&- 2>&-; cat seen"),
            "/dev/null\n/dev/null");
}

TEST_P(Everyday, SignalsReachTheProgram) {
  EXPECT_EQ(output("for s in TERM HUP USR1; do rm -f ready\n"
                   "blastwall exec -c \"trap 'echo $s; exit 3' $s; touch ready; sleep 20 & wait\" & job=$!\n"
                   "await test -e ready; kill -$s $job; wait $job; echo $?; done"),
            "TERM\n3\nHUP\n3\nUSR1\n3");
}

TEST_P(Everyday, TheUserIsThemselves) {
  if (has_namespaces()) expect_unchanged("echo $HOME");
  expect_unchanged(
      "id -u; id -g; umask; pwd; echo $LANG; hostname; nproc; touch f; stat -c '%u %g %a' f .; date "
      "+%Z");
}

TEST_P(Everyday, PrivateFoldersAreWritableAndLeaveNothing) {
  EXPECT_EQ(output("unseen 'for d in ${TMPDIR:-/tmp /var/tmp /dev/shm} ~ ~/.cache ~/.config/x; do mkdir -p "
                   "$d; echo a >$d/f || echo $d; done'; "
                   "rm .unseen.sh; ls -A ~ ."),
            ".:\n\n" + scratch.path("home") + ":");
}

TEST_P(Everyday, ProgramsCompileAndRun) {
  expect_unchanged(
      "echo 'int main() { return 0; }' >m.cpp; make -s m; ./m; t=$(mktemp -u); cp m $t; $t; rm $t");
  expect_unchanged("echo 'int main() { return 0; }' >m.cpp; c++ -fsanitize=address m.cpp; ./a.out");
}

TEST_P(Everyday, PythonHasPoolsSocketsAndTerminals) {
  expect_unchanged(R"sh(cat >t.py <<'PY'
import multiprocessing, os, pty, socket, sqlite3, ssl
with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))
server = socket.create_server(("localhost", 0)); socket.create_connection(server.getsockname())
local = socket.socket(socket.AF_UNIX); local.bind("s"); local.listen(); socket.socket(socket.AF_UNIX).connect("s")
print(os.isatty(pty.openpty()[1]), sqlite3.connect("db").execute("pragma journal_mode=wal").fetchone())
print(ssl.create_default_context().cert_store_stats())
PY
python3 t.py)sh");
}

TEST_P(Everyday, ArchivesWithOtherOwnersUnpack) {
  expect_unchanged(
      "mkdir a b; echo x >a/f; tar czf t.tgz --owner=1234 --group=1234 a; tar xzf t.tgz -C b; cat b/a/f; "
      "cp -a /usr/bin/env copy; mv a b/moved; ln b/moved/f hard; mkfifo pipe");
}

TEST_P(Everyday, GitKnowsTheUser) {
  EXPECT_EQ(output(R"sh(mkdir -p ~/.config/git; echo '*.log' >~/.config/git/ignore
printf '[user]\nname = "A \\"B\\" C"\n[includeIf "gitdir:%s/"]\npath = work\n' "$PWD" >~/.gitconfig
printf '[user]\nemail = work@example.com\n' >~/work
blastwall exec -c 'git init -q && touch f x.log && git add -A && git commit -qm first && git remote add origin ../x'
git log --format='%an %ae'; git ls-files; git remote)sh"),
            "A \"B\" C work@example.com\nf\norigin");
}

TEST_P(Everyday, GitWorksFromASubfolder) {
  EXPECT_EQ(output("repository; echo top >top; git add top; git commit -qm top; cd src\n"
                   "blastwall exec -c 'echo two >>a; git commit -qam second; git status --short'; git show "
                   "--name-only --format="),
            "src/a");
}

TEST_P(Everyday, GitWorksInALinkedWorkTreeAndASubmodule) {
  EXPECT_EQ(output("repository; git worktree add -q $OUTSIDE/side; git clone -q . $OUTSIDE/lib\n"
                   "git -c protocol.file.allow=always submodule add -q $OUTSIDE/lib lib\n"
                   "for d in $OUTSIDE/side lib; do (cd $d; blastwall exec -- git -c user.name=T -c "
                   "user.email=t@example.com "
                   "commit -q --allow-empty -m new; git log -1 --format=%s); done"),
            "new\nnew");
}

TEST_P(Everyday, GitLeavesOtherWorkTreesAlone) {
  EXPECT_EQ(output("repository; git worktree add -q $OUTSIDE/side; blastwall exec -- git worktree prune\n"
                   "git -C $OUTSIDE/side branch --show-current"),
            "side");
}

TEST_P(Everyday, ToolchainsWorkOutsideHomeAndInPrivateFolders) {
  EXPECT_EQ(
      output(
          R"sh(mkdir -p $OUTSIDE/.rbenv/{shims,versions}; mkdir -m 700 $OUTSIDE/own; echo 1 >$OUTSIDE/.rbenv/versions/v
    echo "cat $OUTSIDE/.rbenv/versions/v" >$OUTSIDE/.rbenv/shims/one; echo 'echo $MAKEFLAGS' >$OUTSIDE/own/two
    chmod +x $OUTSIDE/.rbenv/shims/one $OUTSIDE/own/two
    MAKEFLAGS=-j2 PATH=$OUTSIDE/.rbenv/shims:$OUTSIDE/own:$PATH blastwall exec -c 'one; two')sh"),
      "1\n-j2");
}

TEST_P(Everyday, ToolchainsOnPathWork) {
  EXPECT_EQ(output(R"sh(tool() { mkdir -p "$1/bin" "$1/$2"; echo "$3" >"$1/$2/data"
  printf '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../%s/data"\n' "$2" >"$1/bin/$3"; chmod +x "$1/bin/$3"; }
tool ~/.nvm/versions/v1 ../other one; tool $OUTSIDE/sdk share two; tool ~/.local/share/pipx/venvs/x lib three
mkdir ~/.local/bin; ln -s ~/.local/share/pipx/venvs/x/bin/three ~/.local/bin
PATH=~/.nvm/versions/v1/bin:$OUTSIDE/sdk/bin:~/.local/bin:$PATH blastwall exec -c 'one; two; three')sh"),
            "one\ntwo\nthree");
}

TEST_P(Everyday, OddAndLinkedWorkspacesWork) {
  EXPECT_EQ(output("mkdir $'a b,c:\\xff\\n'; ln -s \"$PWD\"/a* $OUTSIDE/link; cd $OUTSIDE/link; "
                   "id=$(blastwall run start)\n"
                   "blastwall exec --run $id -c \"echo x >$OUTSIDE/link/f; pwd\"; cat f"),
            scratch.path("outside/link") + "\nx");
}

TEST_P(Everyday, RootWorksInAnotherUsersFolder) {
  if (!is_root()) GTEST_SKIP() << "only root may";
  EXPECT_EQ(output("echo a >f; chown -R 1234:1235 .; chmod 700 .; blastwall exec -c 'echo b >>f; cp f g'; "
                   "stat -c %u:%g g; cat g"),
            has_namespaces() ? "1234:1235\na\nb" : "0:0\na\nb");
}

TEST_P(Everyday, FoldersMayBeSharedWithAGroup) {
  expect_unchanged(
      "git init -q --shared; mkdir d; chmod 2775 d; mkdir d/e; cp -a d copy; touch -d 2001-01-01 copy; stat "
      "-c '%a %Y' copy; stat -c %a copy/e");
}

TEST_P(Everyday, AProcessSubstitutionFinishesItsWork) {
  EXPECT_EQ(output("for i in {1..5}; do blastwall exec -c 'exec > >(sort | tee log); echo hi' | wc -l; done "
                   "| uniq -c | xargs"),
            "5 1");
}

TEST_P(Everyday, ASearchDoesNotFeedOnItsOwnOutput) {
  if (is_root() && has_namespaces()) GTEST_SKIP() << "root's output to a file always goes through a pipe";
  EXPECT_EQ(output("seq -f 'TODO %g' 20000 | tee a >z; blastwall exec --max-bytes-written 20M -- grep -r "
                   "TODO . >out; wc -l <out"),
            "40000");
}

TEST_P(Everyday, LargeInputArrivesWhole) {
  EXPECT_EQ(output(R"sh(blastwall exec -c 'wc -c /dev/stdin' <<<"$(head -c 100000 /dev/zero | tr '\0' x)"
    truncate -s 20M $OUTSIDE/f; blastwall exec -c 'cat | wc -c' <$OUTSIDE/f)sh"),
            "100001 /dev/stdin\n20971520");
}

TEST_P(Everyday, ManyCallsRunAtOnce) {
  EXPECT_EQ(output("repository; for i in {1..20}; do blastwall exec -c \"echo $i\" & done | sort -u | wc -l"),
            "20");
}

BEHIND_EACH_WALL(Everyday);

}  // namespace
}  // namespace blastwall
