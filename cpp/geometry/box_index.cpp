#include "geometry/box_index.hpp"

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kMostWithoutBranches = 96;

// Moves bit i of a 16-bit number to bit 4 i.
std::uint64_t spread_bits(std::uint64_t bits) {
  bits = (bits | bits << 24) & 0x000000FF000000FFu;
  bits = (bits | bits << 12) & 0x000F000F000F000Fu;
  bits = (bits | bits << 6) & 0x0303030303030303u;
  return (bits | bits << 3) & 0x1111111111111111u;
}

std::uint32_t lowest_bits(size_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

}  // namespace

// Morton order puts similar boxes into the same leaf.
void BoxIndex::order_by_place() {
  Point low = points_[0], high = points_[0];
  for (const Point& point : points_) {
    for (size_t axis = 0; axis < 4; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  float extent = 0;
  for (size_t axis = 0; axis < 4; ++axis) extent = std::max(extent, high[axis] - low[axis]);
  const float scale = 65535 / extent;
  order_.resize(points_.size());
  for (Index i = 0; i < points_.size(); ++i) {
    std::uint64_t key = 0;
    for (size_t axis = 0; axis < 4; ++axis) {
      const float step = (points_[i][axis] - low[axis]) * scale;
      key |= spread_bits(step > 0 ? static_cast<Index>(std::min(step, 65535.0f)) : 0) << axis;
    }
    order_[i] = {key, i, 0};
  }
  sorter_.sort(order_);
}

BoxIndex::Tree BoxIndex::build() {
  const size_t count = points_.size();
  const bool branching = count > kMostWithoutBranches;
  if (branching) order_by_place();
  Tree tree{{leaves_.size(), leaves_.size() + ceil_div(count, kWidth)}};
  for (size_t number = 0; number < tree.leaves.size(); ++number) {
    const Range part = slice(number, kWidth, count);
    Leaf& leaf = *leaves_.extend(1);
    if (part.size() < kWidth) std::memset(leaf.points, 0, sizeof leaf.points);
    leaf.used = lowest_bits(part.size());
    for (size_t slot = 0; slot < part.size(); ++slot) {
      const size_t place = part.begin + slot;
      const Index position = branching ? order_[place].index : static_cast<Index>(place);
      leaf.positions[slot] = position;
      for (size_t axis = 0; axis < 4; ++axis) leaf.points[axis][slot] = points_[position][axis];
    }
  }
  if (branching) {
    Range level = add_branches(tree.leaves, true);
    while (level.size() > 1) level = add_branches(level, false);
    tree.root = static_cast<Index>(level.begin);
  }
  return tree;
}

Range BoxIndex::add_branches(Range children, bool are_leaves) {
  const Range level{branches_.size(), branches_.size() + ceil_div(children.size(), kWidth)};
  branches_.resize(level.end);
  for (size_t number = 0; number < level.size(); ++number) {
    const Range part = slice(number, kWidth, children.size());
    const auto first_child = static_cast<Index>(children.begin + part.begin);
    Branch& branch = branches_[level.begin + number];
    branch = {{}, {}, first_child, lowest_bits(part.size()), are_leaves};
    for (size_t slot = 0; slot < part.size(); ++slot) {
      const size_t child = first_child + slot;
      const Points& low = are_leaves ? leaves_[child].points : branches_[child].low;
      const Points& high = are_leaves ? leaves_[child].points : branches_[child].high;
      const int used = std::popcount(are_leaves ? leaves_[child].used : branches_[child].used);
      for (size_t axis = 0; axis < 4; ++axis) {
        float least = low[axis][0], most = high[axis][0];
        for (int i = 1; i < used; ++i) {
          least = std::min(least, low[axis][i]);
          most = std::max(most, high[axis][i]);
        }
        branch.low[axis][slot] = least;
        branch.high[axis][slot] = most;
      }
    }
  }
  return level;
}

}  // namespace boxscore
