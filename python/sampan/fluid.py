"""What `sampan.base` was called until Paddle 2.5."""

import sys

from sampan import base
from sampan.base import *  # noqa: F403 (for type checkers)

for _name in base.__all__:
    if isinstance(_module := getattr(base, _name), type(sys)):
        sys.modules[f"{__name__}.{_name}"] = _module
sys.modules[__name__] = base
