"""Training on several processes and machines, through MPI."""

from sampan.distributed import collective as collective
from sampan.distributed import fleet as fleet
from sampan.distributed import sharding as sharding
from sampan.distributed import stream as stream
from sampan.distributed.collectives import *
from sampan.distributed.fleet.base.topology import ParallelMode as ParallelMode
from sampan.distributed.groups import *
from sampan.distributed.objects import *
from sampan.distributed.parallel import *
from sampan.distributed.spawn import spawn as spawn
