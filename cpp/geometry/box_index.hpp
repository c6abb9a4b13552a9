// Finds the boxes that can reach an IoU with a given one, without trying all pairs.
//
// A box is a point (x1, y1, x2, y2), and its possible partners lie in a window around it. Points
// are tested 32 at a time in float32. Rounding is monotonic, so it never loses a partner.
#pragma once

#include "core/sort.hpp"
#include "geometry/box.hpp"

namespace boxscore {

struct Window {
  std::array<float, 4> low, high;
};

// An IoU of `floor` means sharing that part of the box's width and height and, unless the partner
// only has to cover the box, sticking out by no more than 1 / floor - 1 of them.
class Reach {
 public:
  Reach(double floor, double pad, bool covering)
      : share_(floor * kMargin), excess_(covering ? kInfinity : 1 / share_ - 1), pad_(pad) {}

  template <class T>
  Window around(const Box<T>& box) const {
    const double x1 = box.x1, y1 = box.y1, x2 = box.x2, y2 = box.y2;
    const double width = x2 - x1 + pad_, height = y2 - y1 + pad_;
    const double in_x = share_ * width - pad_, in_y = share_ * height - pad_;
    const double out_x = excess_ * width, out_y = excess_ * height;
    return {{float(x1 - out_x), float(y1 - out_y), float(x1 + in_x), float(y1 + in_y)},
            {float(x2 - in_x), float(y2 - in_y), float(x2 + out_x), float(y2 + out_y)}};
  }

 private:
  static constexpr double kMargin = 0.999;  // far more than an IoU's rounding error
  double share_, excess_, pad_;
};

// Several trees in shared storage, so that rebuilding for each image allocates nothing.
class BoxIndex {
 public:
  static constexpr size_t kWidth = 32;

  struct Tree {
    Range leaves;
    Index root = kNone;  // few boxes need no branches, and stay in their given order
  };

  void clear() {
    leaves_.clear();
    branches_.clear();
  }

  // Each box is known by its position in `boxes`.
  template <class T>
  Tree add(Column<Box<T>> boxes) {
    points_.resize(boxes.size());
    for (size_t i = 0; i < boxes.size(); ++i) {
      const Box<T>& box = boxes[i];
      points_[i] = {float(box.x1), float(box.y1), float(box.x2), float(box.y2)};
    }
    return build();
  }

  // Calls `visit(position)` for each box in the window. Those before `first` may be left out.
  template <class Visit>
  void search(const Tree& tree, const Window& window, size_t first, Visit&& visit) const {
    const auto search_leaf = [&](const Leaf& leaf) {
      for (Mask hits = overlapping(leaf.points, leaf.points, window) & leaf.used; hits != 0;
           hits &= hits - 1) {
        visit(leaf.positions[std::countr_zero(hits)]);
      }
    };
    if (tree.root == kNone) {
      for (size_t leaf = tree.leaves.begin + first / kWidth; leaf < tree.leaves.end; ++leaf) {
        search_leaf(leaves_[leaf]);
      }
      return;
    }
    Index pending[kWidth * kMostLevels];
    size_t count = 0;
    pending[count++] = tree.root;
    while (count > 0) {
      const Branch& branch = branches_[pending[--count]];
      for (Mask hits = overlapping(branch.low, branch.high, window) & branch.used; hits != 0;
           hits &= hits - 1) {
        const Index child = branch.first_child + static_cast<Index>(std::countr_zero(hits));
        if (branch.holds_leaves) {
          search_leaf(leaves_[child]);
        } else {
          pending[count++] = child;
        }
      }
    }
  }

 private:
  static constexpr size_t kMostLevels = 7;
  using Mask = std::uint32_t;
  using Point = std::array<float, 4>;
  using Points = float[4][kWidth];

  struct Leaf {
    Points points;
    Index positions[kWidth];
    Mask used;
  };
  struct Branch {
    Points low, high;
    Index first_child;
    Mask used;
    bool holds_leaves;
  };

  static Mask overlapping(const Points& low, const Points& high, const Window& window) {
    static constexpr auto kBits = [] {
      std::array<Mask, kWidth> bits{};
      for (size_t i = 0; i < kWidth; ++i) bits[i] = Mask{1} << i;
      return bits;
    }();
    Mask hits = 0;
    for (size_t i = 0; i < kWidth; ++i) {
      Mask inside = kBits[i];
      for (size_t axis = 0; axis < 4; ++axis) {
        inside &= -Mask(high[axis][i] >= window.low[axis]);
        inside &= -Mask(low[axis][i] <= window.high[axis]);
      }
      hits |= inside;
    }
    return hits;
  }

  Tree build();
  void order_by_place();
  Range add_branches(Range children, bool are_leaves);

  Buffer<Leaf> leaves_;
  Buffer<Branch> branches_;
  Buffer<Point> points_;
  Buffer<SortItem> order_;
  Sorter sorter_;
};

}  // namespace boxscore
