#include "kernels/cpu/declared/detection.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>
#include "kernels/cpu/elements.h"

namespace sampan::cpu {
namespace {

template <class T>
struct Box {
  T left, top, right, bottom;
  T area;

  Box(const T* corners, T margin)
      : left(corners[0]),
        top(corners[1]),
        right(corners[2]),
        bottom(corners[3]),
        area(right < left || bottom < top ? 0 : (right - left + margin) * (bottom - top + margin)) {}

  // Intersection over union.
  T overlap(const Box& other, T margin) const {
    const T width = std::min(right, other.right) - std::max(left, other.left);
    const T height = std::min(bottom, other.bottom) - std::max(top, other.top);
    if (std::min(width, height) < 0) return 0;
    const T shared = (width + margin) * (height + margin);
    return shared > 0 ? shared / (area + other.area - shared) : 0;
  }
};

template <class T>
void suppress(const T* corners, const int64_t* groups, int64_t count, T threshold, T eta, T margin, int64_t limit,
              bool* keep) {
  std::map<int64_t, std::vector<Box<T>>> kept;
  std::fill_n(keep, count, false);
  for (int64_t i = 0; i < count && limit != 0; ++i) {
    if (groups[i] < 0) continue;
    const Box<T> box(corners + 4 * i, margin);
    std::vector<Box<T>>& rivals = kept[groups[i]];
    keep[i] = std::none_of(rivals.begin(), rivals.end(),
                           [&](const Box<T>& rival) { return box.overlap(rival, margin) > threshold; });
    if (!keep[i]) continue;
    rivals.push_back(box);
    limit -= limit > 0 ? 1 : 0;
    if (eta < 1 && threshold > T{0.5}) threshold *= eta;
  }
}

struct Decay {
  double threshold;
  int64_t limit;
  bool gaussian;
  double sigma;
  double margin;

  // The candidates, best first.
  template <class T>
  std::vector<int64_t> ranked(const T* scores, int64_t count) const {
    std::vector<std::pair<double, int64_t>> order;
    for (int64_t i = 0; i < count; ++i) {
      if (scores[i] > static_cast<T>(threshold)) order.emplace_back(-scores[i], i);
    }
    std::sort(order.begin(), order.end());
    std::vector<int64_t> best(limit < 0 ? std::ssize(order) : std::min(limit, std::ssize(order)));
    for (size_t i = 0; i < best.size(); ++i) best[i] = order[i].second;
    return best;
  }

  template <class T>
  void apply(const T* corners, const T* scores, int64_t count, T* out) const {
    std::fill_n(out, count, -INFINITY);
    // Each better box, with its own greatest overlap: one that is suppressed itself suppresses less.
    std::vector<std::pair<Box<T>, T>> better;
    for (const int64_t i : ranked(scores, count)) {
      const Box<T> box(corners + 4 * i, static_cast<T>(margin));
      T greatest = 0;
      T least = gaussian ? 0 : 1;
      for (const auto& [rival, own] : better) {
        const T overlap = box.overlap(rival, static_cast<T>(margin));
        greatest = std::max(greatest, overlap);
        least = std::min(
            least, gaussian ? (own * own - overlap * overlap) * static_cast<T>(sigma) : (1 - overlap) / (1 - own));
      }
      out[i] = scores[i] * (gaussian ? std::exp(least) : least);
      better.emplace_back(box, greatest);
    }
  }
};

// Calls body<T>(i) for each i below `count`, with the element type of `dtype`.
template <class Body>
void for_each_list(const Context& context, DType dtype, int64_t count, const Body& body) {
  context.parallel_for(count, 1, [&](int64_t begin, int64_t end) {
    visit_float(dtype, [&]<class T>() {
      for (int64_t i = begin; i < end; ++i) body.template operator()<T>(i);
    });
  });
}

}  // namespace

void nms_mask(const Context& context, const Tensor& boxes, const Tensor& groups, double threshold, double eta,
              double margin, int64_t limit, const Tensor& out) {
  const int64_t count = boxes.size(1);
  for_each_list(context, boxes.dtype(), boxes.size(0), [&]<class T>(int64_t n) {
    suppress(boxes.data<T>() + n * count * 4, groups.data<int64_t>() + n * count, count, static_cast<T>(threshold),
             static_cast<T>(eta), static_cast<T>(margin), limit, out.data<bool>() + n * count);
  });
}

void nms_decay(const Context& context, const Tensor& boxes, const Tensor& scores, double threshold, int64_t limit,
               bool gaussian, double sigma, double margin, const Tensor& out) {
  const int64_t count = boxes.size(1);
  const Decay decay{threshold, limit, gaussian, sigma, margin};
  for_each_list(context, boxes.dtype(), scores.size(0) * scores.size(1), [&]<class T>(int64_t i) {
    decay.apply(boxes.data<T>() + i / scores.size(1) * count * 4, scores.data<T>() + i * count, count,
                out.data<T>() + i * count);
  });
}

}  // namespace sampan::cpu
