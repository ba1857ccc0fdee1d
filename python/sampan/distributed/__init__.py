"""What a process that trains alone is told of its peers."""

from sampan.distributed.parallel import *
