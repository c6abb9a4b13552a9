// Non-maximum suppression, image by image.
#pragma once

#include "engine/groups.hpp"
#include "geometry/box.hpp"

namespace boxscore {

enum class Decay { kHard, kLinear, kGaussian };

// Bit i is set if a box survives at the i-th threshold.
using Survival = std::uint32_t;

struct NmsRules {
  Column<double> thresholds;  // rising, 32 at most; a box is suppressed above one
  bool by_class;
  double min_score;
  size_t max_per_image;
  Decay decay;  // Soft-NMS takes one threshold
  double sigma;
};

struct Suppressed {
  OwnedGroups groups;          // the survivors of any threshold, by falling score
  Buffer<Survival> survivals;  // beside groups.order; empty for one threshold
  Buffer<double> scores;       // by row; empty unless they decay
};

Suppressed suppress(const Scored& predictions, size_t class_count, const Boxes& boxes,
                    const NmsRules& rules, int threads);

// The survivors of one of several thresholds.
OwnedGroups select_survivors(const Groups& groups, Column<Survival> survivals, size_t threshold,
                             int threads);

}  // namespace boxscore
