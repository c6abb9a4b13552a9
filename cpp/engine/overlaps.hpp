// Lists the similar pairs themselves, for diagnosis and pycocotools' `ious`.
#pragma once

#include "engine/objects.hpp"

namespace boxscore {

struct Pairs {
  // Places in the groups, an image's objects being sorted by class. A prediction's come together.
  Buffer<Index> predictions, objects;
  Buffer<double> similarities;
};

// Pairs of the same image and class. To compare across classes, give all the same class.
Pairs find_pairs(const Groups& groups, const Coded& labels, const Objects& objects,
                 const Geometry& geometry, double floor, int threads);

}  // namespace boxscore
