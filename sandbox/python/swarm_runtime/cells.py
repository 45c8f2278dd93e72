"""Cell mode: a host sends cell after cell, and variables last between them."""

import random

import swarm

from . import answer, capture, errors, guard, loop, script
from .limits import Limits
from .wire import Message, field, host


class Cells:
    """The namespace that cells share, and the commands that act on it."""

    def __init__(self, limits: Limits, seed: str) -> None:
        random.seed(seed or None)
        loop.install()
        self._limits = limits
        self._count = 0
        self._stdout = capture.Capture(1, limits.stop_for_output)
        self._stderr = capture.Capture(2, limits.stop_for_output)
        self._names = script.main_namespace({name: vars(swarm)[name] for name in swarm.__all__})
        self._names["__builtins__"] = guard.safe_builtins()

    def serve(self) -> None:
        """Run the host's commands until it says shutdown or closes the stream."""
        host.send({"type": "ready"})
        while command := host.command():
            match command.get("type"):
                case "set_context":
                    self._set_context(command)
                    host.send({"type": "context_set"})
                case "exec":
                    host.send(self._exec(field(command, "code")))
                case "reset_final":
                    answer.reset()
                    host.send({"type": "final_reset"})

    def _set_context(self, command: Message) -> None:
        swarm.context = self._names["context"] = field(command, "value")
        if isinstance(command.get("request"), dict):
            swarm.request = self._names["request"] = command["request"]

    def _exec(self, code: str) -> Message:
        self._count += 1
        capture.open_streams()
        error = self._limits.run(lambda: self._run(code))
        capture.flush_streams()

        # The traceback gets its room first, and each stream can use half of the rest.
        report = capture.fit(errors.explain(error), capture.MAX_OUTPUT // 5) if error else ""
        room = capture.MAX_OUTPUT - capture.size(report)
        stdout, stderr = self._stdout.take(), self._stderr.take()
        stderr = capture.fit(stderr, max(room // 2, room - capture.size(stdout)))
        done = {
            "type": "exec_done",
            "stdout": capture.fit(stdout, room - capture.size(stderr)),
            "stderr": stderr + report,
            "has_final": answer.final is not None,
            "final_value": answer.final,
            "failed": error is not None,
            **answer.extras,
        }
        return done | {"limit": self._limits.hit} if self._limits.hit else done

    def _run(self, code: str) -> None:
        loop.begin_cell()
        if coroutine := script.start(code, f"<cell {self._count}>", self._names, guard.check):
            loop.run(coroutine)
        loop.end_cell()
