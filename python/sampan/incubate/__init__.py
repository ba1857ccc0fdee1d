"""What is commonly used of Paddle's experimental API."""

from sampan.incubate._graphs import *
from sampan.incubate._operators import *
from sampan.incubate.optimizer import LookAhead as LookAhead
from sampan.incubate.optimizer import ModelAverage as ModelAverage
