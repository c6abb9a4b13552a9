// A short, growing list of boxes, searched by brute force in float32 for those that may exceed an
// IoU with a given one. Every rounding is in favour of "may".
#pragma once

#include <bit>
#include <cmath>

#include "geometry/box.hpp"

namespace boxscore {

class BoxList {
 public:
  struct Entry {
    float x1, y1, x2, y2, area;

    template <class T>
    explicit Entry(const Box<T>& box)
        : x1(-above(-box.x1)),
          y1(-above(-box.y1)),
          x2(above(box.x2)),
          y2(above(box.y2)),
          area(static_cast<float>(box.area)) {}
  };

  void clear() { size_ = 0; }

  // False once the list is full.
  bool add(const Entry& box, Index name) {
    x1_[size_] = box.x1, y1_[size_] = box.y1, x2_[size_] = box.x2, y2_[size_] = box.y2;
    area_[size_] = box.area;
    names_[size_] = name;
    return ++size_ < kCapacity;
  }

  // The IoU is above t where the shared area is above t / (1 + t) of the two areas together.
  static float share_for(double iou) { return static_cast<float>(kMargin * iou / (1 + iou)); }

  // Calls `visit(name)` until it returns false. It may raise `share` meanwhile.
  template <class Visit>
  void search(const Entry& box, const float& share, Visit&& visit) const {
    for (size_t first = 0; first < size_; first += kWidth) {
      Mask hits = 0;
#pragma GCC unroll 1
      for (size_t i = 0; i < kWidth; ++i) {
        const size_t at = first + i;
        const float width = std::min(box.x2, x2_[at]) - std::max(box.x1, x1_[at]);
        const float height = std::min(box.y2, y2_[at]) - std::max(box.y1, y1_[at]);
        const float needed = share * std::min(box.area + area_[at], kLargestArea);
        hits |= kBits[i] & -Mask(width >= 0) & -Mask(width * height >= needed);
      }
      hits &= static_cast<Mask>((std::uint64_t{1} << std::min(size_ - first, kWidth)) - 1);
      for (; hits != 0; hits &= hits - 1) {
        if (!visit(names_[first + static_cast<size_t>(std::countr_zero(hits))])) return;
      }
    }
  }

 private:
  using Mask = std::uint32_t;
  static constexpr size_t kWidth = 32, kCapacity = 32 * kWidth;
  static constexpr double kMargin = 0.999;
  static constexpr float kLargestArea = 1e38f;
  static constexpr auto kBits = [] {
    std::array<Mask, kWidth> bits{};
    for (size_t i = 0; i < kWidth; ++i) bits[i] = Mask{1} << i;
    return bits;
  }();

  // Not below the value, and far enough from zero that a product of two sides cannot underflow.
  static float above(double value) {
    return static_cast<float>(value + std::abs(value) * 0x1p-22 + 1e-15);
  }

  size_t size_ = 0;
  alignas(64) float x1_[kCapacity] = {}, y1_[kCapacity] = {}, x2_[kCapacity] = {},
                    y2_[kCapacity] = {}, area_[kCapacity] = {};
  Index names_[kCapacity];
};

}  // namespace boxscore
