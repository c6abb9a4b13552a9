// Finds the predictions that lie in an ignore region.
#pragma once

#include "engine/groups.hpp"
#include "geometry/box.hpp"

namespace boxscore {

struct IgnoreRegions {
  Groups groups;  // by image, with one more for the regions of every image
  Column<Index> outline_starts;
  Column<double> outlines;
  Column<Index> class_sets;           // of each region
  Column<std::uint8_t> class_in_set;  // (set, class)
  size_t class_count;
  bool by_center;
  double min_coverage;
};

// A flag for each row.
Buffer<std::uint8_t> find_excused(const Scored& predictions, const Boxes& boxes,
                                  const IgnoreRegions& regions, int threads);

}  // namespace boxscore
