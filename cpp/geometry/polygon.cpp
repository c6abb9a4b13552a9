// The reference walks the outline in fifths of a pixel and notes each step across the middle of a
// column. Solving for those steps instead makes the cost independent of the vertices' distance.
#include "geometry/polygon.hpp"

#include <cmath>

namespace boxscore {
namespace {

constexpr std::int64_t kSteps = 5;         // to a pixel
constexpr std::int64_t kBeforeMiddle = 2;  // the middle lies between this step and the next
constexpr size_t kMostCrossings = size_t{1} << 26;

// Truncation, not floor: the reference rounds negative values toward zero.
std::int64_t rounded(double value) {
  return static_cast<std::int64_t>(value + 0.5);
}

// The first pixel whose middle is at or after `step`, within 0..limit.
std::int64_t pixel_from(std::int64_t step, Index limit) {
  return std::clamp<std::int64_t>((step - kBeforeMiddle + kSteps - 1) / kSteps, 0, limit);
}

}  // namespace

void PolygonFiller::trace(Point from, Point to, MaskSize size) {
  const std::int64_t first = pixel_from(std::min(from.x, to.x), size.width);
  const std::int64_t end = pixel_from(std::max(from.x, to.x), size.width);
  if (first == end) return;
  if (crossings_.size() + static_cast<size_t>(end - first) > kMostCrossings) {
    throw InputError("the polygon's outline is past the limit of 67,108,864 column crossings");
  }
  const bool flat = std::abs(to.x - from.x) >= std::abs(to.y - from.y);
  if (flat ? from.x > to.x : from.y > to.y) std::swap(from, to);
  const auto dx = static_cast<double>(to.x - from.x), dy = static_cast<double>(to.y - from.y);
  const double slope = flat ? dy / dx : dx / dy;
  const auto start = static_cast<double>(flat ? from.y : from.x);
  const auto across = [&](std::int64_t t) {
    return rounded(start + slope * static_cast<double>(t));
  };

  Crossing* out = crossings_.extend(static_cast<size_t>(end - first));
  for (std::int64_t column = first; column < end; ++column) {
    const std::int64_t x = column * kSteps + kBeforeMiddle;
    std::int64_t y;
    if (flat) {
      y = across(x - from.x + (slope < 0));
    } else {
      const auto crossed = [&](std::int64_t t) { return (across(t) > x) == (slope > 0); };
      auto t = static_cast<std::int64_t>((static_cast<double>(x) + 0.5 - start) / slope);
      while (crossed(t)) --t;
      while (!crossed(t + 1)) ++t;
      y = from.y + t;
    }
    *out++ = {static_cast<Index>(column), static_cast<Index>(pixel_from(y, size.height))};
  }
}

// Sorts the crossings into pixel order. Two at the same pixel cancel.
void PolygonFiller::collect(MaskSize size, Edges& edges) {
  edges.resize(crossings_.size());
  if (crossings_.empty()) return;
  Index left = kNone, right = 0;
  for (const Crossing& crossing : crossings_) {
    left = std::min(left, crossing.column);
    right = std::max(right, crossing.column);
  }
  column_ends_.assign(right - left + 1, 0);
  for (const Crossing& crossing : crossings_) ++column_ends_[crossing.column - left];
  Index begin = 0;
  for (Index& end : column_ends_) begin += std::exchange(end, begin);
  for (const auto [column, row] : crossings_) {
    edges[column_ends_[column - left]++] = column * size.height + row;
  }
  begin = 0;
  for (const Index end : column_ends_) {
    if (end - begin == 2) {
      const Index a = edges[begin], b = edges[begin + 1];
      edges[begin] = std::min(a, b);
      edges[begin + 1] = std::max(a, b);
    } else {
      std::sort(edges.begin() + begin, edges.begin() + end);
    }
    begin = end;
  }
  size_t kept = 0;
  for (const Index edge : edges) {
    if (kept > 0 && edges[kept - 1] == edge) {
      --kept;
    } else {
      edges[kept++] = edge;
    }
  }
  edges.resize(kept);
}

void PolygonFiller::fill(Column<double> vertices, MaskSize size, Edges& edges) {
  for (const double coordinate : vertices) {
    if (!(std::abs(coordinate) <= kLargestCoordinate)) {
      throw InputError("a polygon coordinate is NaN or past the limit of 1e9");
    }
  }
  const size_t count = vertices.size() / 2;
  const auto vertex = [&](size_t i) {
    return Point{rounded(kSteps * vertices[2 * i]), rounded(kSteps * vertices[2 * i + 1])};
  };
  crossings_.clear();
  for (size_t i = 0; i < count; ++i) trace(vertex(i), vertex(i + 1 < count ? i + 1 : 0), size);
  collect(size, edges);
}

}  // namespace boxscore
