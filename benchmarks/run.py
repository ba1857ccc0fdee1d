"""Times Sampan and whichever peers are installed, in turn, and prints ratios beside their targets.

Each framework has a process of its own. Results must agree before anything is timed. A ratio is the median over the
rounds of the fastest peer's time divided by Sampan's, so above 1 Sampan is faster. The floor is the time of the plain
algorithm's multiply-adds at the machine's peak, as a share of Sampan's.
"""

import argparse
import contextlib
import fnmatch
import signal
import statistics
import sys

from contenders import Worker, add_interpreter_option, framework_of, prepare_all, time_in_turns
from machine import Peak, hold_children, measure_peak
from startup import COSTS, compare_cost, compare_import
from table import Outcome, duration_text, judge, print_heading, print_row
from workloads import WORKLOADS

PEERS = ("numpy", "paddle", "torch", "jax", "onnxruntime", "openvino")


def compare(name: str, workers: dict[str, Worker], peak: Peak, options: argparse.Namespace) -> Outcome | None:
    """Prints the workload's row. It has no outcome without a peer."""
    workload = WORKLOADS[name]
    installed = [peer for peer in workload.peers if framework_of(peer) in workers]
    ready, costs = prepare_all(name, workload, installed, lambda contender: workers[framework_of(contender)])
    times = time_in_turns(ready, options.rounds, options.seconds)
    floor = workload.multiply_adds / peak.multiply_adds
    if len(times) == 1:
        print_row(name, times, "", f"{workload.target:g}", f"needs {', '.join(workload.peers)}", floor)
        return None
    outcome = judge(name, times, workload.target, floor)
    if options.details:
        if workload.multiply_adds:
            print(f"    {2e-9 * workload.multiply_adds / statistics.median(times[workload.ours]):.0f} GFLOP/s")
        for key, cost in costs.items():
            spans = ", ".join(f"{part} {duration_text(cost[part])}" for part in ("set-up", "first call"))
            print(f"    {key}: {spans}, {cost['memory'] / 2**20:.0f} MiB more at the peak")
    return outcome


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="such as train, train-mlp, matmul-256 or '*-nt' (default: all)")
    parser.add_argument("--list", action="store_true", help="print the names and stop")
    for peer in PEERS:
        add_interpreter_option(parser, peer)
    parser.add_argument("--threads", type=int, default=2, help="for every framework (default: 2)")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=0.15, help="for one framework in one round (default: 0.15)")
    parser.add_argument(
        "--details",
        action="store_true",
        help="also print set-up times and memory, which mean most for a framework's first mode in its first workload",
    )
    parser.add_argument("--avx2", action="store_true", help="hold all to AVX2; leaves out onnxruntime")
    parser.add_argument("--chart", metavar="FILE", help="also draw the ratios of times, as SVG; needs matplotlib")
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a target is missed")
    options = parser.parse_args()
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")

    known = [*WORKLOADS, *COSTS, "import"]
    chosen: list[str] = []
    for pattern in options.names or ["*"]:
        matches = fnmatch.filter(known, pattern) or fnmatch.filter(known, f"{pattern}-*")
        if not matches:
            parser.error(f"no workload is named {pattern}; see --list")
        chosen += matches
    options.names = list(dict.fromkeys(chosen))
    return options


def main() -> int:
    options = parse_options()
    if options.list:
        print(*options.names, sep="\n")
        return 0
    hold_children(options.threads, options.avx2)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that stopped workers are not left behind
    usable = [peer for peer in PEERS if getattr(options, peer) and not (options.avx2 and peer == "onnxruntime")]
    pythons = {"sampan": sys.executable} | {peer: getattr(options, peer) for peer in usable}
    needed = {framework_of(peer) for name in options.names if name in WORKLOADS for peer in WORKLOADS[name].peers}
    peak = measure_peak(options.threads, options.avx2)

    outcomes: dict[str, Outcome | None] = {}
    with contextlib.ExitStack() as stack:
        workers = {name: Worker(name, python, stack) for name, python in pythons.items() if name in {"sampan", *needed}}
        versions = [f"{name} {worker.version}" for name, worker in workers.items() if name != "sampan"]
        print(f"{options.threads} threads, {peak}, {options.rounds} rounds; peers: {', '.join(versions) or 'none'}")
        print_heading()
        for name in options.names:
            if name in WORKLOADS:
                outcomes[name] = compare(name, workers, peak, options)
            elif name in COSTS:
                outcomes[name] = compare_cost(name, pythons, options.rounds)
            else:
                outcomes[name] = compare_import(options.rounds)
    if options.chart:
        import chart

        chart.draw({name: it[:2] for name, it in outcomes.items() if it and name in WORKLOADS}, options.chart)
    return 1 if options.check and any(it.missed for it in outcomes.values() if it) else 0


if __name__ == "__main__":
    sys.exit(main())
