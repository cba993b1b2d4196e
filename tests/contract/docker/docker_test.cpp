// What only containers have. A real engine runs them; a scripted one stands in for faults and registries.
#include "base/hash.hpp"
#include "contract/contract.hpp"
#include "runtime/docker/whereabouts.hpp"

namespace blastwall {
namespace {

using testing::HasSubstr;

class Containers : public Contract {};
FOR_POSSIBLE_USERS(Containers);

TEST_P(Containers, AreLockedDownWhateverTheImageAsks) {
  EXPECT_EQ(behind(R"sh(
    engine '/images/create?fromSrc=-&repo=localhost/eager:1&changes=ENTRYPOINT%20false&changes=VOLUME%20/data&changes=USER%20777' \
      -H 'Content-Type: application/x-tar' --data-binary "@$FIXTURE/image.tar" >/dev/null
    start --image localhost/eager:1 --max-memory 64M --max-processes 30
    inside 'touch /bin/x 2>&1 | grep -c Read-only; ls /sys/class/net | grep -c eth; ls -A /.blastwall; stat -f -c %T /data
      grep -c -e "^CapBnd:.0*$" -e "^Seccomp:.2" -e "^NoNewPrivs:.1" /proc/1/status; cat /proc/1/comm
      cp /bin/busybox /tmp/echo && /tmp/echo runs'
    engine "/containers/$(containers | jq -r '.[0].Id')/json" | jq -c '.HostConfig | [.Memory, .PidsLimit, .LogConfig.Type]')sh"),
            "1\n0\ntmpfs\n3\nagent\nruns\n[100663296,46,\"none\"]");
}

// A new C library tries the older call only after ENOSYS. Programs also have the native filter, so this asks
// the engine for one that has only the profile.
TEST_P(Containers, AnUnlistedSystemCallLooksAbsent) {
  EXPECT_EQ(behind(R"sh(
    printf '#include <stdio.h>\n#include <unistd.h>\nint main() { syscall(428, -1, 0, 0); perror("open_tree"); }' | c++ -static -xc++ -o probe -
    start; inside true; json=(-H 'Content-Type: application/json' -d)
    id=$(engine "/containers/$(containers | jq -r '.[0].Id')/exec" "${json[@]}" '{"Cmd": ["'"$PWD"'/probe"], "AttachStderr": true}' | field Id)
    engine "/exec/$id/start" "${json[@]}" '{}' --output - | grep -ac 'Function not implemented')sh"),
            "1");
}

TEST_P(Containers, MountOddPathsCoversAndStrictTiers) {
  EXPECT_EQ(behind(R"sh(
    for name in 'a,b "c"' 'd:e=f'; do mkdir "$name"; (cd "$name"; blastwall exec -c 'echo x >made'; cat made); done
    blastwall exec --tier autonomous -c 'echo strict'
    blastwall exec --write /tmp -c true 2>&1 | grep -c 'a /tmp of its own'
    cd ~; mkdir -p .ssh/open; echo key >.ssh/id_rsa; echo shown >.ssh/open/file; echo 'cat .ssh/id_rsa .ssh/open/file' >job
    blastwall exec --read ~/.ssh/open -- sh job 2>/dev/null; ls "$BLASTWALL_STATE_DIR/containers")sh"),
            "x\nx\nstrict\n1\nshown");
}

TEST_P(Containers, FilesBelongToTheWorkspacesOwner) {
  EXPECT_EQ(behind(R"sh(
    [ "$(id -u)" != 0 ] || chown 4242:4243 .
    blastwall exec -c 'echo x >made'; blastwall exec --transaction -c 'echo y >>made' 2>/dev/null
    stat -c %u:%g . made | uniq | wc -l; cat made)sh"),
            "1\nx\ny");
}

// The agent's watchdog doesn't see files in memory, so this reaches the kernel's limit.
TEST_P(Containers, TheKernelsKillCountsAsTheMemoryCap) {
  EXPECT_EQ(behind(R"sh(
    echo 'for f in /tmp/a /var/tmp/a /dev/shm/a; do head -c 30000000 /dev/zero >$f; done; echo done' >job
    blastwall exec --max-memory 32M --max-bytes-written 1G -- sh job 2>/dev/null; echo $?
    blastwall audit --json | field metadata_json.rule | grep -c memory
    blastwall exec --max-bytes-written 1G -- sh job)sh"),
            "126\n1\ndone");
}

TEST_P(Containers, AKilledKeeperLeavesNothing) {
  EXPECT_EQ(behind(R"sh(
    blastwall exec -c 'echo ready; sleep 200' >"$OUTSIDE/out" 2>/dev/null & caller=$!
    patiently grep -q ready "$OUTSIDE/out"; machines
    kill -9 $(cat /proc/$caller/task/*/children); wait $caller; echo $?; patiently is_clean
    # What a keeper leaves if it is killed between create and start.
    name=$(ls "$BLASTWALL_STATE_DIR/containers")
    jq -n '{Image: env.BLASTWALL_IMAGE, Cmd: ["true"], Labels: {"blastwall.state": env.BLASTWALL_STATE_DIR}}' |
      engine "/containers/create?name=$name" -H 'Content-Type: application/json' -d @- >/dev/null
    machines; blastwall exec -- true; machines; ls "$BLASTWALL_STATE_DIR/containers")sh"),
            "1\n125\n1\n0");
}

/// The file `fault` says how the scripted engine behaves.
constexpr const char* kScriptedEngine = R"sh(
  python3 -uc '
import http.server, json, socketserver, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_): pass
    def answer(self):
        asked = self.rfile.read(int(self.headers["Content-Length"])); print(self.command, self.path)
        if b"no-new-privileges" in asked: print("with no-new-privileges")
        fault, path, status, body = open(sys.argv[1] + "/fault").read().strip(), self.path, 200, {}
        if fault == "cut" and "/info" in path: return
        if "/info" in path: body = {"SecurityOptions": ["name=seccomp"], "MemoryLimit": True, "PidsLimit": fault != "pids",
                                    "DockerRootDir": "/var/snap/docker/common" if fault == "snap" else "/var/lib/docker"}
        elif "/images/create" in path:
            if fault == "limit": status, body = 429, {"message": "toomanyrequests"}
            else: body = {"status": "Download complete", "id": "a"} if fault == "pull" else {"error": "no \x1b[31mmanifest"}
        elif "/images/" in path:
            body = {"Id": "1", "Os": "linux", "Architecture": "s390x" if fault == "alien" else sys.argv[2]}
            if fault in ("pull", "stream", "limit"): status = 404
        elif "/create" in path: body = {"Warnings": ["Limitation discarded."]}
        self.send_response(status); self.send_header("Api-Version", "1.12" if fault == "old" else "1.99"); self.end_headers()
        self.wfile.write(json.dumps(body).encode())
    do_GET = do_POST = do_DELETE = answer
socketserver.UnixStreamServer(sys.argv[1] + "/sock", Handler).serve_forever()' "$OUTSIDE" \
    "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')" >"$OUTSIDE/log" &
  await test -S "$OUTSIDE/sock"; export DOCKER_HOST=unix://$OUTSIDE/sock BLASTWALL_RUNTIME=docker
  # refused FAULT TEXT [OPTION...] prints only what is wrong.
  refused() {
    echo "$1" >"$OUTSIDE/fault"; said=$(blastwall exec "${@:3}" -c 'touch ran' 2>&1); code=$?
    [[ $code == 125 && $said == *"$2"* && $said != *$'\e'* && -z $(ls -A) ]] || echo "$1: $code $said"
  }
)sh";

class BadEngines : public Session {};
FOR_POSSIBLE_USERS(BadEngines);

TEST_P(BadEngines, AreRefusedWithTheCause) {
  EXPECT_EQ(output(kScriptedEngine + std::string{R"sh(
    DOCKER_HOST=unix://$OUTSIDE/none.sock refused absent 'none.sock: No such file'
    refused old 'offers API 1.12'; refused cut 'cut the connection'; refused alien 'is for linux/s390x'
    refused limit toomanyrequests; refused stream mmanifest; refused name "isn't an image's name" --image a/../../info
    refused pids "can't limit processes"; blastwall doctor --runtime docker | grep -c "can't limit processes"
    BLASTWALL_CAPS_ENABLED=false refused pids "didn't apply NetworkMode"
    refused dropped 'Limitation discarded'; grep -c ^DELETE "$OUTSIDE/log"; grep -c /start "$OUTSIDE/log"
    chmod 0 "$OUTSIDE/sock"; [ "$(id -u)" = 0 ] || refused closed 'Permission denied; join the group')sh"}),
            "1\n2\n0");
}

TEST_P(BadEngines, TheSnapIsNotAskedForWhatItRefuses) {
  EXPECT_EQ(output(kScriptedEngine + std::string{R"sh(
    for kind in snap usual; do refused $kind 'Limitation discarded'; grep -c no-new-privileges "$OUTSIDE/log"; done)sh"}),
            "0\n1");
}

TEST_P(BadEngines, PullsNameOneVersionAndShowProgress) {
  EXPECT_EQ(output(kScriptedEngine + std::string{R"sh(
    refused pull 'pulled python:3.11-slim: 1 of 1 layers'
    for image in '[::1]:5000/a/b' a:1@sha256:0f; do refused pull "pulling $image" --image "$image"; done
    grep POST "$OUTSIDE/log" | cut -d' ' -f2)sh"}),
            "/v1.51/images/create?fromImage=python&tag=3.11-slim\n"
            "/v1.51/images/create?fromImage=%5B::1%5D:5000/a/b&tag=latest\n"
            "/v1.51/images/create?fromImage=a&tag=sha256:0f");
}

TEST(Whereabouts, FollowTheClientsOrder) {
  const Scratch scratch;
  docker::Clues clues{.client_folder = scratch.path("home"),
                      .usual_sockets = {scratch.path("first"), scratch.path("second")}};
  const auto found = [&] {
    const auto socket = docker::find_socket(clues);
    return socket ? *socket : socket.error().message;
  };
  EXPECT_THAT(found(), HasSubstr("there is no engine at"));
  const std::string second = scratch.write("second", "");
  EXPECT_EQ(found(), second);
  scratch.write("home/config.json", "\xEF\xBB\xBF{\"currentContext\": \"mine\"}\r\n");
  EXPECT_THAT(found(), HasSubstr("mine doesn't exist"));
  scratch.write(concat("home/contexts/meta/", sha256_hex("mine"), "/meta.json"),
                R"({"Endpoints": {"docker": {"Host": "unix:///mine.sock"}}})");
  EXPECT_EQ(found(), "/mine.sock");
  clues.host = "ssh://me:secret@engine.example";
  EXPECT_THAT(found(), testing::AllOf(HasSubstr("can't mount"), testing::Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace blastwall
