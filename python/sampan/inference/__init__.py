"""Serving a saved model."""

from sampan.inference.config import Config
from sampan.inference.handle import Tensor
from sampan.inference.predictor import Predictor, create_predictor

__all__ = ["Config", "Predictor", "Tensor", "create_predictor"]
