"""The base of all transforms, chains of them, and those that change how an image is held."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sampan.vision.transforms import functional as F

__all__ = ["BaseTransform", "Compose", "Normalize", "ToTensor", "Transpose"]

Keys = Sequence[str] | None


class Compose:
    """Applies ``transforms`` in turn."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return f"{type(self).__name__}(" + "".join(f"\n    {transform}" for transform in self.transforms) + "\n)"


class BaseTransform:
    """Transforms an image, or a tuple whose items are of the kinds in ``keys``. Further items pass unchanged.

    A subclass defines ``_apply_KIND`` for each kind: ``image``, ``coords``, ``boxes`` or ``mask``. What its
    ``_get_params`` returns for the tuple is in ``self.params`` for all of them.
    """

    def __init__(self, keys: Keys = None) -> None:
        if keys is not None and not isinstance(keys, Sequence):
            raise ValueError(f"keys must be a sequence, but got {type(keys).__name__}.")
        self.keys = ("image",) if keys is None else keys
        self.params: Any = None
        for key in self.keys:
            if not hasattr(self, f"_apply_{key}"):
                raise NotImplementedError(f"{type(self).__name__} has no _apply_{key} for the key {key!r}.")

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        changed = [getattr(self, f"_apply_{key}")(item) for key, item in zip(self.keys, items, strict=False)]
        return changed[0] if len(items) == 1 else (*changed, *items[len(changed) :])

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _apply_image(self, image: Any, /) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform images.")

    def _apply_coords(self, coords: Any, /) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform coordinates.")

    def _apply_boxes(self, boxes: Any, /) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform boxes.")

    def _apply_mask(self, mask: Any, /) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not transform masks.")


class ToTensor(BaseTransform):
    """Makes a tensor with an axis of channels. Bytes become float32 from 0 to 1."""

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Any) -> Any:
        return F.to_tensor(img, self.data_format)


class Transpose(BaseTransform):
    """Puts the axes in ``order``, after giving a grey image one of channels. Pillow's image gives an array."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Any) -> Any:
        return (img if F._is_tensor_image(img) else np.atleast_3d(np.asarray(img))).transpose(self.order)


class Normalize(BaseTransform):
    """Gives ``(img - mean) / std``. As in Paddle, a single number stands for three channels."""

    def __init__(
        self,
        mean: float | Sequence[float] = 0.0,
        std: float | Sequence[float] = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.mean: Any = [mean] * 3 if isinstance(mean, int | float) else mean
        self.std: Any = [std] * 3 if isinstance(std, int | float) else std
        self.data_format = data_format
        self.to_rgb = to_rgb

    def _apply_image(self, img: Any) -> Any:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)
