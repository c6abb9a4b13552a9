// Lists the similar pairs themselves, for diagnosis, ignore regions and pycocotools' `ious`.
#pragma once

#include "engine/objects.hpp"

namespace boxscore {

struct Pairs {
  Buffer<Index> predictions, objects;  // rows; a prediction's pairs come together
  Buffer<double> similarities;
};

// Pairs of the same image and class. To compare across classes, give all the same class.
Pairs find_pairs(const Groups& groups, const Coded& labels, const Objects& objects,
                 const Geometry& geometry, double floor, int threads);

}  // namespace boxscore
