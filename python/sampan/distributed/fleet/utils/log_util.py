"""The log that trainers share with ``fleet``."""

import logging

logger = logging.getLogger("paddle.distributed.fleet.utils.log_util")
