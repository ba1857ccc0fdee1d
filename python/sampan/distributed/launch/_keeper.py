"""The parent of one rank, which mpiexec starts: it gives the rank its variables and its log, and reports its end.

This is run as a script, and imports nothing of Sampan's so that it starts at once.
"""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

_SHOWN_BYTES = 6000


def _alarm_first_host() -> None:
    """MPI does not always end a job for a failure on another host, so the first launcher listens to this output."""
    if os.environ.get("PADDLE_NNODES") != "1":
        with contextlib.suppress(OSError):
            os.write(1, b"failed\n")


def _die_with_launcher(lifeline: Path) -> None:
    """The launcher holds this lock until it ends the job, or dies."""
    with contextlib.suppress(FileNotFoundError), lifeline.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
    _alarm_first_host()
    os.killpg(0, signal.SIGKILL)


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"


def _report(rank: int, status: int, log: Path | None, start: int) -> str:
    ending = f"was killed by {_signal_name(-status)}" if status < 0 else f"exited with status {status}"
    if log is None:
        return f"Rank {rank} {ending}.\n"
    with log.open("rb") as file:
        file.seek(max(start, log.stat().st_size - _SHOWN_BYTES))
        return f"Rank {rank} {ending}. The end of {log}:\n{file.read().decode(errors='replace')}\n"


def main(folder: Path) -> int:
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    threading.Thread(target=_die_with_launcher, args=(folder / "lifeline",), daemon=True).start()
    (folder / "started").touch()
    job = json.loads((folder / "job.json").read_text())
    rank = int(os.environ.get("PMI_RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
    local = rank % job["per_host"]
    for name in ("PADDLE_TRAINER_ID", "PADDLE_GLOBAL_RANK"):
        os.environ[name] = str(rank)
    for name in ("PADDLE_LOCAL_RANK", "PADDLE_RANK_IN_NODE"):
        os.environ[name] = str(local)
    if job["cards"]:
        os.environ["FLAGS_selected_gpus"] = str(job["cards"][local])  # noqa: SIM112
    os.environ["PADDLE_CURRENT_ENDPOINT"] = os.environ["PADDLE_TRAINER_ENDPOINTS"].split(",")[rank]

    log = Path(job["log_dir"], f"workerlog.{rank}") if job["log_dir"] else None
    output = log.open("ab") if log else None
    start = output.tell() if output else 0
    # The rank inherits its connection to mpiexec, which so stays open until the report is written.
    try:
        status = subprocess.call(job["command"], cwd=job["cwd"], stdout=output, stderr=output, close_fds=False)
    except OSError as error:
        os.write(output.fileno() if output else 2, f"{error}\n".encode())
        status = 127  # as a shell's
    if status:
        report = _report(rank, status, log, start)
        status = status if status > 0 else 128 - status
        if rank >= job["per_host"]:  # mpiexec shows this on the first host
            print(report, file=sys.stderr, flush=True)
        (folder / f"writing.{rank}").write_text(json.dumps([rank, status, report]))
        (folder / f"writing.{rank}").rename(folder / f"failed.{rank}")
        _alarm_first_host()
    else:
        (folder / f"finished.{rank}").touch()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)  # whatever the rank left running, such as a loader's workers
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
