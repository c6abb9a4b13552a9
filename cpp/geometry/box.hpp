// Axis-aligned boxes and their IoU, with each reference's arithmetic.
#pragma once

#include <algorithm>

#include "core/numbers.hpp"

namespace boxscore {

enum class BoxFormat { kXywh, kXyxy, kCxcywh };

// The references differ in their last bits, and that decides matches at a threshold.
struct Convention {
  bool from_sizes = false;  // COCO: the area is w * h and the far corner is x + w
  double pad = 0;           // VOC: 1, as both edge pixels belong to the box
  double epsilon = 0;       // Ultralytics: added to the union
  bool float32 = false;
};

template <class T>
struct Box {
  T x1, y1, x2, y2, area;
};

struct Boxes {
  Numbers values;
  BoxFormat format = BoxFormat::kXywh;

  template <class T>
  Box<T> load(size_t row, const Convention& convention) const {
    const auto [a, b, c, d] = values.four(row);
    Box<double> box{a, b, c, d, 0};
    double width = c;
    double height = d;
    if (format == BoxFormat::kXyxy) {
      width = c - a;
      height = d - b;
    } else if (format == BoxFormat::kCxcywh) {
      box = {a - c / 2, b - d / 2, a + c / 2, b + d / 2, 0};
    }
    if (format == BoxFormat::kXywh || convention.from_sizes) {
      box.x2 = box.x1 + width;
      box.y2 = box.y1 + height;
    }
    Box<T> out{T(box.x1), T(box.y1), T(box.x2), T(box.y2), T(width * height)};
    const auto pad = T(convention.pad);
    if (!convention.from_sizes) out.area = (out.x2 - out.x1 + pad) * (out.y2 - out.y1 + pad);
    return out;
  }

  std::array<double, 2> sides(size_t row) const {
    const auto [a, b, c, d] = values.four(row);
    if (format == BoxFormat::kXyxy) return {c - a, d - b};
    return {c, d};
  }

  // The area that picks a size range. A box with a negative side covers nothing.
  double size(size_t row) const {
    const auto [width, height] = sides(row);
    const double area = std::max(width, 0.0) * std::max(height, 0.0);
    // pycocotools multiplies float32 sides in float32.
    return values.is_float32 && format == BoxFormat::kXywh ? static_cast<float>(area) : area;
  }
};

// Free of branches, so that loops over it vectorise.
template <class T>
T iou(const Box<T>& prediction, const Box<T>& object, bool covering, T pad = 0, T epsilon = 0) {
  const T width = std::min(prediction.x2, object.x2) - std::max(prediction.x1, object.x1) + pad;
  const T height = std::min(prediction.y2, object.y2) - std::max(prediction.y1, object.y1) + pad;
  const T shared = std::max(width, T(0)) * std::max(height, T(0));
  const T whole = covering ? prediction.area : prediction.area + object.area - shared + epsilon;
  const T ratio = shared / whole;
  return shared > 0 ? ratio : T(0);
}

}  // namespace boxscore
