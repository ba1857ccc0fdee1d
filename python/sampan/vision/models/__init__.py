"""Image classifiers. Their ``state_dict`` keys and shapes are Paddle's, so its checkpoints load.

Common arguments: ``num_classes`` of zero or less leaves the classifier out, and ``with_pool=False`` the last pooling.
``pretrained=True`` downloads Paddle's ImageNet weights once, and checks them.
"""

from sampan.vision.models.alexnet import *
from sampan.vision.models.densenet import *
from sampan.vision.models.googlenet import *
from sampan.vision.models.inceptionv3 import *
from sampan.vision.models.lenet import *
from sampan.vision.models.mobilenetv1 import *
from sampan.vision.models.mobilenetv2 import *
from sampan.vision.models.mobilenetv3 import *
from sampan.vision.models.resnet import *
from sampan.vision.models.shufflenetv2 import *
from sampan.vision.models.squeezenet import *
from sampan.vision.models.vgg import *

__all__ = [
    "AlexNet",
    "alexnet",
    "DenseNet",
    "densenet121",
    "densenet161",
    "densenet169",
    "densenet201",
    "densenet264",
    "GoogLeNet",
    "googlenet",
    "InceptionV3",
    "inception_v3",
    "LeNet",
    "MobileNetV1",
    "mobilenet_v1",
    "MobileNetV2",
    "mobilenet_v2",
    "MobileNetV3Large",
    "MobileNetV3Small",
    "mobilenet_v3_large",
    "mobilenet_v3_small",
    "ResNet",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext50_64x4d",
    "resnext101_32x4d",
    "resnext101_64x4d",
    "resnext152_32x4d",
    "resnext152_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
    "ShuffleNetV2",
    "shufflenet_v2_swish",
    "shufflenet_v2_x0_25",
    "shufflenet_v2_x0_33",
    "shufflenet_v2_x0_5",
    "shufflenet_v2_x1_0",
    "shufflenet_v2_x1_5",
    "shufflenet_v2_x2_0",
    "SqueezeNet",
    "squeezenet1_0",
    "squeezenet1_1",
    "VGG",
    "vgg11",
    "vgg13",
    "vgg16",
    "vgg19",
]
