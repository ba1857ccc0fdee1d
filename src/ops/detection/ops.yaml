# Suppression of overlapping boxes. `boxes` is [batch, count, 4], as (x1, y1, x2, y2), and `margin` is added to each
# width and height: 1 where coordinates number pixels inclusively.

# Goes through each image's boxes in order, and keeps up to `limit` (if that is not negative) that overlap no kept box of
# the same group by more than `threshold`, as intersection over union. `groups` is int64 [batch, count]; a box in a
# negative one is dropped. While above one half, the threshold is multiplied by `eta` for each box kept.
- op: nms_mask
  args: (Tensor boxes, Tensor groups, float threshold, float eta = 1, float margin = 0, int limit = -1)
  dtypes: [floating]
  widen: true
  non_differentiable: [boxes, groups]

# Matrix NMS (Wang et al., 2020). `scores` is [batch, classes, count]. In each class, the `limit` best scores above
# `threshold` decay by their boxes' overlap with better ones, and the others become minus infinity.
- op: nms_decay
  args: (Tensor boxes, Tensor scores, float threshold, int limit, bool gaussian, float sigma, float margin)
  dtypes: [floating]
  widen: true
  non_differentiable: [boxes, scores]
