"""The parent of one rank, which mpiexec starts: it gives the rank its variables and its log, and reports its end.

This is run as a script, and imports nothing of Sampan's so that it starts at once.
"""

import contextlib
import fcntl
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

_SHOWN_BYTES = 6000


def _alarm_first_host() -> None:
    """MPI does not always end a job for a failure on another host, so the first launcher listens to this output."""
    if os.environ.get("PADDLE_NNODES") != "1":
        with contextlib.suppress(OSError):
            os.write(1, b"failed\n")


def _await_launcher(lifeline: Path) -> None:
    """The launcher holds this lock until it ends the job, or dies."""
    with contextlib.suppress(FileNotFoundError), lifeline.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)


def _hold(running: Path) -> int:
    """A lock that the rank and its forks inherit, so that it is free once all of them have ended."""
    descriptor = os.open(running, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    os.set_inheritable(descriptor, True)
    return descriptor


def _run(job: dict[str, Any], output: IO[bytes] | None, folder: Path) -> int | None:
    """The rank's status, or None if the job is ended first."""
    held = _hold(folder / "running")
    try:
        # The rank inherits its connection to mpiexec, which so stays open until the report is written.
        rank = subprocess.Popen(job["command"], cwd=job["cwd"], stdout=output, stderr=output, close_fds=False)
    except OSError as error:
        os.write(output.fileno() if output else 2, f"{error}\n".encode())
        return 127  # as a shell's
    finally:
        os.close(held)
    endings: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    for wait in (rank.wait, lambda: _await_launcher(folder / "lifeline")):
        threading.Thread(target=lambda call: endings.put(call()), args=(wait,), daemon=True).start()
    return endings.get()


def _die_with_the_rest(running: Path, seconds: float, is_first_host: bool) -> None:
    """mpiexec kills every rank once a keeper has gone, so each stays while others may be saving their work."""
    deadline = threading.Timer(seconds, os.killpg, (0, signal.SIGKILL))
    deadline.start()
    if is_first_host:
        with contextlib.suppress(FileNotFoundError), running.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
        os.killpg(0, signal.SIGKILL)
    deadline.join()


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"


def _report(rank: int, status: int, log: Path | None, start: int) -> str:
    ending = f"was killed by {_signal_name(-status)}" if status < 0 else f"exited with status {status}"
    if log is None:
        return f"Rank {rank} {ending}.\n"
    with log.open("rb") as file:
        file.seek(max(start, log.stat().st_size - _SHOWN_BYTES))
        return f"Rank {rank} {ending}. The end of {log}:\n{file.read().decode(errors='replace')}\n"


def main(folder: Path) -> None:
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    (folder / "started").touch()
    job = json.loads((folder / "job.json").read_text())
    rank = int(os.environ.get("PMI_RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
    local = rank % job["per_host"]
    for name in ("PADDLE_TRAINER_ID", "PADDLE_GLOBAL_RANK"):
        os.environ[name] = str(rank)
    for name in ("PADDLE_LOCAL_RANK", "PADDLE_RANK_IN_NODE"):
        os.environ[name] = str(local)
    os.environ["SAMPAN_JOB_FOLDER"] = str(folder)
    if job["cards"]:
        os.environ["FLAGS_selected_gpus"] = str(job["cards"][local])  # noqa: SIM112
    os.environ["PADDLE_CURRENT_ENDPOINT"] = os.environ["PADDLE_TRAINER_ENDPOINTS"].split(",")[rank]

    log = Path(job["log_dir"], f"workerlog.{rank}") if job["log_dir"] else None
    output = log.open("ab") if log else None
    start = output.tell() if output else 0
    status = _run(job, output, folder)
    if status:
        report = _report(rank, status, log, start)
        status = status if status > 0 else 128 - status
        if rank >= job["per_host"]:  # mpiexec shows this on the first host
            print(report, file=sys.stderr, flush=True)
        (folder / f"writing.{rank}").write_text(json.dumps([rank, status, report]))
        (folder / f"writing.{rank}").rename(folder / f"failed.{rank}")
    elif status == 0:
        (folder / f"finished.{rank}").touch()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)  # the rank, or whatever it left running, such as a loader's workers
    if status != 0:
        _alarm_first_host()
        _die_with_the_rest(folder / "running", job["seconds_to_end"], rank < job["per_host"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
