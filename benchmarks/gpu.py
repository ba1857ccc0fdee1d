"""Times Sampan against PyTorch eager, torch.compile and JAX on a GPU, and prints ratios beside their targets.

For each workload a contender gets a new process and empty caches, so that its first call compiles all that it needs.
Results must agree before anything is timed. Both ratios are against the peer whose later calls are fastest, and above 1
Sampan is faster.
"""

import argparse
import contextlib
import os
import signal
import statistics
import sys
import tempfile

from contenders import Worker, add_interpreter_option, framework_of, prepare_all, time_in_turns
from gpu_workloads import FIRST_CALL_TARGET, PEERS, WORKLOADS
from table import duration_text, judge, print_heading, print_row

# The driver's own compiled code is cached too.
CACHE_VARIABLES = ("SAMPAN_KERNEL_CACHE", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")


def start(contender: str, options: argparse.Namespace, stack: contextlib.ExitStack) -> Worker:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    os.environ.update({variable: f"{folder}/{variable}" for variable in CACHE_VARIABLES})
    name = framework_of(contender)
    return Worker(name, sys.executable if name == "sampan" else getattr(options, name), stack, "gpu_with")


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints the workload's two rows, and returns whether it missed a target."""
    with contextlib.ExitStack() as stack:
        workers, costs = prepare_all(name, WORKLOADS[name], options.peers, lambda key: start(key, options, stack))
        times = time_in_turns(workers, options.rounds, options.seconds)
    if options.details:
        for key, worker in workers.items():
            print(f"    {key} {worker.version}: set-up {duration_text(costs[key]['set-up'])}")
    first_calls = {key: [cost["first call"]] for key, cost in costs.items()}
    peers = list(times)[1:]
    target = WORKLOADS[name].target
    if not peers:
        print_row(name, times, "", f"{target:g}", "needs torch or jax")
        print_row("  first call", first_calls, "", f"{FIRST_CALL_TARGET:g}", "")
        return False
    fastest = min(peers, key=lambda peer: statistics.median(times[peer]))
    later = judge(name, times, target)
    first = judge("  first call", {key: first_calls[key] for key in (WORKLOADS[name].ours, fastest)}, FIRST_CALL_TARGET)
    return later.missed or first.missed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(WORKLOADS)} (default: all)")
    for peer in ("torch", "jax"):
        add_interpreter_option(parser, peer)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS, help="default: all that are installed")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=0.3, help="for one contender in one round (default: 0.3)")
    parser.add_argument("--details", action="store_true", help="also print versions and set-up times")
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a target is missed")
    parser.add_argument("--rehearse", action="store_true", help="run on the CPU at small sizes, to try the set-up")
    options = parser.parse_args()
    if min(options.rounds, options.seconds) <= 0:
        parser.error("--rounds and --seconds must be positive")
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"no workload is named {unknown[0]}; there are {', '.join(WORKLOADS)}")
    options.peers = [peer for peer in options.peers if getattr(options, framework_of(peer))]
    return options


def main() -> int:
    options = parse_options()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the card is shared between the contenders
    if options.rehearse:
        os.environ["SAMPAN_BENCH_REHEARSAL"] = "1"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that stopped workers are not left behind
    where = "A rehearsal on the CPU, whose ratios mean nothing" if options.rehearse else "float32 with TF32"
    print(f"{where}; {options.rounds} rounds; peers: {', '.join(options.peers) or 'none'}")
    print_heading()
    missed = [compare(name, options) for name in options.names or WORKLOADS]
    return 1 if options.check and any(missed) else 0


if __name__ == "__main__":
    sys.exit(main())
