"""Where the time goes: a table per operator, and a trace for Chrome's or Perfetto's viewer."""

from sampan.profiler.profiler import *
from sampan.profiler.profiler_statistic import *
from sampan.profiler.utils import *
