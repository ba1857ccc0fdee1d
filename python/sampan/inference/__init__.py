"""Serving a saved model: Sampan's own, or one that Paddle 2 or 3 exported."""

from sampan.inference.config import Config
from sampan.inference.enums import DataType, PlaceType, PrecisionType, get_num_bytes_of_data_type
from sampan.inference.handle import Tensor
from sampan.inference.predictor import Predictor, PredictorPool, create_predictor, get_version

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_version",
]
