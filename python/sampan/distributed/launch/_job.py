"""One host's part of a job, run under MPI's own process manager."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import functools
import json
import os
import select
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sampan import _core
from sampan.distributed._mpi import INSTALL_HINT
from sampan.framework.job import STARTERS

DEFAULT_PORT = 6070
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 2.0
_SECONDS_TO_END = 10.0  # between a rank's SIGTERM and its SIGKILL
_JOIN_SECONDS = 600  # how long a host tries to reach the first, which may be started later

# Runs its arguments. Beside them a shell waits for the launcher's end of a pipe to close, as it does even under
# SIGKILL, and then kills its process group. An mpiexec that is waiting for a host would otherwise stay for ever.
_TIED_TO_LAUNCHER = 'exec 3<&0; ( (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" </dev/null 3<&-'
# Open MPI 4 and 5 would give a rank one core however many it has threads for, and refuse more ranks than cores.
_OPEN_MPI_SETTINGS = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


class Failure(NamedTuple):
    rank: int | None  # None if it was on another host, or in MPI itself
    status: int
    report: str


def _mpiexec() -> str:
    """That of the mpich wheel, which mpi4py prefers too, or else the cluster's."""
    found = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if found is None:
        raise FileNotFoundError(f"Starting several processes needs MPI's mpiexec. {INSTALL_HINT}")
    return found


def chosen_cards(listed: str) -> list[int]:
    """As in Paddle, the list has the machine's own numbers, while a process counts only CUDA_VISIBLE_DEVICES."""
    _core.require_card(0)
    names = listed.replace(",", " ").split()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split()[: _core.card_count()]
    if not visible or not all(map(str.isdigit, visible)):  # that variable may hold UUIDs
        visible = list(map(str, range(_core.card_count())))
    if not names or len(set(names)) < len(names) or not set(names) <= set(visible):
        raise ValueError(f"the GPUs must be different ones out of {','.join(visible)}, but are {listed!r}")
    return [visible.index(name) for name in names]


@contextlib.contextmanager
def _following(log: Path | None) -> Iterator[Callable[[], None]]:
    """Gives a function that copies what has been added to ``log`` to standard output, in whatever encoding it has."""
    if log is None:
        yield lambda: None
        return
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    with log.open("rb") as file, open(1, "wb", closefd=False) as output:

        def show() -> None:
            shutil.copyfileobj(file, output)
            output.flush()

        file.seek(0, os.SEEK_END)
        yield show


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:  # which closes its pipes, and waits
        for insist in (process.terminate, process.kill):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            insist()


def _start(
    cleanup: contextlib.ExitStack,
    variables: dict[str, str],
    command: Sequence[str],
    stdout: int | None = None,
    stderr: int | None = None,
) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only the launcher, which ends everything in order."""
    process = subprocess.Popen(
        ["/bin/sh", "-c", _TIED_TO_LAUNCHER, "sh", *command],
        env=variables,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    cleanup.callback(_end, process)
    return process


def _is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(file, fcntl.LOCK_UN)
        return False


def _stayed_away(folder: Path) -> list[Failure]:
    """The ranks that ended well, but without joining others that are waiting for them."""
    finished, joining = (
        {int(path.suffix[1:]) for path in folder.glob(f"{kind}.*")} for kind in ("finished", "joining")
    )
    report = "Rank {} ended without calling init_parallel_env(), in which the others were waiting for it.\n"
    return [Failure(rank, 1, report.format(rank)) for rank in sorted(finished - joining) if joining]


def _keeper(folder: Path) -> list[str]:
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("_keeper.py")), str(folder)]


@dataclasses.dataclass
class Job:
    """``per_host`` ranks of ``command``. Each has a keeper, which reports to this process through files in a folder."""

    command: Sequence[str]
    per_host: int
    hosts: Sequence[str] = ("127.0.0.1",)
    host_number: int = 0
    port: int = DEFAULT_PORT
    log_dir: Path | None = None
    cards: Sequence[int] = ()  # by local rank
    backend: str = "auto"
    cancelled: threading.Event = dataclasses.field(default_factory=threading.Event)  # another thread ends it with this

    def _environment(self) -> dict[str, str]:
        outer = {name for names in STARTERS[:-1] for name in names}
        variables = _OPEN_MPI_SETTINGS | {name: value for name, value in os.environ.items() if name not in outer}
        size = len(self.hosts) * self.per_host
        endpoints = (f"{host}:{self.port + local}" for host in self.hosts for local in range(self.per_host))
        variables.update(PADDLE_TRAINERS_NUM=str(size), PADDLE_GLOBAL_SIZE=str(size))
        variables.update(PADDLE_LOCAL_SIZE=str(self.per_host), PADDLE_NNODES=str(len(self.hosts)))
        variables.update(PADDLE_TRAINER_ENDPOINTS=",".join(endpoints), PYTHONUNBUFFERED="1")
        if self.backend != "auto":
            variables["PADDLE_DISTRI_BACKEND"] = self.backend
        if len(self.hosts) == 1:
            variables.setdefault("UCX_TLS", "self,sm")  # so that the ranks listen on no network
        return variables

    def _start_alone(self, folder: Path, cleanup: contextlib.ExitStack) -> list[subprocess.Popen[bytes]]:
        # Where the ranks have logs, all that would come here is a banner that blames the wrong signal.
        output = subprocess.DEVNULL if self.log_dir else None
        return [_start(cleanup, self._environment(), [_mpiexec(), "-n", str(self.per_host), *_keeper(folder)], output)]

    def _start_among_hosts(self, folder: Path, cleanup: contextlib.ExitStack) -> list[subprocess.Popen[bytes]]:
        # As with Paddle, the user starts the launcher on every host. MPICH's "manual" mode is made for that: it prints
        # a command for each host, which joins the first. Each host asks its own mpiexec what that command is, and runs
        # its own Python and script in its own environment.
        variables = self._environment() | {"SAMPAN_KEEPER": shlex.join(_keeper(folder))}
        if self.host_number == 0:
            variables["MPIEXEC_PORTRANGE"] = f"{self.port}:{self.port}"
        start = functools.partial(_start, cleanup, variables)
        options = ["-launcher", "manual", "-localhost", self.hosts[0], "-disable-hostname-propagation", "-genvnone"]
        options += ["-hosts", ",".join(self.hosts), "-ppn", str(self.per_host), "-wdir", "/"]
        options += ["-n", str(len(self.hosts) * self.per_host), "sh", "-c", 'eval "exec $SAMPAN_KEEPER"']
        manager = start([_mpiexec(), *options], subprocess.PIPE)
        assert manager.stdout is not None
        lines = [manager.stdout.readline().decode().split() for _ in self.hosts]
        if any(line[:1] != ["HYDRA_LAUNCH:"] for line in lines):
            raise OSError(
                f"mpiexec did not start: port {self.port} may be taken (see --start_port), or it is not MPICH's. With "
                "another MPI, start a job on several hosts with its own mpiexec."
            )
        manager.stdout.readline()  # the end of the list; anything after it is a keeper's alarm
        proxy = lines[self.host_number][1:]
        if self.host_number == 0:
            return [start(proxy), manager]
        manager.kill()
        proxy[proxy.index("--control-port") + 1] = f"{self.hosts[0]}:{self.port}"
        deadline = time.monotonic() + _JOIN_SECONDS
        while time.monotonic() < deadline:
            attempt = start(proxy, stderr=subprocess.DEVNULL)
            while attempt.poll() is None and not (folder / "started").exists():
                time.sleep(_POLL_SECONDS)
            if (folder / "started").exists():
                return [attempt]
            _end(attempt)
            time.sleep(10 * _POLL_SECONDS)
        raise TimeoutError(f"the first host did not answer at {self.hosts[0]}:{self.port} within {_JOIN_SECONDS} s.")

    def _is_running(self, watched: Sequence[subprocess.Popen[bytes]], folder: Path) -> bool:
        if (alarms := watched[-1].stdout) is not None and select.select([alarms], [], [], 0)[0] and alarms.read(1):
            return False
        were_killed = watched[0].poll() is not None and len(list(folder.glob("finished.*"))) < self.per_host
        have_failed = any(folder.glob("failed.*")) or bool(_stayed_away(folder))
        return watched[-1].poll() is None and not were_killed and not have_failed

    def _let_ranks_end(self, parent: subprocess.Popen[bytes], folder: Path, show: Callable[[], None]) -> None:
        """Ending their ``parent`` would kill the ranks of every host, so the other hosts leave that to the first."""
        deadline = time.monotonic() + _SECONDS_TO_END
        while parent.poll() is None and time.monotonic() < deadline:
            if self.host_number == 0 and not _is_locked(folder / "running"):
                return
            show()
            time.sleep(_POLL_SECONDS)

    def run(self) -> list[Failure]:
        """Return once every process on this host has ended, with the failures in the order of their happening."""
        with tempfile.TemporaryDirectory(prefix="sampan-job-") as name, contextlib.ExitStack() as cleanup:
            folder = Path(name)
            first_log = self.log_dir and self.log_dir / f"workerlog.{self.host_number * self.per_host}"
            show = cleanup.enter_context(_following(first_log))
            log_dir = self.log_dir and str(self.log_dir.resolve())
            job: dict[str, object] = {
                "command": list(self.command),
                "cwd": os.getcwd(),
                "per_host": self.per_host,
                "log_dir": log_dir,
            }
            job |= {"cards": list(self.cards), "seconds_to_end": _SECONDS_TO_END}
            (folder / "job.json").write_text(json.dumps(job))
            (folder / "running").touch()
            with contextlib.ExitStack() as processes, (folder / "lifeline").open("w") as lifeline:
                fcntl.flock(lifeline, fcntl.LOCK_EX)
                start = self._start_alone if len(self.hosts) == 1 else self._start_among_hosts
                watched = start(folder, processes)  # the job is over when the last of these is
                try:
                    while self._is_running(watched, folder) and not self.cancelled.is_set():
                        show()
                        time.sleep(_POLL_SECONDS)
                finally:
                    fcntl.flock(lifeline, fcntl.LOCK_UN)  # closing would not do, if this process has forked
                    self._let_ranks_end(watched[0], folder, show)
                    processes.close()
                    show()
            reports = sorted(folder.glob("failed.*"), key=lambda path: path.stat().st_mtime_ns)
            failures = [Failure(*json.loads(path.read_text())) for path in reports] or _stayed_away(folder)
            finished = len(list(folder.glob("finished.*")))
        if not failures and (finished < self.per_host or any(process.returncode for process in watched)):
            return [
                Failure(None, 1, "The job was ended from outside this host's ranks: see the first host's output.\n")
            ]
        return failures
