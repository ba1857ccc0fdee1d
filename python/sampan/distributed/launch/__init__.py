"""`python -m sampan.distributed.launch`: starts the ranks of a job, keeps their logs, and ends them together."""

from sampan.distributed.launch.main import launch as launch
