// How a box lies among polygons, taken together.
#pragma once

#include "core/buffer.hpp"
#include "geometry/box.hpp"

namespace boxscore {

struct Region {
  Column<double> vertices;  // x, y, x, y, ...
  Box<double> bounds;

  explicit Region(Column<double> outline);
};

// Holds scratch memory, so keep one for each thread.
class RegionUnion {
 public:
  bool holds_center(Column<const Region*> regions, const Box<double>& box);
  double covered_share(Column<const Region*> regions, const Box<double>& box);

 private:
  struct Edge {
    double x1, y1, x2, y2;  // x1 < x2
    size_t region;

    double y_at(double x) const { return y1 + (y2 - y1) * ((x - x1) / (x2 - x1)); }
  };
  struct Span {
    double top, bottom;
  };

  void collect_edges(Column<const Region*> regions, const Box<double>& box);
  void cut_at(double x);
  void find_bends(const Box<double>& box);

  Buffer<Edge> edges_, near_;
  Buffer<double> crossings_, bends_;
  Buffer<Span> spans_;
};

}  // namespace boxscore
