"""Makes the calls of the operator table with one argument wrong at a time, and lists those that crash or hang.

    python -m tests.robustness.sweep [--whole] [--graph] [ROW_PATTERN]

A call passes if it returns or raises, and its gradient does too. Each row runs in a forked child, under a cap on memory
and on processor time; when one dies, the next goes on from the call after.
"""

import argparse
import contextlib
import faulthandler
import inspect
import itertools
import mmap
import os
import re
import resource
import signal
import struct
import sys
import warnings

import sampan
from tests.graph.tracing import captured_call
from tests.ops.sample import flatten, samples, usual_samples
from tests.ops.table import ROWS
from tests.robustness.mistakes import fresh, mistakes_for
from tests.robustness.other_calls import OTHER_ROWS

SPARE_BYTES = 256 << 20
PROCESSOR_SECONDS = 2
WAITING_SECONDS = 120
# A huge count of passes is not a mistake: it takes as long as was asked for.
COUNTS_OF_PASSES = {
    "spectral_norm": ("n_power_iterations", 2),
    "diff": ("n", 1),
    "svd_lowrank": ("niter", 2),
    "pca_lowrank": ("niter", 3),
}
PACKAGE = os.path.dirname(sampan.__file__)


def public_calls_inside(function, args, kwargs):
    """The outermost calls to the package's public functions that a row's wrapper makes."""
    calls = []

    def watch(frame, event, _):
        code = frame.f_code
        if event != "call" or not code.co_filename.startswith(PACKAGE) or code.co_name[0] in "_<":
            return
        called = frame.f_globals.get(code.co_name)
        if not inspect.isfunction(called) or inspect.unwrap(called).__code__ is not code:
            return
        caller = frame.f_back
        while caller.f_code.co_filename.endswith("aliases.py"):
            caller = caller.f_back
        if not caller.f_code.co_filename.startswith(PACKAGE):
            signature = inspect.signature(inspect.unwrap(called))
            bound = inspect.BoundArguments(signature, {name: frame.f_locals[name] for name in signature.parameters})
            calls.append((called, fresh(bound.args), fresh(bound.kwargs)))

    sys.setprofile(watch)
    try:
        function(*fresh(args), **fresh(kwargs))
    finally:
        sys.setprofile(None)
    return calls


def right_calls(row, whole):
    chosen = usual_samples(row) + samples(row, ("int64", "complex128"))[:1] if whole else usual_samples(row)[:1]
    for sample in chosen:
        args, kwargs = sample.arguments(sample.tensors(requires_grad=True))
        yield sample.label, row.function, args, kwargs
        if not str(getattr(row.function, "__module__", "")).startswith("sampan"):
            for call in public_calls_inside(row.function, args, kwargs):
                yield sample.label, *call
        if row.inplace and whole:
            yield sample.label, row.inplace, *sample.arguments(sample.tensors())


def defaults_left(function, args, kwargs):
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return {}
    return {
        parameter.name: parameter.default
        for at, parameter in enumerate(parameters)
        if parameter.default is not parameter.empty
        and (at >= len(args) or parameter.kind is parameter.KEYWORD_ONLY)
        and parameter.name not in (*kwargs, "name")
    }


def run_eagerly(function, args, kwargs):
    for result in flatten(function(*args, **kwargs)):
        if isinstance(result, sampan.Tensor) and not result.stop_gradient:
            result.backward(retain_graph=True)


def run_as_graph(function, args, kwargs):
    """A first tensor is the input, of unknown sizes. Other tensors are weights, so every pass applies."""
    count = int(bool(args) and isinstance(args[0], sampan.Tensor))

    def body(*inputs):
        return [item for item in flatten(function(*inputs, *args[count:], **kwargs)) if isinstance(item, sampan.Tensor)]

    with sampan.no_grad():
        captured_call(body, *args[:count], unknown_sizes=True)(args[:count])


def wrong_calls(row, whole, run):
    """A description of each call, and a function that makes it."""
    for label, function, args, kwargs in right_calls(row, whole):
        for key, value in {**dict(enumerate(args)), **kwargs, **defaults_left(function, args, kwargs)}.items():
            name = getattr(function, "__name__", row.name)
            for description, make in () if key in COUNTS_OF_PASSES.get(row.name, ()) else mistakes_for(value):

                def call(function=function, args=args, kwargs=kwargs, key=key, make=make):
                    positional, named = list(fresh(args)), fresh(kwargs)
                    (positional if isinstance(key, int) else named)[key] = make()
                    run(function, positional, named)

                yield f"{label}, {name}: argument {key} {description}", call


class Progress:
    """The number and description of the call under way, in memory that outlives the child."""

    LAYOUT = struct.Struct("q250p")

    def __init__(self):
        self.memory = mmap.mmap(-1, self.LAYOUT.size)

    def write(self, number, description):
        self.LAYOUT.pack_into(self.memory, 0, number, description.encode())

    def read(self):
        number, description = self.LAYOUT.unpack(self.memory)
        return number, description.decode()


def run_capped(calls, first, progress):
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * mmap.PAGESIZE + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()  # the parent reports
    for number, (description, call) in itertools.islice(enumerate(calls), first, None):
        progress.write(number, description)
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)  # either signal ends the process
        signal.alarm(WAITING_SECONDS)
        with contextlib.suppress(Exception):
            call()


def sweep_row(row, whole, run=run_eagerly, most_faults=3):
    """The number of calls made, and a line for each that killed its process."""
    progress, faults, first = Progress(), [], 0
    while len(faults) < most_faults:
        progress.write(first, "before the first call")
        if (child := os.fork()) == 0:
            try:
                run_capped(wrong_calls(row, whole, run), first, progress)
                os._exit(0)
            except BaseException:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        number, description = progress.read()
        first = number + 1
        if status == 0:
            break
        hung = -status in (signal.SIGPROF, signal.SIGALRM)
        cause = "hangs" if hung else signal.Signals(-status).name if status < 0 else f"exits with {status}"
        faults.append(f"{description}: {cause}")
    return first, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names of rows")
    parser.add_argument("--whole", action="store_true", help="every case of each row, and not only the first")
    parser.add_argument("--graph", action="store_true", help="trace each call and run its graph")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = [(name, row) for name, row in ROWS + OTHER_ROWS if re.search(options.pattern, name)]
    calls = failures = 0
    for name, row in rows:
        sample = usual_samples(row)[0]
        sample.call(sample.tensors())  # what it imports is then loaded once, and outside the cap
        count, faults = sweep_row(row, options.whole, run_as_graph if options.graph else run_eagerly)
        calls, failures = calls + count, failures + len(faults)
        for fault in faults:
            print(f"{name}, {fault}", flush=True)
    print(f"{calls} calls from {len(rows)} rows; {failures} crashed or hung")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
