"""The launcher's command line."""

from __future__ import annotations

import argparse
import ipaddress
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from sampan.distributed.launch._job import DEFAULT_PORT, Job, chosen_cards

_NO_SERVERS = "parameter-server mode is not offered"
_REFUSED = {
    **dict.fromkeys(("--xpus", "--npus"), "Sampan runs on CPUs and on NVIDIA's GPUs"),
    **dict.fromkeys(("--servers", "--server_num", "--trainers", "--trainer_num", "--worker_num"), _NO_SERVERS),
    **dict.fromkeys(("--elastic_level", "--elastic_timeout", "--max_restart"), "elastic training is not offered"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m sampan.distributed.launch",
        description="Run a script as several ranks. For several hosts, give the same command on each.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--nproc_per_node", type=int, metavar="N", help="ranks on each host (default: one for each of --gpus, or 1)")
    add("--gpus", "--devices", "--selected_gpus", metavar="0,1", help="a card for each rank of this host")
    add("--ips", help="every host's address, with commas between; the others connect to the first")
    add("--start_port", type=int, default=DEFAULT_PORT, help="where the first host listens (default: %(default)s)")
    add("--master", metavar="IP:PORT", help="the first host; with --nnodes and --rank, in place of --ips")
    add("--nnodes", type=int, help="the number of hosts")
    add("--rank", type=int, default=-1, help="this host's number (default: its place in --ips)")
    add("--host", help="this host's address (default: the one in --ips that it has)")
    add("--log_dir", type=Path, default=Path("log"), help="gets workerlog.RANK for each rank (default: log)")
    add("--log_overwrite", choices=("True", "true", "1", "False", "false", "0"), default="False", metavar="BOOL")
    add("--run_mode", default="collective", help="only collective is offered")
    for name in ("--job_id", "--log_level", *_REFUSED):
        add(name, help=argparse.SUPPRESS)
    add("script", help="a Python file, or any other program")
    add("arguments", nargs=argparse.REMAINDER)
    return parser


def _is_local(address: str) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((address, 0))
        except OSError:
            return False
    return True


def _hosts(options: argparse.Namespace) -> tuple[list[str], int, int]:
    """The hosts, this one's number, and the first one's port."""
    port, count = options.start_port, options.nnodes
    if options.ips is not None:
        hosts = options.ips.replace(",", " ").split()
        if not hosts or len(set(hosts)) < len(hosts) or count not in (None, len(hosts)):
            raise ValueError(f"--ips must name each of the {count or 'job'}'s hosts once, but is {options.ips!r}")
    elif count in (None, 1):
        hosts = ["127.0.0.1"]
    else:
        first, _, digits = (options.master or "").partition(":")
        if not digits.isdigit() or options.rank < 0:
            raise ValueError("several hosts need --ips, or else --master IP:PORT, --nnodes and --rank")
        # Nothing connects to the others by these names, which only tell them apart.
        hosts, port = [first, *(str(ipaddress.ip_address("127.1.0.0") + i) for i in range(1, count))], int(digits)
    if len(hosts) > 1 and not 0 < port < 2**16:
        raise ValueError(f"the first host's port must be from 1 to 65535, but is {port}")
    if options.rank >= len(hosts):
        raise ValueError(f"--rank is {options.rank}, but there are {len(hosts)} hosts (see --nnodes)")
    if options.rank >= 0 or options.ips is None:
        return hosts, max(options.rank, 0), port
    here = [host for host in hosts if (host == options.host if options.host else _is_local(host))]
    if len(here) != 1:
        raise ValueError(f"exactly one of --ips must be this host, but {len(here)} of {hosts} are. Give --rank")
    return hosts, hosts.index(here[0]), port


def _job(options: argparse.Namespace) -> Job:
    for name, reason in _REFUSED.items():
        if getattr(options, name[2:]) is not None:
            raise ValueError(f"{name}: {reason}")
    if options.run_mode != "collective":
        raise ValueError(f"--run_mode {options.run_mode}: {_NO_SERVERS}")
    cards = [] if options.gpus is None else chosen_cards(options.gpus)
    count = max(len(cards), 1) if options.nproc_per_node is None else options.nproc_per_node
    if count < 1:
        raise ValueError(f"--nproc_per_node must be at least 1, but is {count}")
    if cards and count != len(cards):
        raise ValueError(f"--nproc_per_node is {count}, but each rank needs one of the {len(cards)} cards of --gpus")
    is_python = options.script.endswith((".py", ".pyc", ".pyz"))
    if is_python and not Path(options.script).is_file():
        raise ValueError(f"there is no file {options.script}")
    command = [*([sys.executable] if is_python else []), options.script, *options.arguments]
    return Job(command, count, *_hosts(options), options.log_dir, cards)


def launch(arguments: Sequence[str] | None = None) -> None:
    """Run the job that the command line describes, and exit with the status of the first rank to fail."""
    parser = _parser()
    options = parser.parse_args(arguments)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        job = _job(options)
        if options.log_overwrite in ("True", "true", "1"):
            for local in range(job.per_host):
                (options.log_dir / f"workerlog.{job.host_number * job.per_host + local}").unlink(missing_ok=True)
        failures = job.run()
    except (ValueError, OSError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    for failure in failures:
        print(failure.report, end="", file=sys.stderr)
    sys.exit(failures[0].status if failures else 0)
