#include "engine/matcher.hpp"

#include <atomic>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kRowsPerTask = 4096;
constexpr size_t kQueriesAtOnce = 256;  // bounds the overlaps held for a crowded image

enum Note : std::uint8_t { kVerified = 1, kIncomplete = 2 };

// Bit masks that all threads share, each Lanes::words() long.
struct LaneTables {
  std::vector<Word> reached;   // by the number of thresholds that a similarity reaches
  std::vector<Word> in_range;  // by size cell

  explicit LaneTables(const MatchRules& rules) {
    const Lanes& lanes = rules.lanes;
    const size_t words = lanes.words();
    reached.resize((lanes.thresholds() + 1) * words);
    in_range.resize(rules.cells.count() * words);
    for (size_t threshold = 0; threshold < lanes.thresholds(); ++threshold) {
      std::copy_n(&reached[threshold * words], words, &reached[(threshold + 1) * words]);
      for (size_t range = 0; range < lanes.ranges(); ++range) {
        const size_t word = lanes.word(threshold, range);
        const Word lane = Word{1} << lanes.bit(threshold, range);
        reached[(threshold + 1) * words + word] |= lane;
        for (size_t cell = 0; cell < rules.cells.count(); ++cell) {
          if (rules.cells.in_range[cell * lanes.ranges() + range])
            in_range[cell * words + word] |= lane;
        }
      }
    }
  }
};

// kWords is the number of words to a mask, or 0 if that is only known at run time.
template <size_t kWords>
class ImageMatcher {
 public:
  ImageMatcher(const PredictionInput& predictions, const TruthInput& truth,
               const Geometry& geometry, const MatchRules& rules, const LaneTables& tables,
               Outcomes& outcomes)
      : predictions_(predictions),
        truth_(truth),
        rules_(rules),
        tables_(tables),
        outcomes_(outcomes),
        words_(rules.lanes.words()),
        finder_(geometry()),
        runs_(truth.objects),
        class_counts_(truth.objects.class_count, 0),
        notes_(truth.objects.class_count, 0),
        unmatched_(words_) {}

  void match_image(size_t image, MatchColumns<Buffer>& matches) {
    first_prediction_ = outcomes_.prediction_starts[image];
    first_object_ = outcomes_.object_starts[image];
    const Groups& wanted = truth_.objects.groups;
    for (size_t place = wanted.begins[image]; place < wanted.ends[image]; ++place) {
      const Index row = wanted.row(place);  // ground truth is seldom in the order of its images
      prefetch(&truth_.objects.labels.codes[row]), prefetch(&truth_.objects.roles[row]);
      prefetch(&truth_.areas[row]), prefetch(truth_.boxes.address(row));
    }
    rank_image(predictions_.scored, image, predictions_.boxes.values, sorter_, ranked_);
    const ImageObjects objects = runs_.load(image);
    record_objects(objects);
    set_notes(image, true);
    vectorised([&] { record_predictions(image); });
    set_notes(image, false);
    if (queries_.empty()) return;

    finder_->load(objects);
    for (size_t begin = 0; begin < queries_.size(); begin += kQueriesAtOnce) {
      if (begin > 0) check_interrupt();
      overlaps_.clear();
      const size_t count = std::min(kQueriesAtOnce, queries_.size() - begin);
      finder_->find({&queries_[begin], count}, overlaps_);
      vectorised([&] { settle_all(&asked_[begin], matches); });
    }
  }

 private:
  size_t words() const { return kWords != 0 ? kWords : words_; }

  const double* thresholds_of(Index label) const {
    const size_t count = rules_.lanes.thresholds();
    return &rules_.thresholds[rules_.thresholds.size() > count ? label * count : 0];
  }

  void record_objects(const ImageObjects& objects) {
    roles_.resize(objects.rows.size());
    for (size_t i = 0; i < objects.rows.size(); ++i) {
      const Index row = objects.rows[i];
      roles_[i] = truth_.objects.roles[row];
      outcomes_.object_labels[first_object_ + i] = runs_.label(i);
      Kind& cell = outcomes_.object_cells[first_object_ + i];
      rules_.cells.of({&truth_.areas[row], 1}, &cell);
      if (roles_[i] & kIgnored) cell = rules_.cells.uncounted();
      if (!outcomes_.object_rows.empty()) outcomes_.object_rows[first_object_ + i] = row;
    }
    taken_.assign(objects.rows.size() * words(), 0);
  }

  void set_notes(size_t image, bool on) {
    const ImageNotes& notes = truth_.notes;
    if (notes.labels.empty()) return;
    for (size_t place = notes.groups.begins[image]; place < notes.groups.ends[image]; ++place) {
      const Index row = notes.groups.row(place);
      std::uint8_t& note = notes_[notes.labels[row]];
      note = on ? note | (notes.incomplete[row] ? kIncomplete : kVerified) : 0;
    }
  }

  // Most predictions end here, as the image has no object of their class.
  void record_predictions(size_t image) {
    const PredictionInput input = predictions_;
    const Column<SortItem> ranked = ranked_;
    const bool by_image = rules_.cap_whole_image;
    const Index* const run_of_class = runs_.run_of_class();
    Index* const class_counts = class_counts_.data();
    double* const scores = outcomes_.scores.data() + first_prediction_;
    Index* const labels = outcomes_.labels.data() + first_prediction_;
    areas_.resize(ranked.size());
    ranks_.resize(ranked.size());
    asked_.resize(ranked.size());
    double* const areas = areas_.data();
    Index *const ranks = ranks_.data(), *const asked = asked_.data();
    size_t count = 0;
    Index inverted = 0;
    for (Index place = 0; place < ranked.size(); ++place) {
      const Index row = ranked[place].index, label = ranked[place].tag;
      const double area = input.areas.present() ? input.areas[row] : input.boxes.size(row);
      if (!(area > 0) && input.boxes.values.present()) [[unlikely]] {
        inverted += std::ranges::min(input.boxes.sides(row)) < 0;
      }
      areas[place] = area;
      ranks[place] = by_image ? place : class_counts[label]++;
      scores[place] = input.scored.scores[row];
      labels[place] = label;
      asked[count] = place;
      count += run_of_class[label] != kNone;
    }
    asked_.resize(count);
    outcomes_.inverted[image] = inverted;
    for (const SortItem& item : ranked) class_counts[item.tag] = 0;
    if (!outcomes_.rows.empty()) {
      std::ranges::transform(ranked, outcomes_.rows.data() + first_prediction_, &SortItem::index);
    }
    record_kinds();
    if (rules_.verified_only || rules_.drop_empty || rules_.score_floor > -kInfinity ||
        !input.excused.empty()) {
      discount_predictions();
    }
    queries_.resize(asked_.size());
    for (size_t i = 0; i < asked_.size(); ++i) {
      const SortItem& item = ranked[asked[i]];
      queries_[i] = {*thresholds_of(item.tag), item.index, run_of_class[item.tag]};
    }
  }

  void record_kinds() {
    const size_t count = ranked_.size();
    const double* const areas = areas_.data();
    const Index* const ranks = ranks_.data();
    Kind* const kinds = outcomes_.kinds.data() + first_prediction_;
    const auto cell_count = static_cast<Kind>(rules_.cells.count());
    rules_.cells.of({areas, count}, kinds);
    for (const std::int64_t cap : rules_.caps) {
      if (cap >= std::int64_t(count)) break;
      for (size_t i = 0; i < count; ++i) kinds[i] += ranks[i] >= Index(cap) ? cell_count : Kind{0};
    }
  }

  // Those that the protocol drops take no object. Those that it excuses still may.
  void discount_predictions() {
    const auto is_dropped = [&](size_t place) {
      const Index label = ranked_[place].tag;
      const bool verified = runs_.run_of_class()[label] != kNone || (notes_[label] & kVerified);
      const bool empty = !(areas_[place] > 0);
      const bool low = outcomes_.scores[first_prediction_ + place] <= rules_.score_floor;
      return (rules_.verified_only & !verified) | (rules_.drop_empty & empty) | low;
    };
    const auto cell_count = static_cast<Kind>(rules_.cells.count());
    for (size_t place = 0; place < ranked_.size(); ++place) {
      const SortItem& item = ranked_[place];
      const bool incomplete = rules_.verified_only && (notes_[item.tag] & kIncomplete);
      const bool excused = !predictions_.excused.empty() && predictions_.excused[item.index];
      const bool discounted = is_dropped(place) | incomplete | excused;
      Kind& kind = outcomes_.kinds[first_prediction_ + place];
      const auto uncounted = static_cast<Kind>(kind - kind % cell_count + rules_.cells.uncounted());
      kind = discounted ? uncounted : kind;
    }
    const Index* const end = std::remove_if(asked_.begin(), asked_.end(), is_dropped);
    asked_.resize(static_cast<size_t>(end - asked_.begin()));
  }

  // Best first, keeping only those that the protocol lets the prediction try.
  [[gnu::noinline]] std::span<Overlap> in_order_of_choice(std::span<Overlap> candidates) const {
    const auto pooling = [&](const Overlap& a) { return (roles_[a.object] & kPooling) != 0; };
    std::ranges::sort(candidates, [&](const Overlap& a, const Overlap& b) {
      if (pooling(a) != pooling(b)) return pooling(b);
      if (a.similarity != b.similarity) return a.similarity > b.similarity;
      return rules_.last_wins_ties ? a.object > b.object : a.object < b.object;
    });
    if (!rules_.best_only) return candidates;
    const auto pool = std::ranges::find_if(candidates, pooling);
    if (pool == candidates.begin() || pool == candidates.end()) return candidates.first(1);
    candidates[1] = *pool;
    return candidates.first(2);
  }

  // Each overlap gives at most one match, so there is room for writing without a branch.
  void settle_all(const Index* places, MatchColumns<Buffer>& matches) {
    size_t count = matches.predictions.size();
    const auto resize = [&](size_t size) {
      matches.predictions.resize(size), matches.objects.resize(size);
      matches.hits.resize(size * words()), matches.excused.resize(size * words());
    };
    resize(count + overlaps_.size());
    reached_.resize(overlaps_.size());
    const MatchColumns<std::add_pointer_t> out{matches.predictions.data(), matches.objects.data(),
                                               matches.hits.data(), matches.excused.data()};
    for (Overlap *first = overlaps_.begin(), *const last = overlaps_.end(); first != last;) {
      Overlap* end = first + 1;
      while (end != last && end->query == first->query) ++end;
      if (const Index place = places[first->query]; end == first + 1) {
        count = settle(place, std::span<Overlap, 1>(first, 1), out, count);
      } else {
        count = settle(place, in_order_of_choice({first, end}), out, count);
      }
      first = end;
    }
    resize(count);
  }

  // In each lane the prediction takes its best free object that counts, or else its best free
  // one that does not. Returns the new number of matches.
  template <size_t kCandidates>
  size_t settle(Index place, std::span<Overlap, kCandidates> candidates,
                const MatchColumns<std::add_pointer_t>& out, size_t count) {
    const size_t words = this->words(), first = count;
    const size_t threshold_count = rules_.lanes.thresholds();
    const double* const thresholds = thresholds_of(ranked_[place].tag);
    Word one_word;
    Word* const unmatched = kWords == 1 ? &one_word : unmatched_.data();
    std::fill_n(unmatched, words, ~Word{0});

    for (size_t i = 0; i < candidates.size(); ++i) {
      const auto [similarity, query, object] = candidates[i];
      size_t reached = 0;
      for (size_t t = 0; t < threshold_count; ++t) reached += similarity >= thresholds[t];
      reached_[i] = &tables_.reached[reached * words];
      const Word* const counts =
          &tables_.in_range[outcomes_.object_cells[first_object_ + object] * words];
      const bool can_hit =
          !(roles_[object] & kPooling) || outcomes_.scores[first_prediction_ + place] > 0;
      for (size_t w = 0; w < words; ++w) {
        Word& taken = taken_[object * words + w];
        const Word hits = can_hit ? unmatched[w] & reached_[i][w] & counts[w] & ~taken : 0;
        taken |= hits;
        unmatched[w] &= ~hits;
        out.hits[(first + i) * words + w] = hits;
      }
    }
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Index object = candidates[i].object;
      const bool reusable = roles_[object] & (kReusable | kPooling);
      Word any = 0;
      // A free object that counts was taken above, so any that is still free does not.
      for (size_t w = 0; w < words; ++w) {
        Word& taken = taken_[object * words + w];
        const Word hits = out.hits[(first + i) * words + w];
        const Word excused = unmatched[w] & reached_[i][w] & (reusable ? ~Word{0} : ~taken);
        taken |= reusable ? 0 : excused;
        unmatched[w] &= ~excused;
        any |= hits | excused;
        out.hits[count * words + w] = hits;
        out.excused[count * words + w] = excused;
      }
      out.predictions[count] = first_prediction_ + place;
      out.objects[count] = first_object_ + object;
      count += any != 0;
    }
    return count;
  }

  const PredictionInput& predictions_;
  const TruthInput& truth_;
  const MatchRules& rules_;
  const LaneTables& tables_;
  Outcomes& outcomes_;
  const size_t words_;
  const std::unique_ptr<OverlapFinder> finder_;

  Index first_prediction_ = 0, first_object_ = 0;
  ObjectRuns runs_;
  Sorter sorter_;
  Buffer<SortItem> ranked_;
  Buffer<double> areas_;
  Buffer<Index> ranks_, class_counts_;
  Buffer<std::uint8_t> notes_;  // by class
  Buffer<std::uint8_t> roles_;
  Buffer<Index> asked_;  // each query's place in the ranking
  Buffer<Query> queries_;
  Buffer<Overlap> overlaps_;
  Buffer<const Word*> reached_;
  Buffer<Word> taken_, unmatched_;
};

// Where each image's rows will start once those of no class are left out.
Buffer<Index> starts_of(const Groups& groups, const Coded& labels) {
  const bool all_kept = std::ranges::find(labels.meanings, kNone) == labels.meanings.end();
  Buffer<Index> starts(groups.images() + 1, 0);
  for (size_t image = 0; image < groups.images(); ++image) {
    size_t count = groups.count(image);
    for (size_t place = groups.begins[image]; !all_kept && place < groups.ends[image]; ++place) {
      count -= labels[groups.row(place)] == kNone;
    }
    starts[image + 1] = starts[image] + static_cast<Index>(count);
  }
  return starts;
}

// Each thread gathers its matches in one set of columns, and a task notes its stretch of them.
struct Stretch {
  const MatchColumns<Buffer>* columns;
  Range range;
};

MatchColumns<Buffer> concatenate(const std::vector<Stretch>& stretches, size_t words, int threads) {
  std::vector<size_t> starts = {0};
  for (const Stretch& stretch : stretches) starts.push_back(starts.back() + stretch.range.size());
  MatchColumns<Buffer> all;
  all.predictions.resize(starts.back());
  all.objects.resize(starts.back());
  all.hits.resize(starts.back() * words);
  all.excused.resize(starts.back() * words);
  const auto parts = balanced_ranges(stretches.size(), 1 << 16,
                                     [&](size_t i) { return stretches[i].range.size(); });
  parallel_for(parts.size(), threads, [&](size_t part) {
    for (size_t i = parts[part].begin; i < parts[part].end; ++i) {
      const auto copy = [&](auto column, size_t width) {
        std::copy_n((stretches[i].columns->*column).data() + stretches[i].range.begin * width,
                    stretches[i].range.size() * width, (all.*column).data() + starts[i] * width);
      };
      copy(&MatchColumns<Buffer>::predictions, 1);
      copy(&MatchColumns<Buffer>::objects, 1);
      copy(&MatchColumns<Buffer>::hits, words);
      copy(&MatchColumns<Buffer>::excused, words);
    }
  });
  return all;
}

}  // namespace

Outcomes match(const PredictionInput& predictions, const TruthInput& truth,
               const Geometry& geometry, const MatchRules& rules, bool keep_rows, int threads) {
  const Groups& groups = predictions.scored.groups;
  Outcomes outcomes;
  outcomes.prediction_starts = starts_of(groups, predictions.scored.labels);
  outcomes.object_starts = starts_of(truth.objects.groups, truth.objects.labels);
  const size_t prediction_count = outcomes.prediction_starts.back();
  const size_t object_count = outcomes.object_starts.back();
  outcomes.inverted.resize(groups.images());
  outcomes.scores.resize(prediction_count);
  outcomes.labels.resize(prediction_count);
  outcomes.kinds.resize(prediction_count);
  outcomes.rows.resize(keep_rows ? prediction_count : 0);
  outcomes.object_labels.resize(object_count);
  outcomes.object_cells.resize(object_count);
  outcomes.object_rows.resize(keep_rows ? object_count : 0);

  const LaneTables tables(rules);
  const auto parts = balanced_ranges(groups.images(), kRowsPerTask, [&](size_t image) {
    return 1 + groups.count(image) + 4 * truth.objects.groups.count(image);
  });
  struct alignas(128) ThreadMatches : MatchColumns<Buffer> {};
  std::vector<ThreadMatches> gathered(std::min(parts.size(), static_cast<size_t>(threads)));
  std::atomic<size_t> next_thread = 0;
  std::vector<Stretch> stretches(parts.size());
  const auto work = [&]<size_t kWords>(Tasks& tasks) {
    ImageMatcher<kWords> matcher(predictions, truth, geometry, rules, tables, outcomes);
    MatchColumns<Buffer>& matches = gathered[next_thread++];
    while (const auto task = tasks.next()) {
      const size_t begin = matches.predictions.size();
      for (size_t image = parts[*task].begin; image < parts[*task].end; ++image) {
        matcher.match_image(image, matches);
      }
      stretches[*task] = {&matches, {begin, matches.predictions.size()}};
    }
  };
  run_tasks(parts.size(), threads, [&](Tasks& tasks) {
    rules.lanes.words() == 1 ? work.template operator()<1>(tasks)
                             : work.template operator()<0>(tasks);
  });
  outcomes.matches = concatenate(stretches, rules.lanes.words(), threads);
  return outcomes;
}

}  // namespace boxscore
