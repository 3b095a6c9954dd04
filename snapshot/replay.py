"""The engine that needs no privileges: plain processes, which can be started again but not frozen."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from gridfork.errors import EngineError
from gridfork.snapshot import capacity, layout
from gridfork.snapshot.engine import Group, Plan
from gridfork.snapshot.runs import Run

_CANNOT = "the replay engine neither freezes nor restores processes"


class ReplayEngine:
    """Runs programs as the user, in a session of their own. It does not contain them."""

    name = "replay"
    freezes = False

    def fingerprint(self) -> str:
        return self.name

    def start(self, plan: Plan) -> Group:
        layout.check(plan)
        with capacity.admitted(capacity.PROGRAM_BYTES * len(plan.programs)):
            return _Group(plan)

    def restore(self, frozen: Path) -> Group:
        raise EngineError(_CANNOT)


class _Group:
    def __init__(self, plan: Plan) -> None:
        self._names = frozenset(program.name for program in plan.programs)
        self._programs: dict[str, psutil.Process] = {}
        with ExitStack() as stack:
            run = Run()
            stack.callback(run.close)
            self.folder, lifeline, script = run.path / "group", run.path / "lifeline", run.path / "init"
            layout.lay_out(plan, self.folder)
            (run.path / "tmp").mkdir()
            os.mkfifo(lifeline)
            run.hold(lifeline)
            script.write_text(layout.init_script(plan, self.folder, lifeline, lambda _: ()))
            self._init = subprocess.Popen(
                ["/bin/sh", script],
                env={"PATH": os.environ.get("PATH", os.defpath), "TMPDIR": str(run.path / "tmp")},
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
            stack.callback(self._kill)
            assert self._init.stdout
            with self._init.stdout as pids:
                for program, pid in zip(plan.programs, pids.readline().split(), strict=False):
                    with suppress(psutil.NoSuchProcess):
                        self._programs[program.name] = psutil.Process(int(pid))
            self._cleanup = stack.pop_all()

    def ended(self) -> frozenset[str]:
        return self._names - {name for name, process in self._programs.items() if _runs(process)}

    def freeze(self, target: Path) -> None:
        raise EngineError(_CANNOT)

    def private_bytes(self) -> int:
        total = 0
        for process in self._processes():
            with suppress(psutil.Error):
                total += process.memory_full_info().uss
        return total

    def close(self) -> None:
        self._cleanup.close()

    def _processes(self) -> list[psutil.Process]:
        return psutil.Process(self._init.pid).children(recursive=True) if self._init.returncode is None else []

    def _kill(self) -> None:
        processes = self._processes()
        os.killpg(self._init.pid, signal.SIGKILL)
        for process in processes:  # some may have left the process group
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._init.wait()
        deadline = time.monotonic() + 10
        while any(map(_runs, processes)) and time.monotonic() < deadline:
            time.sleep(0.002)


def _runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
