"""Trading time for memory: computing activations again for the gradient, instead of keeping them."""

from sampan.distributed.fleet.recompute.recompute import recompute, recompute_sequential

__all__ = ["recompute", "recompute_sequential"]
