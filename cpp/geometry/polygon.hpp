// Fills polygons with exactly the pixels that COCO's reference does.
#pragma once

#include "geometry/rle.hpp"

namespace boxscore {

inline constexpr double kLargestCoordinate = 1e9;

// Holds scratch memory, so keep one for each thread.
class PolygonFiller {
 public:
  // `vertices` is x, y, x, y, ...
  void fill(Column<double> vertices, MaskSize size, Edges& edges);

 private:
  struct Point {
    std::int64_t x, y;
  };
  struct Crossing {
    Index column, row;
  };

  void trace(Point from, Point to, MaskSize size);
  void collect(MaskSize size, Edges& edges);

  Buffer<Crossing> crossings_;
  Buffer<Index> column_ends_;
};

}  // namespace boxscore
