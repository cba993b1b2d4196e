"""What the suites share. TRIAL_OPTIONS gives blastwall more options, and TRIAL_ORDINARY=1 or 0 chooses the user."""

import os
import shlex
import subprocess
import unittest

import world
from trial import Trial


class Case(unittest.TestCase):
    maxDiff = None

    def trial(self, agent, way, options=(), ordinary=False, **more):
        """Only root can become an ordinary user. Anyone else is one."""
        if agent == "gemini" and subprocess.run(["node", "-e", "File"], capture_output=True).returncode != 0:
            self.skipTest("Gemini CLI needs Node 20 or later")
        ordinary = os.geteuid() == 0 and bool(int(os.environ.get("TRIAL_ORDINARY", ordinary)))
        options = [*options, *shlex.split(os.environ.get("TRIAL_OPTIONS", ""))]
        trial = Trial(agent, way, options, ordinary=ordinary, **more)
        self.addCleanup(trial.close)
        return trial

    def run_well(self, trial, steps, *arguments):
        outcome = trial.run(steps, arguments)
        calls = [step for step in steps if isinstance(step, tuple)]
        self.assertEqual((outcome.status, len(outcome.results)), (0, len(calls)), str(outcome))
        return outcome


def main():
    world.enter()
    unittest.main(verbosity=2)
