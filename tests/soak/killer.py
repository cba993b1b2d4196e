"""Sends SIGKILL at a random moment of a command, whose length it first measures."""

import ctypes
import os
import signal
import time
from collections import deque

import enclosure

PTRACE_TRACEME, PTRACE_SYSCALL, PTRACE_SETOPTIONS, TRACESYSGOOD = 0, 24, 0x4200, 1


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

    def strike(self, *words, keeper=False, then=None):
        """Runs the command, and kills it or its run's keeper. `then` is run at once, while its children may live."""
        self.ways.rotate()
        fraction, struck = self.world.random.random(), []
        self.last = f"{type(self.ways[0]).__name__} at {fraction:.3f} of {words}"

        def aim(process):
            for victim in enclosure.named("blastwall-run") if keeper else [process.pid]:
                os.kill(victim, signal.SIGKILL)
                struck.append(victim)

        process = self.ways[0].strike(self.world, words, fraction, aim)
        is_hit = bool(struck) and (keeper or process.returncode == -signal.SIGKILL)
        self.hits += is_hit
        self.world.counts[f"kills sent: {self.name}"] += bool(struck)
        self.world.counts[f"kills that hit: {self.name}"] += is_hit
        self.world.counts[f"kills that left work: {self.name}"] += is_hit and self.has_left_work(keeper)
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
