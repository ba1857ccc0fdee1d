"""Models, transforms, data sets and operators for images."""

from sampan.vision import models
from sampan.vision.models import *
