"""For mini-swe-agent 2: an environment that runs each action behind the wall."""

from __future__ import annotations

import platform
import shlex
import weakref
from typing import Any

from minisweagent.environments.local import LocalEnvironment, LocalEnvironmentConfig

from . import Error, Run, _tools
from ._errors import BadCall
from ._guard import unless_it_kills

__all__ = ["Environment"]


class Environment(LocalEnvironment):
    """Takes a run, or else the arguments of `Run`, and then ends that run when it goes itself.

    `cwd`, `env` and `timeout` are as in mini-swe-agent's local environment, but `cwd` starts at the workspace, and is
    the workspace of a run that this starts without one.
    """

    def __init__(self, run: Run | None = None, **options: Any) -> None:
        own = {name: options.pop(name) for name in LocalEnvironmentConfig.model_fields if name in options}
        super().__init__(**own)
        if run is None:
            if self.config.cwd and "workspace" not in options:
                options["workspace"], self.config.cwd = self.config.cwd, ""
            run = Run(**options)
            weakref.finalize(self, run.end)
        elif options:
            raise Error(f"the run's policy is frozen; give {min(options)} to Run")
        self.run = run

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None) -> dict[str, Any]:
        setup = ["exec 2>&1", *(f"export {shlex.quote(name)}={shlex.quote(v)}" for name, v in self.config.env.items())]
        if folder := cwd or self.config.cwd:
            setup.append(f"cd -- {shlex.quote(folder)} || exit")
        try:
            result = self.run.exec(
                f"{'; '.join(setup)}; {action.get('command', '')}", timeout=timeout or self.config.timeout
            )
        except BadCall as error:
            return {"output": "", "returncode": -1, "exception_info": f"blastwall denied this call: {error}"}
        unless_it_kills(result.decision)
        output = {
            "output": result.stdout + result.stderr,
            "returncode": result.exit_code,
            "exception_info": _tools.remarks(result),
        }
        self._check_finished(output)
        return output

    def get_template_vars(self, **kwargs: Any) -> dict[str, Any]:
        """Unlike the local environment's, without the host's variables."""
        return {**self.config.model_dump(), **platform.uname()._asdict(), **kwargs}
