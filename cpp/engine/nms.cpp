#include "engine/nms.hpp"

#include <cmath>
#include <queue>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "engine/lanes.hpp"
#include "geometry/box_index.hpp"
#include "geometry/box_list.hpp"

namespace boxscore {
namespace {

constexpr size_t kRowsPerTask = 4096;
constexpr size_t kFirstTry = 4;  // times the cap

// T is the boxes' own type: torchvision computes float32 boxes in float32.
template <class T>
class ImageSuppressor {
 public:
  ImageSuppressor(const Scored& predictions, size_t class_count, const Boxes& boxes,
                  const NmsRules& rules, Suppressed& out)
      : predictions_(predictions), input_(boxes), rules_(rules), out_(out), ends_(class_count, 0) {
    std::ranges::transform(rules.thresholds, shares_.begin(), &BoxList::share_for);
  }

  void suppress_image(size_t image) {
    rank_image(predictions_, image, input_.values, sorter_, ranked_);
    const std::uint64_t last_key = falling_key(rules_.min_score);
    while (!ranked_.empty() && ranked_.back().key > last_key) ranked_.resize(ranked_.size() - 1);
    if (rules_.decay != Decay::kHard) {
      arrange_by_class();
      soften_image();
    } else if (ranked_.size() / kFirstTry > rules_.max_per_image) {
      suppress_until_full();
    } else {
      suppress_ranked();
    }
    write_survivors(image);
  }

 private:
  Survival everywhere() const {
    return static_cast<Survival>(lowest_lanes(rules_.thresholds.size()));
  }

  void suppress_ranked() {
    arrange_by_class();
    vectorised([&] {
      for (const Range run : runs_) {
        if (!suppress_by_list(run)) suppress_by_index(run);
      }
    });
  }

  // Takes the best boxes a stretch at a time, since the rest cannot matter once the cap is reached.
  void suppress_until_full() {
    std::swap(ranked_, waiting_);
    ranked_.clear();
    for (size_t done = 0, step = kFirstTry * rules_.max_per_image;; step *= 2) {
      step = std::min(step, waiting_.size() - done);
      ranked_.append({waiting_.data() + done, step});
      suppress_ranked();
      const auto sure = std::ranges::count(alive_, everywhere());
      if ((done += step) == waiting_.size() || size_t(sure) >= rules_.max_per_image) return;
      const auto is_dead = [&](const SortItem& item) { return alive_[item.tag] == 0; };
      ranked_.resize(
          size_t(std::remove_if(ranked_.begin(), ranked_.end(), is_dead) - ranked_.begin()));
      for (SortItem& item : ranked_) item.tag = predictions_.labels[item.index];
    }
  }

  // Lays the boxes out class by class, each still by falling score. The tags become their slots.
  void arrange_by_class() {
    alive_.assign(ranked_.size(), everywhere());
    runs_.clear();
    classes_.clear();
    for (SortItem& item : ranked_) {
      if (!rules_.by_class) item.tag = 0;
      if (ends_[item.tag]++ == 0) classes_.push_back(item.tag);
    }
    Index total = 0;
    for (const Index label : classes_) {
      const Index count = std::exchange(ends_[label], total);
      if (count > 1) runs_.push_back({total, size_t{total} + count});
      total += count;
    }
    boxes_.resize(ranked_.size());
    const Boxes input = input_;
    for (SortItem& item : ranked_) {
      item.tag = ends_[item.tag]++;
      boxes_[item.tag] = input.load<T>(item.index, {});
    }
    for (const Index label : classes_) ends_[label] = 0;
  }

  BoxIndex::Tree index_run(Range run) {
    index_.clear();
    return index_.add(Column<Box<T>>(&boxes_[run.begin], run.size()));
  }

  // The thresholds at which `kept` suppresses `other`, if it is itself alive at them.
  Survival exceeded(const Box<T>& kept, const Box<T>& other) const {
    const double overlap = iou(kept, other, false);
    if (rules_.thresholds.size() == 1) return overlap > rules_.thresholds[0];
    size_t count = 0;
    for (const double threshold : rules_.thresholds) count += overlap > threshold;
    return static_cast<Survival>((Word{1} << count) - 1);
  }

  // Tries a few boxes at a time against those kept so far. This is the faster way until many are
  // kept; then it gives up.
  bool suppress_by_list(Range run) {
    const Box<T>* const boxes = &boxes_[run.begin];
    Survival* const alive = &alive_[run.begin];
    kept_.clear();
    for (Index first = 0; first < run.size(); first += BoxList::kQueries) {
      const size_t count = std::min(BoxList::kQueries, run.size() - first);
      kept_.add_queries(Column<Box<T>>(boxes + first, count), first);
      BoxList::Shares shares;
      shares.fill(shares_[0]);
      BoxList::Bits dead = 0;
      const auto try_page = [&](size_t page, auto only_best) {
        const BoxList::Hits hits = kept_.search(page, shares);
        for (BoxList::Bits queries = hits.queries & ~dead; queries != 0; queries &= queries - 1) {
          const auto query = static_cast<size_t>(std::countr_zero(queries));
          Survival left = alive[first + query];
          BoxList::Bits others = hits.of_query[query];
          if (only_best && kept_.name(static_cast<size_t>(std::countr_zero(others))) >= first)
            continue;
          do {
            const Index other = kept_.name(page + static_cast<size_t>(std::countr_zero(others)));
            left &= ~(alive[other] & exceeded(boxes[other], boxes[first + query]));
            others &= others - 1;
          } while (!only_best && (left != 0) & (others != 0));
          alive[first + query] = left;
          dead |= BoxList::Bits{left == 0} << query;
          if (rules_.thresholds.size() > 1)
            shares[query] = shares_[static_cast<size_t>(std::countr_zero(left))];
        }
      };
      // The best settled box nearby mostly decides the low thresholds, which narrows the search.
      if (rules_.thresholds.size() > 1 && first > 0) try_page(0, std::true_type());
      for (size_t page = 0; page < kept_.size(); page += BoxList::kPage) {
        try_page(page, std::false_type());
      }
      if (!kept_.keep(~dead)) return false;
    }
    return true;
  }

  void suppress_by_index(Range run) {
    const Box<T>* const boxes = &boxes_[run.begin];
    Survival* const alive = &alive_[run.begin];
    const BoxIndex::Tree tree = index_run(run);
    const Reach reach(rules_.thresholds.front(), 0, false);
    for (size_t kept = 0; kept + 1 < run.size(); ++kept) {
      if (kept % 4096 == 4095) check_interrupt();
      const Survival winning = alive[kept];
      if (winning == 0) continue;
      index_.search(tree, reach.around(boxes[kept]), kept + 1, [&](size_t other) {
        if (other <= kept || (alive[other] & winning) == 0) return;
        alive[other] &= ~(winning & exceeded(boxes[kept], boxes[other]));
      });
    }
  }

  void soften_image() {
    scores_.resize(ranked_.size());
    for (const SortItem& item : ranked_) scores_[item.tag] = predictions_.scores[item.index];
    for (const Range run : runs_) soften_run(run);
    for (SortItem& item : ranked_) {
      out_.scores[item.index] = scores_[item.tag];
      item.key = falling_key(scores_[item.tag]);
      alive_[item.tag] = scores_[item.tag] >= rules_.min_score;
    }
    sorter_.sort(ranked_);
  }

  // Scores only fall, so a stale entry of the queue is put back when it comes up.
  void soften_run(Range run) {
    const Box<T>* const boxes = &boxes_[run.begin];
    double* const scores = &scores_[run.begin];
    Survival* const waiting = &alive_[run.begin];
    const double threshold = rules_.decay == Decay::kLinear ? rules_.thresholds.front() : 0;
    const BoxIndex::Tree tree = index_run(run);
    const Reach reach(threshold, 0, false);
    using Entry = std::pair<std::uint64_t, size_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (size_t i = 0; i < run.size(); ++i) queue.emplace(falling_key(scores[i]), i);
    for (size_t step = 1; !queue.empty(); ++step) {
      if (step % 256 == 0) check_interrupt();
      const auto [key, best] = queue.top();
      queue.pop();
      if (!waiting[best]) continue;
      if (key != falling_key(scores[best])) {
        queue.emplace(falling_key(scores[best]), best);
        continue;
      }
      waiting[best] = 0;
      const Box<T> winner = boxes[best];
      index_.search(tree, reach.around(winner), 0, [&](size_t other) {
        if (!waiting[other]) return;
        const double overlap = iou(winner, boxes[other], false);
        if (overlap <= threshold) return;
        scores[other] *= rules_.decay == Decay::kLinear
                             ? 1 - overlap
                             : std::exp(-overlap * overlap / rules_.sigma);
        waiting[other] = scores[other] >= rules_.min_score;
      });
    }
  }

  void write_survivors(size_t image) {
    const size_t threshold_count = rules_.thresholds.size();
    if (ranked_.size() > rules_.max_per_image && threshold_count > 1) {
      std::array<size_t, 32> kept{};
      for (const SortItem& item : ranked_) {
        for (size_t t = 0; t < threshold_count; ++t) {
          kept[t] += alive_[item.tag] >> t & 1;
          if (kept[t] > rules_.max_per_image) alive_[item.tag] &= ~(Survival{1} << t);
        }
      }
    }
    const size_t begin = out_.groups.begins[image];
    size_t count = 0;
    for (const SortItem& item : ranked_) {
      out_.groups.order[begin + count] = item.index;
      if (threshold_count > 1) out_.survivals[begin + count] = alive_[item.tag];
      count += alive_[item.tag] != 0;
    }
    if (threshold_count == 1) count = std::min(count, rules_.max_per_image);
    out_.groups.ends[image] = static_cast<Index>(begin + count);
  }

  const Scored& predictions_;
  const Boxes input_;
  const NmsRules rules_;
  Suppressed& out_;
  Sorter sorter_;
  std::array<float, 33> shares_{};  // by threshold
  BoxList kept_;
  BoxIndex index_;
  Buffer<SortItem> ranked_, waiting_;
  Buffer<Index> ends_, classes_;
  Buffer<Range> runs_;
  Buffer<Box<T>> boxes_;
  Buffer<Survival> alive_;
  Buffer<double> scores_;
};

// Groups with room for all of each image's rows, and no ends yet.
OwnedGroups room_for(const Groups& groups) {
  OwnedGroups room{Buffer<Index>(groups.images()), Buffer<Index>(groups.images()), {}};
  size_t total = 0;
  for (size_t image = 0; image < groups.images(); ++image) {
    room.begins[image] = static_cast<Index>(total);
    total += groups.count(image);
  }
  room.order.resize(total);
  return room;
}

}  // namespace

Suppressed suppress(const Scored& predictions, size_t class_count, const Boxes& boxes,
                    const NmsRules& rules, int threads) {
  Suppressed out{room_for(predictions.groups), {}, {}};
  if (rules.thresholds.size() > 1) out.survivals.resize(out.groups.order.size());
  if (rules.decay != Decay::kHard) out.scores.assign(predictions.scores.rows, 0);
  const auto parts = image_tasks(predictions.groups, kRowsPerTask);
  const auto work = [&]<class T>(Tasks& tasks, T) {
    ImageSuppressor<T> suppressor(predictions, std::max<size_t>(class_count, 1), boxes, rules, out);
    while (const auto task = tasks.next()) {
      for (size_t image = parts[*task].begin; image < parts[*task].end; ++image) {
        suppressor.suppress_image(image);
      }
    }
  };
  run_tasks(parts.size(), threads, [&](Tasks& tasks) {
    boxes.values.is_float32 ? work(tasks, float()) : work(tasks, double());
  });
  return out;
}

OwnedGroups select_survivors(const Groups& groups, Column<Survival> survivals, size_t threshold,
                             int threads) {
  OwnedGroups kept = room_for(groups);
  const auto parts = image_tasks(groups, 32 * kRowsPerTask);
  parallel_for(parts.size(), threads, [&](size_t task) {
    for (size_t image = parts[task].begin; image < parts[task].end; ++image) {
      Index end = kept.begins[image];
      for (size_t place = groups.begins[image], last = groups.ends[image]; place < last; ++place) {
        kept.order[end] = groups.order[place];
        end += survivals[place] >> threshold & 1;
      }
      kept.ends[image] = end;
    }
  });
  return kept;
}

}  // namespace boxscore
