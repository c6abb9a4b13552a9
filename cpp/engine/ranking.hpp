// Ranks each class's predictions by falling score, across all images.
//
// The predictions are dealt into bins, each a class and a span of scores and small enough for the
// cache, so one large class uses every core. Bins are filled a round at a time to bound the memory.
#pragma once

#include <functional>
#include <vector>

#include "core/sort.hpp"
#include "engine/outcomes.hpp"

namespace boxscore {

struct OutcomeView {
  Column<double> scores;
  Column<Index> labels;  // empty to pool all classes
  Column<Kind> kinds;
  MatchColumns<Column> matches;
  Column<Range> order;  // the stretches of predictions to use; tied scores keep this order
  size_t class_count;
};

// A ranked item's tag is the prediction's kind. Its index is the prediction's own or, with this
// bit in the tag, that of the prediction's first match.
inline constexpr Index kMatched = Index{1} << 16;

class Ranking {
 public:
  Ranking(const OutcomeView& outcomes, int threads);

  size_t bin_count() const { return labels_.size(); }
  Range bins_of(size_t label) const { return {first_bin_[label], first_bin_[label + 1]}; }
  // Where a bin begins in the ranking of all classes, one after another.
  size_t start(size_t bin) const { return starts_[bin]; }

  // `use_bin` gets each bin that has items, sorted, on any thread. `after_round` gets the classes
  // whose bins are all done, and whether no other class has been begun.
  void run(const std::function<void(size_t bin, Column<SortItem>)>& use_bin,
           const std::function<void(Range classes, bool clean)>& after_round);

 private:
  void plan_bins();
  void count_bins();
  Range next_round(size_t first_bin) const;
  void deal(Range bins, SortItem* items);
  template <class Visit>
  void each_block(size_t part, Visit&& visit) const;

  const OutcomeView outcomes_;
  const int threads_;
  size_t total_ = 0;
  std::vector<Range> blocks_;
  std::vector<Range> parts_;  // of the blocks; one task each
  std::vector<Index> first_bin_, labels_;
  Buffer<std::uint16_t> quantiles_;    // by the top bits of a score
  std::vector<Buffer<Index>> places_;  // by part and bin
  std::vector<size_t> starts_;
};

// The predictions themselves, class after class, and where each class starts.
std::pair<Buffer<Index>, Buffer<Index>> rank_predictions(OutcomeView outcomes, int threads);

}  // namespace boxscore
