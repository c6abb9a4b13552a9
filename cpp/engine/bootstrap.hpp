// Reads curves again with each image counted some number of times, from an existing ranking.
#pragma once

#include "engine/envelope.hpp"

namespace boxscore {

// The true and false positives of each class in turn, by falling score.
struct JudgedRanking {
  Column<Index> starts;  // for each class, and the total
  Column<Index> images;
  Column<std::uint8_t> hits;
  // An image's tied predictions are repeated together, as copies of the image would be. Without
  // scores, each is repeated alone.
  Column<double> scores;
  Column<Index> object_starts, object_images;
};

inline constexpr size_t kReplicatesAtOnce = 16;

// `weights` is (blocks, images, kReplicatesAtOnce). Each row of `mixtures` weighs the values that
// `reading` gives into one. Returns (replicates, classes, mixtures), NaN for a class that drew no
// object.
Buffer<double> reweigh(const JudgedRanking& ranking, Column<std::uint8_t> weights,
                       size_t image_count, const ReadingRule& reading, Column<double> mixtures,
                       int threads);

}  // namespace boxscore
