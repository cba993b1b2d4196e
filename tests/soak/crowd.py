"""Many sandboxes, and many calls of one run, all alive at the same time."""

import subprocess
import time

import enclosure
from world import require, world

OVER_THE_CAP = 20
MOST_MEMORY_EACH = 16 << 20

# Says that it is up, and stays until it is told to write its file.
JOB = 'echo up; read -r word && echo "$word" >out/$1'


def size_in(soak):
    return 30 if soak.is_short else 200


def parts(soak):
    for isolation in ["full"] if soak.is_short else ["full", "landlock"]:
        yield f"crowd: one-off calls, isolation {isolation}", one_off_calls, (isolation,)
        yield f"crowd: calls of one run, isolation {isolation}", calls_of_one_run, (isolation,)


def gather(here, count, *options):
    """Returns the calls that are up, and how the others ended."""
    (here.ws / "out/job").write_text(JOB)
    words = ("exec", *options, "--", "sh", "out/job")
    calls = {number: here.start(*words, str(number), stdin=subprocess.PIPE) for number in range(count)}
    up = {number: call for number, call in calls.items() if call.stdout.readline() == "up\n"}
    return up, [here.finish(call) for number, call in calls.items() if number not in up]


def check_memory(processes, most):
    memory = sum(map(enclosure.memory_of, processes))
    require(memory <= most, f"they hold {memory} bytes of memory, and may hold {most}")
    return memory


def disperse(here, up, name):
    """A tenth are killed. The others don't notice."""
    size = size_in(here.soak)
    require(len(enclosure.named("sh")) == len(up) == size, f"{len(up)} calls are up, not {size}")
    here.check_no_cgroup()
    memory = check_memory(enclosure.processes(), size * MOST_MEMORY_EACH)
    here.counts[f"{name}: alive at once"] = size
    here.counts[f"{name}: MiB in all"] = memory >> 20
    killed = set(here.random.sample(sorted(up), size // 10))
    for number, call in up.items():
        if number in killed:
            call.kill()
        else:
            print(number, file=call.stdin, flush=True)
    for number, call in up.items():
        ran = here.finish(call)
        if number not in killed:
            is_done = ran.returncode == 0 and (here.ws / f"out/{number}").read_text() == f"{number}\n"
            require(is_done, f"call {number} failed: {ran}")


def one_off_calls(soak, title, isolation):
    size = size_in(soak)
    with world(soak, title, isolation=isolation) as here:
        up, failed = gather(here, size)
        require(not failed, f"{len(failed)} calls failed: {failed[:1]}")
        require(len(enclosure.named("blastwall-init")) == size, "not every call has a sandbox of its own")
        disperse(here, up, title)
        here.check_workspace("before")


def calls_of_one_run(soak, title, isolation):
    size = size_in(soak)
    with world(soak, title, isolation=isolation) as here:
        run = here.must("run", "start", "--max-tool-calls", str(size + 1))
        here.must("exec", "--run", run, "-c", ": >out/first")  # History opens its own at the first change.
        helpers = enclosure.named("blastwall-run") + enclosure.named("blastwall-init")
        held = {helper: enclosure.descriptors_of(helper) for helper in helpers}
        time.sleep(0.5)  # The file broker opens some of its descriptors a moment after the first call.
        held = {helper: max(count, enclosure.descriptors_of(helper)) for helper, count in held.items()}
        up, denied = gather(here, size + OVER_THE_CAP, "--run", run)
        require(all("cap.tool_calls" in ran.stderr for ran in denied), f"calls failed: {denied}")
        here.check_calls(run, len(up) + 1, size + 1)
        disperse(here, up, title)
        for helper, most in held.items():
            here.check_descriptors(helper, most)
        rows = here.rows("audit", "--run", run)
        require(len(rows) == OVER_THE_CAP, f"{OVER_THE_CAP} calls were denied, and there are {len(rows)} rows")
        here.must("run", "end", run)
        here.check_workspace("before")
