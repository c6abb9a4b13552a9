// Reads the precision envelope of one class at one threshold.
//
// The envelope only changes at a true positive, so a curve is given by `judged`: for each true
// positive in turn, how many true and false positives there are up to and including it.
#pragma once

#include "core/buffer.hpp"

namespace boxscore {

enum class Reading {
  kStep,    // at the first point that reaches each recall of the grid
  kLinear,  // between the points on both sides of it, and 0 from the last recall on
  kArea,    // one value: the area under the steps
};

struct ReadingRule {
  Reading reading;
  Column<double> grid;
  double epsilon;  // added to precision's denominator

  size_t values() const { return reading == Reading::kArea ? 1 : grid.size(); }
};

// Holds scratch memory, so keep one for each thread.
class EnvelopeReader {
 public:
  explicit EnvelopeReader(const ReadingRule& rule) : rule_(rule) {}

  void set_objects(size_t objects);
  // The number of true positives that reaches each recall of the grid.
  Column<Index> needed() const { return needed_; }
  // Writes rule.values() numbers.
  void read(Column<Index> judged, double* out);

 private:
  double interpolate(Column<Index> judged, size_t grid_point) const;
  double recall(size_t hits) const { return static_cast<double>(hits) / objects_; }

  const ReadingRule rule_;
  double objects_ = 0;
  Buffer<Index> needed_;
  Buffer<double> envelope_, terms_;  // the envelope is by the number of true positives
};

}  // namespace boxscore
