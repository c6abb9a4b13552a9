// Similarities that the caller has computed, as a subclass of COCOeval may.
#pragma once

#include "geometry/similarity.hpp"

namespace boxscore {

class GivenFinder final : public PairwiseFinder {
 public:
  // Prediction `row` has values[starts[row] + i] with the i-th object of its image and class.
  GivenFinder(Column<double> values, Column<std::int64_t> starts)
      : values_(values), starts_(starts) {}

 private:
  double similarity(const Query& query, size_t object) override {
    const auto start = static_cast<size_t>(starts_[query.row]);
    return values_[start + object - objects_.runs[query.run].begin];
  }

  Column<double> values_;
  Column<std::int64_t> starts_;
};

}  // namespace boxscore
