// Every prediction adds to running counts as if it were a false positive, whatever the threshold.
// Only the matched few, the events, are then visited for each threshold to correct those counts.
#include "engine/accumulator.hpp"

#include <atomic>

#include "core/numbers.hpp"
#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kSideBySide = 4;  // selections counted in one vector
constexpr size_t kMostSeriesPerTask = 24;
constexpr size_t kEventsPerTask = 1 << 14;

struct alignas(16) Counts {
  Index of[kSideBySide] = {};

  void operator+=(const Counts& other) {
    for (size_t i = 0; i < kSideBySide; ++i) of[i] += other.of[i];
  }
};

struct Event {
  double score;
  Kind cell, level;
};

class Accumulator {
 public:
  Accumulator(const OutcomeView& outcomes, Column<std::int64_t> objects,
              const AccumulationRules& rules, int threads)
      : outcomes_(outcomes),
        objects_(objects),
        rules_(rules),
        threads_(threads),
        words_(rules.lanes.words()),
        kinds_(rules.levels * rules.cells.count()),
        vectors_(ceil_div(rules.selections.size(), kSideBySide)),
        capacity_(outcomes.matches.predictions.size()),
        ranking_(outcomes, threads),
        bins_(ranking_.bin_count()),
        totals_(ranking_.bin_count() * vectors_),
        counted_(vectors_ * kinds_),
        events_(capacity_),
        hits_(words_ * capacity_),
        excused_(words_ * capacity_),
        ahead_(vectors_ * kSideBySide * capacity_) {
    for (size_t number = 0; number < rules.selections.size(); ++number) {
      const Selection selection = rules.selections[number];
      for (size_t kind = 0; kind < (selection.level + 1) * rules.cells.count(); ++kind) {
        counted_[number / kSideBySide * kinds_ + kind].of[number % kSideBySide] =
            in_range(kind % rules.cells.count(), selection.range);
      }
    }
  }

  Accumulation run() {
    const size_t series = outcomes_.class_count * rules_.selections.size();
    result_.precision.resize(series * values_per_series());
    result_.scores.resize(rules_.with_scores ? result_.precision.size() : 0);
    result_.hits.assign(series * rules_.levels * rules_.lanes.thresholds(), 0);
    for (size_t label = 0; label < outcomes_.class_count; ++label) {
      const Range bins = ranking_.bins_of(label);
      result_.sizes.push_back(std::int64_t(ranking_.start(bins.end) - ranking_.start(bins.begin)));
    }
    ranking_.run([&](size_t bin, Column<SortItem> items) { count_bin(bin, items); },
                 [&](Range classes, bool clean) {
                   read_classes(classes);
                   if (clean) events_used_ = 0;
                 });
    return std::move(result_);
  }

 private:
  struct Bin {
    Range events;
    double top_score = 0;
    bool empty = true;
  };

  // One thread's scratch. A series is one class under one selection.
  struct SeriesScratch {
    EnvelopeReader reader;
    Buffer<Index> judged, sources;  // by threshold and true positive
    Buffer<double> precision, scores;
  };

  size_t values_per_series() const { return rules_.lanes.thresholds() * rules_.reading.values(); }
  bool in_range(size_t cell, size_t range) const {
    return rules_.cells.in_range[cell * rules_.lanes.ranges() + range] != 0;
  }

  void count_bin(size_t number, Column<SortItem> items) {
    Buffer<Index> places(items.size() + 1);
    size_t count = 0;
    for (Index place = 0; place < items.size(); ++place) {
      places[count] = place;
      count += (items[place].tag & kMatched) != 0;
    }
    places.resize(count);
    const size_t first = events_used_.fetch_add(count);
    const SortItem top = items.front();
    const Index top_row = top.tag & kMatched ? outcomes_.matches.predictions[top.index] : top.index;
    bins_[number] = {{first, first + count}, outcomes_.scores[top_row], false};
    collect_events(items, places, first);

    Buffer<Counts> at_event(count + 1);
    for (size_t vector = 0; vector < vectors_; ++vector) {
      const Counts* const counted = &counted_[vector * kinds_];
      Counts running;
      Counts* out = at_event.data();
      for (const SortItem& item : items) {
        *out = running;
        out += item.tag / kMatched;
        running += counted[item.tag % kMatched];
      }
      totals_[number * vectors_ + vector] = running;
      for (size_t side = 0; side < kSideBySide; ++side) {
        Index* const ahead = ahead_.data() + (vector * kSideBySide + side) * capacity_ + first;
        for (size_t i = 0; i < count; ++i) ahead[i] = at_event[i].of[side];
      }
    }
  }

  void collect_events(Column<SortItem> items, Column<Index> places, size_t first) {
    constexpr size_t kFetchAhead = 12;
    const MatchColumns<Column> matches = outcomes_.matches;
    const auto cells = static_cast<Index>(rules_.cells.count());
    for (size_t i = 0; i < places.size(); ++i) {
      if (i + kFetchAhead < places.size()) {
        const size_t later = items[places[i + kFetchAhead]].index;
        prefetch(&matches.predictions[later]);
        prefetch(&matches.hits[later * words_]);
        prefetch(&matches.excused[later * words_]);
      }
      const SortItem item = items[places[i]];
      const Index kind = item.tag % kMatched;
      events_[first + i] = {score_of_key(item.key), Kind(kind % cells), Kind(kind / cells)};
      const Index prediction = matches.predictions[item.index];
      for (size_t word = 0; word < words_; ++word) {
        Word hits = 0, excused = 0;
        size_t match = item.index;
        do {
          hits |= matches.hits[match * words_ + word];
          excused |= matches.excused[match * words_ + word];
        } while (++match < capacity_ && matches.predictions[match] == prediction);
        hits_[word * capacity_ + first + i] = hits;
        excused_[word * capacity_ + first + i] = excused;
      }
    }
  }

  size_t event_count(size_t label) const {
    size_t count = 0;
    const Range bins = ranking_.bins_of(label);
    for (size_t bin = bins.begin; bin < bins.end; ++bin) count += bins_[bin].events.size();
    return count;
  }

  void read_classes(Range classes) {
    const size_t selections = rules_.selections.size();
    const size_t first_series = classes.begin * selections;
    const auto parts = balanced_ranges(classes.size() * selections, kEventsPerTask, [&](size_t i) {
      return kEventsPerTask / kMostSeriesPerTask + 1 + event_count(classes.begin + i / selections);
    });
    const size_t values = values_per_series();
    run_tasks(parts.size(), threads_, [&](Tasks& tasks) {
      SeriesScratch scratch{EnvelopeReader(rules_.reading), {}, {}, {}, {}};
      while (const auto task = tasks.next()) {
        const Range series{first_series + parts[*task].begin, first_series + parts[*task].end};
        scratch.precision.clear();
        scratch.scores.clear();
        for (size_t one = series.begin; one < series.end; ++one) read_series(one, scratch);
        // The output has the series innermost, so several are written at once.
        const size_t class_count = outcomes_.class_count;
        const size_t stride = rules_.selections_first ? class_count : class_count * selections;
        std::vector<size_t> places;
        for (size_t one = series.begin; one < series.end; ++one) {
          const size_t apart = one % selections * values * class_count + one / selections;
          places.push_back(rules_.selections_first ? apart : one);
        }
        const auto transpose = [&](const Buffer<double>& from, Buffer<double>& to) {
          for (size_t value = 0; value < values; ++value) {
            double* const out = &to[value * stride];
            for (size_t i = 0; i < places.size(); ++i) out[places[i]] = from[i * values + value];
          }
        };
        transpose(scratch.precision, result_.precision);
        if (rules_.with_scores) transpose(scratch.scores, result_.scores);
      }
    });
  }

  void read_series(size_t series, SeriesScratch& scratch) {
    const size_t label = series / rules_.selections.size();
    const Selection selection = rules_.selections[series % rules_.selections.size()];
    const Lanes& lanes = rules_.lanes;
    const size_t values = rules_.reading.values();
    double* const precision = scratch.precision.extend(values_per_series());
    double* const scores = scratch.scores.extend(rules_.with_scores ? values_per_series() : 0);
    const auto objects = static_cast<size_t>(objects_[label * lanes.ranges() + selection.range]);
    if (objects == 0) {
      std::fill(precision, scratch.precision.end(), -1.0);
      std::fill(scores, scratch.scores.end(), -1.0);
      return;
    }
    scratch.reader.set_objects(objects);
    double top_score = 0;
    const Range bins = ranking_.bins_of(label);
    for (size_t bin = bins.end; bin-- > bins.begin;) {
      if (!bins_[bin].empty) top_score = bins_[bin].top_score;
    }
    // An odd number of cache lines apart, so that the thresholds do not evict each other.
    const size_t room = (ceil_div(std::min(objects, event_count(label)), 16) | 1) * 16;
    for (size_t first = 0; first < lanes.thresholds(); first += lanes.block_width()) {
      const size_t width = std::min(lanes.block_width(), lanes.thresholds() - first);
      const auto found = list_hits(series, {first, first + width}, room, scratch);
      for (size_t lane = 0; lane < width; ++lane) {
        scratch.reader.read({&scratch.judged[lane * room], found[lane]},
                            precision + (first + lane) * values);
        if (!rules_.with_scores) continue;
        double* out = scores + (first + lane) * values;
        for (const Index needed : scratch.reader.needed()) {
          *out++ = needed > found[lane] ? 0
                   : needed == 0        ? top_score
                                        : events_[scratch.sources[lane * room + needed - 1]].score;
        }
      }
    }
  }

  // Lists the true positives at each of a block of thresholds, and returns how many there are.
  std::array<Index, 64> list_hits(size_t series, Range thresholds, size_t room,
                                  SeriesScratch& scratch) {
    const size_t number = series % rules_.selections.size();
    const Selection selection = rules_.selections[number];
    const size_t word = rules_.lanes.word(thresholds.begin, selection.range);
    const size_t shift = rules_.lanes.bit(thresholds.begin, selection.range);
    const Word block = lowest_lanes(thresholds.size());
    const Word* const hits = hits_.data() + word * capacity_;
    const Word* const excused = excused_.data() + word * capacity_;
    const Index* const ahead = ahead_.data() + number * capacity_;
    const Event* const events = events_.data();
    scratch.judged.resize(thresholds.size() * room);
    scratch.sources.resize(thresholds.size() * room);
    Index* const judged = scratch.judged.data();
    Index* const sources = scratch.sources.data();
    Buffer<std::int64_t> by_level(rules_.levels * 64, 0);

    std::array<Index, 64> found{};
    std::array<Index, 64> correction{};  // to the running count, modulo 2^32
    Index before_bin = 0;
    const Range bins = ranking_.bins_of(series / rules_.selections.size());
    for (size_t bin = bins.begin; bin < bins.end; ++bin) {
      for (size_t i = bins_[bin].events.begin, end = bins_[bin].events.end; i < end; ++i) {
        const Event event = events[i];
        const Word kept = event.level <= selection.level ? block : 0;
        const bool counted = in_range(event.cell, selection.range);
        for (Word lanes = hits[i] >> shift & kept; lanes != 0; lanes &= lanes - 1) {
          const auto lane = static_cast<size_t>(std::countr_zero(lanes));
          if (found[lane] == room) throw InputError("there are more true positives than objects");
          const size_t at = lane * room + found[lane]++;
          judged[at] = before_bin + ahead[i] + correction[lane] + 1;
          sources[at] = static_cast<Index>(i);
          correction[lane] += !counted;
          ++by_level[event.level * size_t{64} + lane];
        }
        for (Word lanes = excused[i] >> shift & (counted ? kept : 0); lanes != 0;
             lanes &= lanes - 1) {
          --correction[static_cast<size_t>(std::countr_zero(lanes))];
        }
      }
      before_bin += totals_[bin * vectors_ + number / kSideBySide].of[number % kSideBySide];
    }
    for (size_t level = 0; level < rules_.levels; ++level) {
      const size_t at = (series * rules_.levels + level) * rules_.lanes.thresholds();
      std::copy_n(&by_level[level * 64], thresholds.size(), &result_.hits[at + thresholds.begin]);
    }
    return found;
  }

  const OutcomeView outcomes_;
  const Column<std::int64_t> objects_;
  const AccumulationRules rules_;
  const int threads_;
  const size_t words_, kinds_, vectors_, capacity_;
  Ranking ranking_;
  std::vector<Bin> bins_;
  std::vector<Counts> totals_;   // by bin and vector
  std::vector<Counts> counted_;  // by vector and kind: 1 where a selection counts that kind
  // Bins claim stretches of these. Pages past the largest round are never touched.
  std::atomic<size_t> events_used_ = 0;
  Buffer<Event> events_;
  Buffer<Word> hits_, excused_;  // by word and event
  Buffer<Index> ahead_;          // by selection and event: the count within its bin
  Accumulation result_;
};

}  // namespace

Accumulation accumulate(const OutcomeView& outcomes, Column<std::int64_t> objects,
                        const AccumulationRules& rules, int threads) {
  return Accumulator(outcomes, objects, rules, threads).run();
}

}  // namespace boxscore
