"""The way from Sampan to other runtimes."""

from sampan.onnx._export import export

__all__ = ["export"]
