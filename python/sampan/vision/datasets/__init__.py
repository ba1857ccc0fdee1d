"""Data sets of images. The public ones are downloaded once, and checked, unless their files are given.

``backend`` says what an image is: Pillow's for ``"pil"``, and an array for ``"cv2"``. ``transform`` is applied to it.
"""

from sampan.vision.datasets.cifar import *
from sampan.vision.datasets.flowers import *
from sampan.vision.datasets.folder import *
from sampan.vision.datasets.mnist import *
from sampan.vision.datasets.voc2012 import *

__all__ = ["Cifar10", "Cifar100", "DatasetFolder", "FashionMNIST", "Flowers", "ImageFolder", "MNIST", "VOC2012"]
