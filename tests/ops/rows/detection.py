"""The references loop over boxes one at a time."""

import math

import numpy as np
from scipy import ndimage, special

from sampan.vision import ops
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, distinct, rand, values


def owners(x, boxes, counts):
    return zip(np.repeat(x, counts, 0), boxes, strict=True)


def roi_align_ref(x, boxes, counts, size, scale=1.0, samples=-1, aligned=True):
    out = np.zeros((len(boxes), x.shape[1], *size))
    for n, (image, box) in enumerate(owners(x, boxes, counts)):
        lines = []
        for bins, (low, high) in zip(size, (box[1::2] * scale, box[::2] * scale), strict=True):
            length = high - low if aligned else max(high - low, 1)
            count = bins * (samples if samples > 0 else math.ceil(length / bins))
            lines.append(low - 0.5 * aligned + (np.arange(count) + 0.5) * length / count)
        ys, xs = np.meshgrid(*lines, indexing="ij")
        near = (ys >= -1) & (ys <= x.shape[2]) & (xs >= -1) & (xs <= x.shape[3])
        for c, plane in enumerate(image):
            read = ndimage.map_coordinates(plane, [ys, xs], order=1, mode="nearest") * near
            out[n, c] = read.reshape(size[0], len(ys) // size[0], size[1], -1).mean((1, 3))
    return out


def whole_bin(i, bins, start, length):
    return slice(max(math.floor(start + i * length / bins), 0), max(math.ceil(start + (i + 1) * length / bins), 0))


def roi_pool_ref(x, boxes, counts, size, scale=1.0):
    out = np.zeros((len(boxes), x.shape[1], *size))
    for n, (image, box) in enumerate(owners(x, boxes, counts)):
        x1, y1, x2, y2 = np.round(box * scale)
        for i, j in np.ndindex(size):
            part = image[:, whole_bin(i, size[0], y1, y2 - y1 + 1), whole_bin(j, size[1], x1, x2 - x1 + 1)]
            out[n, :, i, j] = part.max((1, 2)) if part.size else 0
    return out


def psroi_pool_ref(x, boxes, counts, size, scale=1.0):
    out = np.zeros((len(boxes), x.shape[1] // math.prod(size), *size))
    for n, (image, box) in enumerate(owners(x, boxes, counts)):
        x1, y1, x2, y2 = (np.round(box) + np.array([0, 0, 1, 1])) * scale
        for channel, (c, i, j) in enumerate(np.ndindex(out.shape[1:])):
            part = image[channel, whole_bin(i, size[0], y1, y2 - y1), whole_bin(j, size[1], x1, x2 - x1)]
            out[n, c, i, j] = part.mean() if part.size else 0
    return out


def deform_conv2d_ref(x, offset, weight, bias=None, stride=1, padding=0, dilation=1, moving=1, groups=1, mask=None):
    size, kernel = offset.shape[2:], weight.shape[2:]
    offset = offset.reshape(len(x), moving, *kernel, 2, *size)
    mask = np.ones(offset.shape[:4] + size) if mask is None else mask.reshape(offset.shape[:4] + size)
    out = np.zeros((len(x), groups, len(weight) // groups, *size))
    filters = weight.reshape(groups, -1, *weight.shape[1:])
    for n, c, i, j in np.ndindex(*x.shape[:2], *kernel):
        tap, (group, member) = (n, c * moving // x.shape[1], i, j), divmod(c, weight.shape[1])
        places = (np.indices(size).T * stride - padding + np.array([i, j]) * dilation).T + offset[tap]
        read = ndimage.map_coordinates(x[n, c], places, order=1, mode="grid-constant") * mask[tap]
        out[n, group] += filters[group, :, member, i, j, None, None] * read
    return out.reshape(len(x), len(weight), *size) + (0 if bias is None else bias[:, None, None])


def iou(a, b, margin=0):
    sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    shared = np.prod(sides + margin) if min(sides) >= 0 else 0
    return shared and shared / (np.prod(a[2:] - a[:2] + margin) + np.prod(b[2:] - b[:2] + margin) - shared)


def nms_ref(boxes, threshold=0.3, scores=None, kinds=None, categories=(0,), top_k=None, margin=0, eta=1):
    kinds = np.zeros(len(boxes)) if kinds is None else kinds
    kept = []
    for i in range(len(boxes)) if scores is None else np.argsort(-scores):
        if kinds[i] in categories and all(
            kinds[i] != kinds[j] or iou(boxes[i], boxes[j], margin) <= threshold for j in kept
        ):
            kept.append(i)
            threshold *= eta if threshold > 0.5 else 1
    return np.array(kept[:top_k], "int64")


def matrix_nms(*args):
    return ops.matrix_nms(*args, return_index=True)


def matrix_nms_ref(
    boxes, scores, threshold, post, top_k, keep_k, gaussian=False, sigma=2.0, background=0, normalized=True
):
    rows, counts = [], []
    for n in range(len(boxes)):
        found = []
        for c in set(range(scores.shape[1])) - {background}:
            order = [i for i in np.argsort(-scores[n, c]) if scores[n, c, i] > threshold][: top_k % 999]
            overlaps = np.triu([[iou(boxes[n, i], boxes[n, j], not normalized) for j in order] for i in order], 1)
            worst = overlaps.max(0)[:, None]
            decay = np.exp((worst**2 - overlaps**2) * sigma) if gaussian else (1 - overlaps) / (1 - worst)
            for i, factor in zip(order, decay.min(0), strict=True):
                found.append([c, scores[n, c, i] * factor, *boxes[n, i], n * boxes.shape[1] + i])
        found = sorted((row for row in found if row[1] > post), key=lambda row: -row[1])[: keep_k % 999]
        rows += found
        counts.append(len(found))
    rows = np.reshape(rows, (-1, 7))
    return rows[:, :6], np.array(counts, "int32"), rows[:, 6:].astype("int32")


def decoded(prior, delta, margin):
    size = prior[..., 2:] - prior[..., :2] + margin
    center, half = prior[..., :2] + size * (0.5 + delta[..., :2]), size * np.exp(delta[..., 2:]) / 2
    return np.concatenate([center - half, center + half - margin], -1)


def generate_proposals(*args):
    return ops.generate_proposals(*args, return_rois_num=True)


def generate_proposals_ref(
    scores, deltas, sizes, anchors, variances, before, after, threshold, least, eta=1, margin=False
):
    rows, counts = [], []
    for score, delta, (height, width) in zip(scores, deltas, sizes, strict=True):
        score = score.transpose(1, 2, 0).ravel()
        boxes = decoded(anchors, delta.transpose(1, 2, 0).reshape(anchors.shape) * variances, margin).reshape(-1, 4)
        boxes = boxes.clip(0, np.array([width, height] * 2) - margin)
        order = [i for i in np.argsort(-score)[:before] if min(boxes[i, 2:] - boxes[i, :2] + margin) >= max(least, 1)]
        kept = [
            [*boxes[order[i]], score[order[i]]]
            for i in nms_ref(boxes[order], threshold, top_k=after, margin=margin, eta=eta)
        ]
        rows += kept or [[0] * 5]
        counts.append(max(len(kept), 1))
    rows = np.reshape(rows, (-1, 5)).astype(float)
    return rows[:, :4], rows[:, 4:], np.array(counts, "int32")


def distribute_ref(rois, low, high, refer_level, refer_scale, margin, counts):
    sides = np.sqrt(np.prod(rois[:, 2:] - rois[:, :2] + margin, 1))
    levels = np.floor(np.log2(sides / refer_scale) + refer_level).clip(low, high)
    images = np.repeat(np.arange(len(counts)), counts)
    return (
        [rois[levels == level] for level in range(low, high + 1)],
        np.argsort(np.argsort(levels, kind="stable"))[:, None].astype("int32"),
        [np.bincount(images[levels == level], minlength=len(counts)).astype("int32") for level in range(low, high + 1)],
    )


def box_coder_ref(priors, variance, targets, code_type="encode", normalized=True, axis=0):
    variance, margin = np.broadcast_to(1.0 if variance is None else variance, priors.shape), not normalized
    if code_type.startswith("decode"):
        return decoded(np.expand_dims(priors, axis), targets * np.expand_dims(variance, axis), margin)
    size, low, high = priors[:, 2:] - priors[:, :2] + margin, targets[:, None, :2], targets[:, None, 2:]
    shift = ((low + high) / 2 - priors[:, :2]) / size - 0.5
    return np.concatenate([shift, np.log((high - low + margin) / size)], 2) / variance


def prior_box_ref(
    x, image, least, most=None, ratio=1, variance=(0.1, 0.1, 0.2, 0.2), flip=False, clip=False, steps=None
):
    sizes = [[least * r**0.5, least / r**0.5] for r in dict.fromkeys([1, ratio, 1 / ratio if flip else 1])]
    sizes = np.array(sizes + ([[(least * most) ** 0.5] * 2] if most else []))
    pixels = np.array(image.shape[:1:-1])
    boxes = np.zeros((*x.shape[2:], len(sizes), 4))
    for i, j in np.ndindex(x.shape[2:]):
        center = np.array([j + 0.5, i + 0.5]) * (steps or pixels / x.shape[:1:-1])
        boxes[i, j] = np.hstack([(center - sizes / 2) / pixels, (center + sizes / 2) / pixels])
    return boxes.clip(0, 1) if clip else boxes, np.broadcast_to(variance, boxes.shape)


def yolo_corners(logits, anchor, cell, grid, ratio, scale):
    center = (cell + special.expit(logits[:2]) * scale - (scale - 1) / 2) / grid
    half = np.exp(logits[2:4]) * anchor / grid / ratio / 2
    return np.concatenate([center - half, center + half])


def yolo_box_ref(x, sizes, anchors, classes, threshold, ratio, clip_bbox=True, scale_x_y=1.0, iou_aware=False):
    anchors, (height, width) = np.reshape(anchors, (-1, 2)), x.shape[2:]
    out = np.zeros((len(x), len(anchors), height, width, 4 + classes))
    for n, a, i, j in np.ndindex(out.shape[:4]):
        logits = x[n, len(anchors) * iou_aware :, i, j].reshape(len(anchors), -1)[a]
        confidence = special.expit(logits[4])
        confidence = np.sqrt(confidence * special.expit(x[n, a, i, j])) if iou_aware else confidence
        pixels = np.tile(sizes[n, ::-1], 2)
        box = yolo_corners(logits, anchors[a], [j, i], np.array([width, height]), ratio, scale_x_y) * pixels
        box = box.clip([0, 0, -np.inf, -np.inf], [np.inf, np.inf, *pixels[2:] - 1]) if clip_bbox else box
        out[n, a, i, j] = np.append(box, confidence * special.expit(logits[5:])) * (confidence >= threshold)
    out = out.reshape(len(x), len(anchors) * height * width, 4 + classes)
    return out[..., :4], out[..., 4:]


def yolo_loss_ref(x, boxes, labels, anchors, mask, classes, threshold, ratio, scores=None, smooth=True):
    def logistic(logit, target):
        return np.sum(np.logaddexp(0, logit) - logit * target)

    anchors, grid = np.reshape(anchors, (-1, 2)), np.array(x.shape[:1:-1])
    x = x.reshape(len(x), len(mask), 5 + classes, *x.shape[2:])
    losses = np.zeros(len(x))
    for n, image in enumerate(x):
        answers, real = {}, []
        for b in np.flatnonzero(boxes[n, :, 2]):
            center, size, weight = boxes[n, b, :2], boxes[n, b, 2:], 1 if scores is None else scores[n, b]
            real.append(np.concatenate([center - size / 2, center + size / 2]))
            best = np.argmax([iou(np.array([0, 0, *size * grid * ratio]), np.array([0, 0, *each])) for each in anchors])
            if best in mask:
                (j, i), a = (center * grid).astype(int), mask.index(best)
                logits, answers[a, i, j] = image[a, :, i, j], weight
                place = (
                    logistic(logits[:2], center * grid % 1)
                    + abs(logits[2:4] - np.log(size * grid * ratio / anchors[best])).sum()
                )
                target = abs((np.arange(classes) == labels[n, b]) - smooth / 40)
                losses[n] += (place * (2 - size.prod()) + logistic(logits[5:], target)) * weight
        for a, i, j in np.ndindex(image[:, 0].shape):
            box = yolo_corners(image[a, :, i, j], anchors[mask[a]], [j, i], grid, ratio, 1)
            if (a, i, j) in answers:
                losses[n] += logistic(image[a, 4, i, j], 1) * answers[a, i, j]
            elif all(iou(box, other) <= threshold for other in real):
                losses[n] += logistic(image[a, 4, i, j], 0)
    return losses


def boxes_of(*shape):
    return rand(*shape, 4, low=1, high=9, grad=False).map(lambda drawn: drawn + drawn[..., [0, 1, 0, 1]] * [0, 0, 1, 1])


def scores_of(*shape):
    return rand(*shape, low=0, high=1, grad=False)


def counts_of(*counts):
    return np.array(counts, "int32")


# Inside, partly outside, tiny, and wholly outside an image of 6 by 7.
ROIS = values(
    [[0.75, 1.25, 5.25, 4.75], [-2.75, 2.25, 9.25, 8.25], [2.25, 2.25, 2.375, 2.4375], [20, 20, 23, 23]], grad=False
)
NO_BOXES = boxes_of(0)
MAPS = distinct(2, 3, 6, 7)
# Away from whole pixels in every dtype.
OFFSETS = rand(2, 16, 2, 3).map(lambda drawn: np.floor(drawn * 2) / 2 + 0.25)
TRUTH = values([[[0.3, 0.6, 0.5, 0.4], [0, 0, 0, 0], [0.8, 0.2, 0.1, 0.2], [0.6, 0.4, 0.9, 0.7]]] * 2, grad=False)
IMAGE_SIZES = np.array([[14, 12], [9, 16]], "int32")
PROPOSAL_INPUTS = (
    scores_of(2, 2, 2, 3),
    rand(2, 8, 2, 3, grad=False),
    IMAGE_SIZES,
    boxes_of(2, 3, 2),
    scores_of(2, 3, 2, 4),
)


def row(function, ref, *cases, **options):
    return OpSpec(function, ref, cases=cases, **{"tolerance": 16, "dtypes": FLOAT_32_64, **options})


DETECTION_OPS = [
    row(
        ops.roi_align,
        roi_align_ref,
        Case(MAPS, ROIS, counts_of(1, 3), (2, 3)),
        Case(rand(1, 70, 6, 7), ROIS, counts_of(4), (1, 2), 0.5, 3, False),
        Case(MAPS, NO_BOXES, counts_of(0, 0), (2, 2)),
        errors=[
            Raises(ValueError, r"adds up to 3.*4 boxes", MAPS, ROIS, counts_of(1, 2), 2),
            Raises(ValueError, r"boxes_num.*-1", MAPS, ROIS, counts_of(-1, 5), 2),
            Raises(ValueError, r"each of the 2 images", MAPS, ROIS, counts_of(4), 2),
            Raises(ValueError, r"box 0.*nan", MAPS, values([[0, 0, np.nan, 1]]), counts_of(1, 0), 2),
            Raises(ValueError, r"output_size", MAPS, ROIS, counts_of(1, 3), 0),
        ],
    ),
    row(
        ops.roi_pool,
        roi_pool_ref,
        Case(MAPS, ROIS, counts_of(1, 3), (2, 4)),
        Case(MAPS, ROIS, counts_of(4, 0), (2, 1), 0.25),
        Case(MAPS, NO_BOXES, counts_of(0, 0), (2, 2)),
    ),
    row(
        ops.psroi_pool,
        psroi_pool_ref,
        Case(rand(2, 16, 6, 7), ROIS, counts_of(1, 3), (2, 4), 0.5),
        Case(MAPS, NO_BOXES, counts_of(0, 0), (1, 3)),
        errors=[Raises(ValueError, r"3 channels.*4 bins", MAPS, ROIS, counts_of(1, 3), 2)],
    ),
    row(
        ops.deform_conv2d,
        deform_conv2d_ref,
        Case(rand(2, 4, 3, 3), OFFSETS, rand(6, 2, 2, 2), rand(6), [2, 1], 1, [1, 2], 2, 2, rand(2, 8, 2, 3)),
        Case(rand(2, 3, 3, 6), OFFSETS, rand(2, 3, 2, 4)),
        Case(rand(0, 2, 3, 3), rand(0, 8, 2, 2), rand(2, 2, 2, 2)),
        errors=[Raises(ValueError, r"offset.*\[2, 8, 2, 2\]", rand(2, 3, 3, 3), OFFSETS, rand(2, 3, 2, 2))],
    ),
    row(
        ops.nms,
        nms_ref,
        Case(boxes_of(20)),
        Case(boxes_of(20), 0.1, scores_of(20)),
        Case(boxes_of(20), 0.2, scores_of(20), np.arange(20) % 3, [2, 0], 6),
        Case(NO_BOXES, 0.3, scores_of(0)),
        errors=[
            Raises(ValueError, r"scores.*\[3\]", ROIS, 0.3, rand(3)),
            Raises(ValueError, "4 coordinates", rand(2, 3)),
        ],
    ),
    row(
        matrix_nms,
        matrix_nms_ref,
        Case(boxes_of(2, 9), scores_of(2, 3, 9), 0.2, 0.3, -1, -1),
        Case(boxes_of(2, 9), scores_of(2, 2, 9), 0.1, 0.1, 5, 7, True, 1.5, -1, False),
        Case(boxes_of(1, 9), scores_of(1, 2, 9), 0.1, 2.0, 5, 7),
    ),
    row(
        generate_proposals,
        generate_proposals_ref,
        Case(*PROPOSAL_INPUTS, 10, 4, 0.5, 2.0),
        Case(*PROPOSAL_INPUTS, 50, 50, 0.7, 0.1, 0.8, True),
        Case(*PROPOSAL_INPUTS, 10, 4, 0.5, 99.0),
        Case(scores_of(0, 2, 2, 3), rand(0, 8, 2, 3, grad=False), IMAGE_SIZES[:0], *PROPOSAL_INPUTS[3:], 5, 5, 0.5, 1),
    ),
    row(
        ops.distribute_fpn_proposals,
        distribute_ref,
        Case(boxes_of(12), 1, 4, 3, 5, False, counts_of(5, 0, 7)),
        Case(NO_BOXES, 2, 3, 3, 5, True, counts_of(0)),
    ),
    row(
        ops.box_coder,
        box_coder_ref,
        Case(boxes_of(3), [0.1, 0.2, 0.3, 0.4], boxes_of(2)),
        Case(boxes_of(3), None, boxes_of(2), "encode_center_size", False),
        Case(boxes_of(3), scores_of(3, 4), scores_of(2, 3, 4), "decode_center_size"),
        Case(boxes_of(3), scores_of(3, 4), scores_of(3, 2, 4), "decode_center_size", False, 1),
        Case(boxes_of(3), None, NO_BOXES),
        errors=[Raises(ValueError, "3 priors", boxes_of(3), None, rand(3, 1, 4), "decode_center_size")],
    ),
    row(
        ops.prior_box,
        prior_box_ref,
        Case(scores_of(1, 1, 2, 3), scores_of(1, 1, 8, 9), 2.0),
        Case(scores_of(0, 1, 2, 3), scores_of(0, 1, 8, 9), 4.0, 6.0, 2.0, (1.0, 2.0, 3.0, 4.0), True, True, (2.0, 3.0)),
        errors=[Raises(ValueError, "max size", MAPS, MAPS, [1.0, 2.0], [3.0])],
    ),
    row(
        ops.yolo_box,
        yolo_box_ref,
        Case(rand(2, 14, 2, 3, grad=False), IMAGE_SIZES, [3, 4, 9, 6], 2, 0.4, 8),
        Case(rand(2, 7, 2, 3, grad=False), IMAGE_SIZES, [3, 4], 1, 0.3, 4, False, scale_x_y=1.2, iou_aware=True),
        Case(rand(0, 6, 2, 3, grad=False), IMAGE_SIZES[:0], [3, 4], 1, 0.3, 4),
        errors=[Raises(ValueError, r"\[N, 1 \* 6, H, W\]", MAPS, IMAGE_SIZES, [3, 4], 1, 0.3, 4)],
    ),
    row(
        ops.yolo_loss,
        yolo_loss_ref,
        Case(rand(2, 14, 3, 3), TRUTH, np.array([[0, 0, 1, 1]] * 2), [2, 3, 6, 5, 11, 9], [2, 1], 2, 0.2, 4),
        Case(rand(2, 6, 2, 3), TRUTH, np.zeros((2, 4), "int32"), [2, 3, 6, 5], [0], 1, 0.5, 4, scores_of(2, 4), False),
        Case(rand(1, 6, 2, 2), boxes_of(1, 0), np.zeros((1, 0), "int32"), [2, 3], [0], 1, 0.5, 4),
    ),
]
