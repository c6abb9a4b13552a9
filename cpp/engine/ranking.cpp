#include "engine/ranking.hpp"

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kItemsPerBin = 8192;
constexpr size_t kBlock = 1024;
constexpr size_t kFewestRowsPerPart = 1 << 15;
constexpr size_t kFewestItemsPerRound = size_t{1} << 22;
constexpr size_t kMostRounds = 8;
constexpr size_t kSampleSize = 1 << 14;
constexpr int kSlotBits = 17;  // of a float32: the sign, the exponent and eight more
constexpr int kQuantileBits = 16;

// Rises as the score falls.
Index slot_of(double score) {
  const auto bits = std::bit_cast<Index>(static_cast<float>(score) + 0.0f);
  return (bits ^ (((bits >> 31) - 1) >> 1)) >> (32 - kSlotBits);
}

}  // namespace

Ranking::Ranking(const OutcomeView& outcomes, int threads)
    : outcomes_(outcomes), threads_(threads) {
  for (const Range stretch : outcomes.order) {
    total_ += stretch.size();
    for (size_t begin = stretch.begin; begin < stretch.end; begin += kBlock) {
      blocks_.push_back({begin, std::min(stretch.end, begin + kBlock)});
    }
  }
  const size_t per_part = std::max(kFewestRowsPerPart, ceil_div(total_, 2 * size_t(threads)));
  parts_ = balanced_ranges(blocks_.size(), per_part, [&](size_t i) { return blocks_[i].size(); });
  plan_bins();
  count_bins();
}

// A sample tells how many bins each class needs and which scores divide them. A poor sample only
// makes bins uneven.
void Ranking::plan_bins() {
  const size_t step = (total_ / kSampleSize) | 1;
  std::vector<size_t> sampled(outcomes_.class_count);
  std::vector<Index> slots;
  if (total_ > 2 * kItemsPerBin) {
    size_t skip = 0;
    for (const Range block : blocks_) {
      size_t at = block.begin + skip;
      for (; at < block.end; at += step) {
        ++sampled[outcomes_.labels.empty() ? 0 : outcomes_.labels[at]];
        slots.push_back(slot_of(outcomes_.scores[at]));
      }
      skip = at - block.end;
    }
  }
  first_bin_ = {0};
  for (Index label = 0; label < sampled.size(); ++label) {
    labels_.insert(labels_.end(), 1 + sampled[label] * step / kItemsPerBin, label);
    first_bin_.push_back(static_cast<Index>(labels_.size()));
  }
  if (labels_.size() == sampled.size()) return;

  quantiles_.assign(size_t{1} << kSlotBits, 0);
  for (const Index slot : slots) ++quantiles_[slot];
  const size_t scale = (size_t{1} << (16 + kQuantileBits)) / (slots.size() + 1);
  size_t above = 0;
  for (std::uint16_t& quantile : quantiles_) {
    above += std::exchange(quantile, static_cast<std::uint16_t>(above * scale >> 16));
  }
}

// Calls `visit(rows, bins)` with the bin of each row.
template <class Visit>
void Ranking::each_block(size_t part, Visit&& visit) const {
  const Index* const first_bin = first_bin_.data();
  const std::uint16_t* const quantiles = quantiles_.data();
  Index bins[kBlock];
  for (size_t block = parts_[part].begin; block < parts_[part].end; ++block) {
    const Range rows = blocks_[block];
    if (outcomes_.labels.empty()) {
      std::fill_n(bins, rows.size(), 0);
    } else {
      std::copy_n(&outcomes_.labels[rows.begin], rows.size(), bins);
    }
    if (quantiles != nullptr) {
      const double* const scores = &outcomes_.scores[rows.begin];
      for (size_t i = 0; i < rows.size(); ++i) {
        const size_t first = first_bin[bins[i]], count = first_bin[bins[i] + 1] - first;
        bins[i] =
            static_cast<Index>(first + (quantiles[slot_of(scores[i])] * count >> kQuantileBits));
      }
    }
    visit(rows, bins);
    if (block % 256 == 0) check_interrupt();
  }
}

void Ranking::count_bins() {
  places_.resize(parts_.size());
  parallel_for(parts_.size(), threads_, [&](size_t part) {
    places_[part].assign(bin_count(), 0);
    Index* const counts = places_[part].data();
    each_block(part, [&](Range rows, const Index* bins) {
      for (size_t i = 0; i < rows.size(); ++i) ++counts[bins[i]];
    });
  });
  Index total = 0;
  for (size_t bin = 0; bin < bin_count(); ++bin) {
    starts_.push_back(total);
    for (Buffer<Index>& place : places_) total += std::exchange(place[bin], total);
  }
  starts_.push_back(total);
}

// Ends with a whole class if it can, so that what is kept for that class can be let go.
Range Ranking::next_round(size_t first_bin) const {
  const size_t budget = std::max(kFewestItemsPerRound, total_ / kMostRounds);
  size_t end = first_bin + 1;
  while (end < bin_count() && starts_[end + 1] - starts_[first_bin] <= budget + budget / 4) ++end;
  if (end < bin_count() && first_bin_[labels_[end]] > first_bin) end = first_bin_[labels_[end]];
  return {first_bin, end};
}

void Ranking::deal(Range round, SortItem* items) {
  const Column<Index> matched = outcomes_.matches.predictions;
  const size_t first_place = starts_[round.begin];
  parallel_for(parts_.size(), threads_, [&](size_t part) {
    Index* const places = places_[part].data();
    Index first_match[kBlock], chosen[kBlock];
    each_block(part, [&](Range rows, const Index* bins) {
      std::fill_n(first_match, rows.size(), kNone);
      auto match = std::ranges::lower_bound(matched, rows.end);
      while (match != matched.begin() && *--match >= rows.begin) {
        first_match[*match - rows.begin] = static_cast<Index>(match - matched.begin());
      }
      size_t count = 0;
      for (Index i = 0; i < rows.size(); ++i) {
        chosen[count] = i;
        count += bins[i] - round.begin < round.size();
      }
      const double* const scores = &outcomes_.scores[rows.begin];
      const Kind* const kinds = &outcomes_.kinds[rows.begin];
      for (const Index i : Column<Index>(chosen, count)) {
        const Index is_matched = -Index{first_match[i] != kNone};
        const auto own = static_cast<Index>(rows.begin + i);
        items[places[bins[i]]++ - first_place] = {
            falling_key(scores[i]), (first_match[i] & is_matched) | (own & ~is_matched),
            kinds[i] | (kMatched & is_matched)};
      }
    });
  });
}

void Ranking::run(const std::function<void(size_t, Column<SortItem>)>& use_bin,
                  const std::function<void(Range, bool)>& after_round) {
  Buffer<SortItem> items;
  size_t classes_done = 0;
  for (Range round; round.end < bin_count();) {
    round = next_round(round.end);
    const size_t first_place = starts_[round.begin];
    items.resize(starts_[round.end] - first_place);
    deal(round, items.data());
    const auto bin_size = [&](size_t i) {
      return starts_[round.begin + i + 1] - starts_[round.begin + i];
    };
    const auto parts = balanced_ranges(round.size(), kItemsPerBin, bin_size);
    run_tasks(parts.size(), threads_, [&](Tasks& tasks) {
      Sorter sorter;
      while (const auto task = tasks.next()) {
        for (size_t i = parts[*task].begin; i < parts[*task].end; ++i) {
          if (bin_size(i) == 0) continue;
          const std::span bin(&items[starts_[round.begin + i] - first_place], bin_size(i));
          sorter.sort(bin);
          use_bin(round.begin + i, bin);
        }
      }
    });
    const size_t complete = round.end == bin_count() ? outcomes_.class_count : labels_[round.end];
    after_round({std::exchange(classes_done, complete), complete},
                first_bin_[complete] == round.end);
  }
}

std::pair<Buffer<Index>, Buffer<Index>> rank_predictions(OutcomeView outcomes, int threads) {
  outcomes.matches = {};
  Ranking ranking(outcomes, threads);
  Buffer<Index> ranked(ranking.start(ranking.bin_count())), starts(1, 0);
  for (size_t label = 0; label < outcomes.class_count; ++label) {
    starts.push_back(static_cast<Index>(ranking.start(ranking.bins_of(label).end)));
  }
  ranking.run(
      [&](size_t bin, Column<SortItem> items) {
        std::ranges::transform(items, &ranked[ranking.start(bin)], &SortItem::index);
      },
      [](Range, bool) {});
  return {std::move(ranked), std::move(starts)};
}

}  // namespace boxscore
