import pytest

import sampan
from sampan import static


@pytest.fixture
def run():
    """Static mode with programs, names and a scope of the test's own. The fixture runs the main program."""
    executor = static.Executor()
    started = []

    def run_main(fetches, program=None, **feed):
        if not started:
            started.append(executor.run(static.default_startup_program()))
        return executor.run(program, feed, fetches)

    sampan.enable_static()
    try:
        with (
            static.program_guard(static.Program(), static.Program()),
            static.scope_guard(static.Scope()),
            sampan.utils.unique_name.guard(),
        ):
            yield run_main
    finally:
        sampan.disable_static()
