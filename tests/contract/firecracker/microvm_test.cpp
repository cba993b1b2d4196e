// What only a microVM has, and `image build`. A boot under emulation takes seconds, so few tests make one.
#include "contract/contract.hpp"

namespace blastwall {
namespace {

class MicroVm : public Contract {
 protected:
  std::string with_tools(const std::string& script) const {
    return behind(R"sh(
      PATH=$PATH:/usr/sbin:/sbin
      cp -r "$FIXTURE/stand_in" "$OUTSIDE/vmm"; BLASTWALL_FIRECRACKER=$OUTSIDE/vmm/firecracker.py
      chmod a+rx "$OUTSIDE/.." "$OUTSIDE"; install -m 666 /dev/null "$OUTSIDE/vmm/requests"
      trouble() { echo "$1" >"$OUTSIDE/vmm/trouble"; }
      # says TEXT COMMAND... prints the command's status, and all its output unless that has the text.
      says() { local out; out=$("${@:2}" 2>&1); echo $?; [[ $out == *"$1"* ]] || echo "$out"; }
      refused() { says "$1" blastwall exec "${@:2}" -- touch ran; [ ! -e ran ] && is_clean || echo left something; }
      # The process of this name among the ancestors of the machine's last one.
      process() {
        local id=$(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$BLASTWALL_STATE_DIR/microvms/*" 2>/dev/null | cut -d/ -f3 |
          while read -r id; do grep -qx -e 'qemu.*' -e sleep /proc/$id/comm && echo $id; done)
        while ((id > 1)) && [[ $(</proc/$id/comm) != $1* ]]; do id=$(awk '/^PPid/ { print $2 }' /proc/$id/status); done
        ((id > 1)) && echo $id
      }
      has_no_process() { ! readlink /proc/[0-9]*/cwd | grep -q "^$BLASTWALL_STATE_DIR/microvms/"; }
      in_image() { debugfs -R "$2" "$BLASTWALL_STATE_DIR/images/$1/root.ext4" 2>/dev/null; }
      names_in() { in_image "$1" "ls -p $2" | cut -d/ -f6 | grep -v -e '^\.*$' -e lost+found | sort | xargs; }
      archives() { python3 "$FIXTURE/stand_in/archives.py" "$@"; }
    )sh" + script);
  }
};
FOR_POSSIBLE_USERS(MicroVm);

/// For what takes long and doesn't depend on the user.
class MicroVmOnce : public MicroVm {};
IN_CIRCUMSTANCES(MicroVmOnce, {User::caller});

TEST_P(MicroVmOnce, IsTheMachineOfThePolicyAndEndsWithItsLink) {
  EXPECT_EQ(with_tools(R"sh(
    echo granted >"$OUTSIDE/file"; echo here >mine; ln -s "$OUTSIDE/vmm" "$OUTSIDE/link"
    BLASTWALL_VM_MEM_MB=192 BLASTWALL_VM_VCPUS=2 start --write "$OUTSIDE/file"
    inside 'nproc; awk "/MemTotal/ { print (\$2 > 120000 && \$2 < 196608) }" /proc/meminfo; ls /sys/class/net
      cat /sys/block/vda/ro; for path in /new /bin/new /etc/new; do touch $path 2>&1 | grep -c Read-only; done
      stat -f -c %T .; cat /workspace/mine /var/lib/note $1; echo changed >$1; hostname; whoami; hostname -i | grep -c 127
      echo $(( $(date +%s) - $2 < 600 && $(date +%s) >= $2 )); cat /proc/sys/kernel/random/entropy_avail
      ls /dev/vda /dev/vsock /dev/console 2>/dev/null; cp /bin/busybox /tmp/echo; /tmp/echo copied' "$OUTSIDE/file" "$(date +%s)" | xargs
    cat "$OUTSIDE/file"; jq -r .path "$OUTSIDE/vmm/requests" | xargs
    jq -s --argjson me $EUID 'all(.uid != 0 and ($me == 0 or .uid == $me))' "$OUTSIDE/vmm/requests"
    reaper=$(process blastwall-reape) keeper=$(process blastwall-keepe); kill -STOP $reaper; kill -9 $keeper
    (patiently has_no_process); kill -CONT $reaper; patiently is_clean)sh"),
            "2 1 lo 1 1 1 1 tmpfs here from the image granted blastwall sandbox 1 1 256 copied\nchanged\n"
            "/machine-config /boot-source /drives/root /vsock /actions\ntrue");
}

TEST_P(MicroVmOnce, CanBootForEachCallAndACrashBringsNothingBack) {
  EXPECT_EQ(with_tools(R"sh(
    start --vm-per-call; inside 'echo first >/tmp/note; echo kept >file'; machines
    inside 'cat file /tmp/note 2>/dev/null; echo lost >file; echo ready; sleep 200' >"$OUTSIDE/out" 2>"$OUTSIDE/error" & caller=$!
    patiently grep -q ready "$OUTSIDE/out"; kill -9 $(process qemu); wait $caller; echo $?
    cat "$OUTSIDE/out" file; grep -c 'firecracker sandbox failed' "$OUTSIDE/error"; machines)sh"),
            "0\n125\nkept\nready\nkept\n1\n0");
}

TEST_P(MicroVmOnce, SaysWhenTheWorkspaceIsTooLarge) {
  EXPECT_EQ(with_tools("truncate -s 100M large; refused BLASTWALL_VM_MEM_MB"), "125");
}

TEST_P(MicroVmOnce, OnlyPythonCanBeRunUnlessTheImageAllowsAll) {
  EXPECT_EQ(with_tools(R"sh(
    root=$OUTSIDE/root; mkdir "$root"; python=$(realpath /usr/bin/python3)
    library=/usr/lib/${python##*/}
    tar -ch --exclude='*.opt-*' "$python" /usr/bin/true $(ldd "$python" | grep -o '/[^ ]*') "$library"/{os.py,encodings} 2>/dev/null | tar -x -C "$root"
    ln -s "${python##*/}" "$root/usr/bin/python3"; cp -a "$FIXTURE/busybox/bin" "$root"
    archives docker "$OUTSIDE/python.tar" "$root"
    blastwall image build "$OUTSIDE/python.tar" --name python:3.11-slim 2>/dev/null
    blastwall image build "$OUTSIDE/python.tar" --name control --all-programs 2>/dev/null
    cat >job.py <<'END'
import os, sys
def runs(*argv):
    try:
        return os.waitpid(os.posix_spawn(argv[0], argv, {}), 0)[1] == 0
    except OSError:
        return False
def copy(path):
    with open(path, "wb") as file:
        file.write(open("/usr/bin/true", "rb").read())
    os.chmod(path, 0o755)
    return path
def from_memory():
    try:
        return runs(copy(f"/proc/self/fd/{os.memfd_create('true', 0)}"))
    except OSError:
        return False
print(os.environ["FROM_IMAGE"], runs(sys.executable, "-Sc", ""), runs("/usr/bin/true"), runs("/bin/busybox", "true"),
      *(runs(copy(folder + "/true")) for folder in (".", "/tmp", "/dev/shm")), from_memory(),
      runs("/lib64/ld-linux-x86-64.so.2", "/usr/bin/true"))
END
    unset BLASTWALL_IMAGE; start; blastwall exec --run $run -- python3 -S <job.py
    says 'only Python can be run' blastwall exec --run $run -c true
    blastwall exec --image control -- python3 -S <job.py)sh"),
            "python:3.11-slim\ncontrol\nyes True False False False False False False False\n126\n"
            "yes True True True True True True True True");
}

TEST_P(MicroVm, SaysWhyItCannotStart) {
  EXPECT_EQ(with_tools(R"sh({
    BLASTWALL_FIRECRACKER=$OUTSIDE/no-vmm BLASTWALL_IMAGE=none refused no-vmm
    BLASTWALL_FIRECRACKER=$OUTSIDE/vmm/api.py refused 'Permission denied'
    cp "$BLASTWALL_FIRECRACKER" vmm; BLASTWALL_FIRECRACKER=./vmm refused 'where the sandbox can write'
    BLASTWALL_JAILER=$OUTSIDE/no-jailer refused BLASTWALL_JAILER
    (unset BLASTWALL_IMAGE; refused 'python:3.11-slim; make it with `blastwall image build`')
    refused "can't name an image" --image ../up
    mkdir "$OUTSIDE/odd"; manifest=$OUTSIDE/odd/blastwall-image.json
    cp "$FIXTURE/image/blastwall-image.json" "$manifest"; refused 'lacks its file' --image "$OUTSIDE/odd"
    echo '{"version": 2}' >"$manifest"; refused 'another release' --image "$OUTSIDE/odd"
    echo '[]' >"$manifest"; refused damaged --image "$OUTSIDE/odd"
    refused 'where the sandbox can write' --write "$FIXTURE/image"
    BLASTWALL_VM_VCPUS=33 refused '1 to 32'; BLASTWALL_VM_MEM_MB=16 refused BLASTWALL_VM_MEM_MB
    trouble no-kvm; refused "/dev/kvm file's ACL.; it needs KVM"
    trouble crash; refused '[31mout of luck | exit status 1'; blastwall exec -- true 2>&1 | grep $'\x1b'
    trouble stall; BLASTWALL_VM_BOOT_TIMEOUT_SECONDS=0.001 refused "didn't boot within 1 ms"
    } | uniq -c | xargs)sh"),
            "15 125");
}

TEST_P(MicroVmOnce, ABootThatHangsShowsTheEndOfItsConsole) {
  EXPECT_EQ(with_tools(R"sh(
    trouble stall; BLASTWALL_VM_BOOT_TIMEOUT_SECONDS=4 blastwall exec -- true 2>"$OUTSIDE/error"; echo $?; machines
    grep -c 'raise BLASTWALL_VM_BOOT_TIMEOUT_SECONDS.*noise | waiting for a device' "$OUTSIDE/error"
    echo $(($(wc -c <"$OUTSIDE/error") < 1500)))sh"),
            "125\n0\n1\n1");
}

// The stalled stand-in heeds no link, so only the host can end it.
TEST_P(MicroVm, GoesWhenItsKeepersAreKilled) {
  EXPECT_EQ(with_tools(R"sh(
    trouble stall; stall() { blastwall exec -- true 2>/dev/null & patiently process sleep >/dev/null; }
    stall; kill -9 $(process blastwall-keepe); wait $!; echo $?; patiently is_clean
    stall; reaper=$(process blastwall-reape) keeper=$(process blastwall-keepe)
    kill -STOP $keeper; kill -9 $reaper $keeper; wait $!; patiently has_no_process; machines
    touch -d '2 minutes ago' "$BLASTWALL_STATE_DIR"/microvms/.work-*; trouble no-kvm; refused KVM)sh"),
            "125\n1\n125");
}

TEST_P(MicroVm, DoctorSaysWhatIsMissing) {
  EXPECT_EQ(with_tools(R"sh(
    states() { blastwall doctor --json | jq -r 'select(.name | test("^(firecracker|kvm|image|jailer)$")) | .state' | xargs; }
    export BLASTWALL_JAILER=none; states; says "$OUTSIDE/kvm" blastwall doctor
    touch "$OUTSIDE/kvm"; says 'under its own seccomp filter alone' blastwall doctor; BLASTWALL_IMAGE=none states
    unset BLASTWALL_JAILER; mv "$OUTSIDE"/vmm/jail{.py,er.py}; states; cat "$OUTSIDE/vmm/requests")sh"),
            concat("ok missing ok weakened\n1\n0\nok ok missing weakened\nok ok ok ",
                   is_root() ? "ok" : "weakened"));
}

TEST_P(MicroVm, AnImageIsBuiltFromLayers) {
  EXPECT_EQ(
      with_tools(R"sh(
    for format in docker oci; do
      archives $format $format.tar; blastwall image build $format.tar --all-programs 2>/dev/null
      echo "$(names_in $format /), $(names_in $format /usr/bin), $(names_in $format /opaque), $(in_image $format 'cat /bin/twin')"
    done
    in_image oci 'stat /usr/bin/tool' | grep -o 'Mode: *[0-9]*' | xargs
    blastwall image list --json | jq -r '.name + " " + .programs'; blastwall image list | wc -l
    jq -c '[.version, .environment, .modules[-1]]' "$BLASTWALL_STATE_DIR/images/oci/blastwall-image.json")sh"),
      "docker\nbin opaque usr, added tool twin, new, tool\noci\nbin opaque usr, added tool twin, new, tool\n"
      "Mode: 0755\ndocker all\noci all\n2\n[1,[\"FROM_IMAGE=yes\"],\"vmw_vsock_virtio_transport.ko\"]");
}

TEST_P(MicroVm, AnImageComesFromAnEngineByName) {
  EXPECT_EQ(with_tools(R"sh(
    mkdir "$OUTSIDE/bin"; archives docker "$OUTSIDE/saved.tar"; ln -s "$(command -v blastwall)" "$OUTSIDE/bin"
    cat >"$OUTSIDE/bin/docker" <<'END'
#!/bin/bash
echo "$1 ${*: -1}" >>"$OUTSIDE/asked"
case $1 in image) exit 1 ;; save) /bin/cp "$OUTSIDE/saved.tar" "$3" ;; esac
END
    chmod +x "$OUTSIDE/bin/docker"; build() { PATH=$OUTSIDE/bin blastwall image build "$@"; }
    build example.test/team/tools:1 --all-programs 2>/dev/null; says 'has no Python' build; cat "$OUTSIDE/asked"
    rm "$OUTSIDE/bin/docker"; says 'neither docker nor podman' build; blastwall image list --json | field name)sh"),
            "example.test/team/tools:1\n2\nimage example.test/team/tools:1\npull example.test/team/tools:1\n"
            "save example.test/team/tools:1\nimage python:3.11-slim\npull python:3.11-slim\nsave "
            "python:3.11-slim\n2\n"
            "example.test/team/tools:1");
}

TEST_P(MicroVmOnce, AnArchiveReachesNothingOutside) {
  EXPECT_EQ(with_tools(R"sh(
    mkdir "$OUTSIDE/prey"; echo mine >"$OUTSIDE/prey/file"
    build() { archives "$1" "$1.tar" "$OUTSIDE/prey"; says "$2" blastwall image build "$1.tar" --all-programs; }
    build climbing built; names_in climbing "$OUTSIDE/prey"
    build hard-link "can't make"; build outer-layer 'lacks its'; build parent-whiteout 'no whiteout'; build huge 'at most 32 GiB'
    ls "$OUTSIDE/prey"; cat "$OUTSIDE/prey/file"; ls -A "$BLASTWALL_STATE_DIR/images"
    tar -xPf hard-link.tar; cat stolen)sh"),
            "0\nabsolute dots through\n2\n2\n2\n2\nfile\nmine\nclimbing\nmine");
}

TEST_P(MicroVmOnce, AFailedBuildSaysWhyAndKeepsTheOldImage) {
  EXPECT_EQ(with_tools(R"sh(
    mkdir root empty; echo old >root/file; blastwall image build root --all-programs 2>/dev/null; echo new >root/file
    kernel=$BLASTWALL_STATE_DIR/images/root/kernel; archives docker cut.tar; truncate -s 1500 cut.tar
    fails() { says "$1" blastwall image build --name root --kernel "$kernel" "${@:2}"; }
    { fails --all-programs root; fails 'No such file' ./missing; fails "can't read cut.tar" cut.tar
      fails "can't read root/file" root/file; fails 'no files' empty; fails 'inside its own source' "$BLASTWALL_STATE_DIR"
      fails 'not a Linux kernel' root --kernel /bin/true; fails 'is not an image' root --name "$PWD/root"
      echo kernel/fs/ext4/ext4.ko >empty/modules.builtin; fails 'no virtio_mmio driver' root --modules empty
      BLASTWALL_BOOT_FOLDER=$PWD/empty says getting-started.md blastwall image build root; } | uniq -c | xargs
    in_image root 'cat /file'; fails built root --all-programs; in_image root 'cat /file'; ls -A "$BLASTWALL_STATE_DIR/images")sh"),
            "root\n10 2\nold\n0\nnew\nroot");
}

}  // namespace
}  // namespace blastwall
