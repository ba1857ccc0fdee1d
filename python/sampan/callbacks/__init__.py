"""What ``Model`` calls at the start and end of each run, epoch and batch."""

from sampan.callbacks._base import *
from sampan.callbacks._control import *
from sampan.callbacks._dashboards import *
from sampan.callbacks._progress import *
