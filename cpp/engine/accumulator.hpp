// Turns outcomes into precision and recall for each class, threshold, size range and cap.
#pragma once

#include "engine/envelope.hpp"
#include "engine/ranking.hpp"

namespace boxscore {

// A size range together with a cap.
struct Selection {
  Index range;
  Index level;  // the highest that is kept
};

struct AccumulationRules {
  Lanes lanes;
  SizeCells cells;
  size_t levels;
  Column<Selection> selections;
  ReadingRule reading;
  bool with_scores;
  bool selections_first;  // moves S to the front of precision and scores
};

// With T thresholds, R values read, K classes, S selections and L levels. Precision and scores
// are -1 where a class has no object in the range.
struct Accumulation {
  Buffer<double> precision;    // (T, R, K, S)
  Buffer<double> scores;       // (T, R, K, S), or empty
  Buffer<std::int64_t> hits;   // (K, S, L, T): true positives at exactly that level
  Buffer<std::int64_t> sizes;  // (K): predictions
};

// `objects` is (K, size ranges).
Accumulation accumulate(const OutcomeView& outcomes, Column<std::int64_t> objects,
                        const AccumulationRules& rules, int threads);

}  // namespace boxscore
