from tests.distributed.jobs import run as run
