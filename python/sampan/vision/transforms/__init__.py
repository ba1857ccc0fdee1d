"""Preparing and augmenting images: Pillow's, arrays of ``[H, W, C]`` or ``[H, W]``, or tensors of ``[C, H, W]``.

As in Paddle, random choices come from Python's ``random`` and NumPy's global generator.
"""

from sampan.vision.transforms import functional
from sampan.vision.transforms._color import *
from sampan.vision.transforms._framing import *
from sampan.vision.transforms._warping import *
from sampan.vision.transforms.functional import *
from sampan.vision.transforms.transforms import *

__all__ = [
    "BaseTransform",
    "BrightnessTransform",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ContrastTransform",
    "Grayscale",
    "HueTransform",
    "Normalize",
    "Pad",
    "RandomAffine",
    "RandomCrop",
    "RandomErasing",
    "RandomHorizontalFlip",
    "RandomPerspective",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
    "Resize",
    "SaturationTransform",
    "ToTensor",
    "Transpose",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]
