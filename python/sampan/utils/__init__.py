"""Utilities."""

from sampan.utils import unique_name
from sampan.utils.deprecated import deprecated
from sampan.utils.install_check import require_version, run_check
from sampan.utils.layers_utils import *
from sampan.utils.lazy_import import try_import
