"""Sends SIGKILL at a random moment of a command, whose length it first measures."""

import contextlib
import ctypes
import mmap
import os
import select
import signal
import subprocess
import time
from collections import deque

import enclosure

PTRACE_TRACEME, PTRACE_SYSCALL, PTRACE_SETOPTIONS, TRACESYSGOOD = 0, 24, 0x4200, 1
PTRACE_SEIZE, PTRACE_INTERRUPT, ALL_THREADS = 0x4206, 0x4207, 0x40000000
KEEPER, INIT = "blastwall-run", "blastwall-init"


def ptrace(request, process=0, data=0):
    return enclosure.libc.ptrace(request, process, None, ctypes.c_long(data))


def can_trace():
    return enclosure.status_of(enclosure.in_child(lambda: -ptrace(PTRACE_TRACEME))) == 0


class ByClock:
    """Reaches the inside of a system call, and every race with the command's children."""

    def __init__(self):
        self.length = None

    def strike(self, world, words, fraction, aim):
        process = world.start(*words)
        began = time.monotonic()
        if self.length is None:
            process.wait()
            self.length = time.monotonic() - began
            return process
        time.sleep(fraction * self.length)
        is_alive = process.poll() is None
        if is_alive:
            aim(process)
        # The length follows the machine's load, so that about one moment in ten comes too late.
        self.length *= 1.03 if is_alive else 0.77
        process.wait()
        return process


def traced(world, words, is_the_moment, aim):
    """Stops the command before and after each system call. Returns it, and the number of stops."""
    process, stops, has_struck = world.start(*words, preexec_fn=lambda: ptrace(PTRACE_TRACEME)), 0, False
    while (event := os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)).si_code == os.CLD_TRAPPED:
        if stops == 0:
            ptrace(PTRACE_SETOPTIONS, process.pid, TRACESYSGOOD)
        if not has_struck and (has_struck := is_the_moment(stops)):
            aim(process)
        stops += 1
        ptrace(PTRACE_SYSCALL, process.pid, 0 if event.si_status & 0x7F == signal.SIGTRAP else event.si_status)
    process.wait()
    return process, stops


class BySystemCall:
    """Reaches the gap between any two system calls, however short, and the seed finds it again."""

    def __init__(self):
        self.length = None

    def strike(self, world, words, fraction, aim):
        goal = None if self.length is None else int(fraction * self.length)
        process, stops = traced(world, words, lambda stop: stop == goal, aim)
        if process.returncode != -signal.SIGKILL:
            self.length = stops
        return process


class InBroker:
    """Reaches the gap between any two system calls of the broker, which is a thread of `exec` or of a run's keeper.

    The command's program must print a line and then wait for one.
    """

    def __init__(self):
        self.length = None

    def strike(self, world, words, fraction, aim):
        goal = None if self.length is None else int(fraction * self.length)
        process = world.start(*words, stdin=subprocess.PIPE)
        process.stdout.readline()
        (host,) = enclosure.named(KEEPER) or [process.pid]
        stops = ctypes.c_long.from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
        arrival, ending = os.eventfd(0), os.pidfd_open(process.pid)
        # In a process of its own, whose end lets go of the threads.
        tracer = enclosure.in_child(lambda: self.follow(host, process, stops, goal, arrival))
        if arrival in select.select([arrival, ending], [], [])[0]:
            aim(process)
        else:
            self.length = stops.value
        os.kill(tracer, signal.SIGKILL)
        os.waitpid(tracer, 0)
        os.close(arrival)
        os.close(ending)
        process.wait()
        return process

    @staticmethod
    def follow(host, process, stops, goal, arrival):
        for thread in {int(name) for name in os.listdir(f"/proc/{host}/task")} - {host}:
            ptrace(PTRACE_SEIZE, thread, TRACESYSGOOD)
            ptrace(PTRACE_INTERRUPT, thread)
        print(file=process.stdin, flush=True)
        with contextlib.suppress(ChildProcessError):
            while stops.value != goal:
                thread, status = os.waitpid(-1, ALL_THREADS)
                stops.value += 1
                if stops.value != goal and os.WIFSTOPPED(status):
                    stop = os.WSTOPSIG(status)
                    ptrace(PTRACE_SYSCALL, thread, 0 if stop & 0x7F == signal.SIGTRAP else stop)
            os.eventfd_write(arrival, 1)
            signal.pause()
        return 0


class When:
    """At the first system call after which `holds(world)`."""

    def __init__(self, holds):
        self.holds = holds

    def strike(self, world, words, fraction, aim):
        return traced(world, words, lambda _: self.holds(world), aim)[0]


class Killer:
    """For one kind of command in one world. The ways take turns, and the first strike of each may only measure."""

    def __init__(self, world, name, ways):
        self.world, self.name = world, name
        self.ways = deque(ways)
        self.hits = 0
        self.last = ""

    def strike(self, *words, victim=None, then=None):
        """Runs the command, and kills it or the process named `victim`. `then` is run at once, while others may live."""
        self.ways.rotate()
        fraction, struck = self.world.random.random(), []
        self.last = f"{type(self.ways[0]).__name__} at {fraction:.3f} of {words}"

        def aim(process):
            for id in enclosure.named(victim) if victim else [process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(id, signal.SIGKILL)
                    struck.append(id)

        process = self.ways[0].strike(self.world, words, fraction, aim)
        is_hit = bool(struck) and (bool(victim) or process.returncode == -signal.SIGKILL)
        self.hits += is_hit
        self.world.counts[f"kills sent: {self.name}"] += bool(struck)
        self.world.counts[f"kills that hit: {self.name}"] += is_hit
        self.world.counts[f"kills that left work: {self.name}"] += is_hit and self.has_left_work(victim == KEEPER)
        if then:
            self.world.must(*then)
        ran = self.world.finish(process)
        ran.is_hit = is_hit
        return ran

    def has_left_work(self, keeper):
        """A journal of a call or a commit, layers, a log that SQLite must read, or a dead keeper's socket."""
        patterns = (
            "calls/*",
            "transactions/journal",
            "transactions/trash/*",
            "transactions/pending/*/lifeline",
            "*-wal",
        )
        return any(any(self.world.state.glob(pattern)) for pattern in (["live/*"] if keeper else patterns))
