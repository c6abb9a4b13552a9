#include "engine/envelope.hpp"

#include "core/dispatch.hpp"
#include "core/sum.hpp"

namespace boxscore {

void EnvelopeReader::set_objects(size_t objects) {
  if (objects_ == static_cast<double>(objects)) return;
  objects_ = static_cast<double>(objects);
  needed_.resize(rule_.grid.size());
  for (size_t i = 0; i < needed_.size(); ++i) {
    // The references compare a rounded quotient, so the product is only a first guess.
    const double wanted = rule_.grid[i];
    auto hits = static_cast<size_t>(std::clamp(wanted * objects_ - 1, 0.0, objects_));
    while (hits <= objects && recall(hits) < wanted) ++hits;
    needed_[i] = static_cast<Index>(hits);
  }
}

double EnvelopeReader::interpolate(Column<Index> judged, size_t grid_point) const {
  const double at = rule_.grid[grid_point];
  const size_t hits = needed_[grid_point] - (recall(needed_[grid_point]) > at);
  if (hits >= judged.size()) return 0;
  // Of the points that share a recall, the last counts: a false positive, if there is one.
  const bool ends_in_miss = judged[hits] > (hits > 0 ? judged[hits - 1] : 0) + 1;
  const double right = envelope_[hits + 1];
  const double left = ends_in_miss ? right : hits > 0 ? envelope_[hits] : 1;
  return (right - left) / (recall(hits + 1) - recall(hits)) * (at - recall(hits)) + left;
}

void EnvelopeReader::read(Column<Index> judged, double* out) {
  const size_t count = judged.size();
  envelope_.resize(count + 2);
  double* const envelope = envelope_.data();
  vectorised([&] {
    const double epsilon = rule_.epsilon;
    for (Index i = 0; i < count; ++i) envelope[size_t{i} + 1] = (i + 1.0) / (judged[i] + epsilon);
  });
  double best = envelope[0] = envelope[count + 1] = 0;
  for (size_t hits = count + 1; hits-- > 0;) envelope[hits] = best = std::max(best, envelope[hits]);

  switch (rule_.reading) {
    case Reading::kStep:
      for (const size_t hits : needed_) *out++ = envelope[std::min(hits, count + 1)];
      break;
    case Reading::kLinear:
      for (size_t i = 0; i < needed_.size(); ++i) out[i] = interpolate(judged, i);
      break;
    case Reading::kArea:
      terms_.resize(count);
      for (size_t i = 0; i < count; ++i) terms_[i] = (recall(i + 1) - recall(i)) * envelope[i + 1];
      if (recall(count) < 1) terms_.push_back(0);  // the step to full recall shifts the sum's order
      *out = numpy_sum(terms_);
  }
}

}  // namespace boxscore
