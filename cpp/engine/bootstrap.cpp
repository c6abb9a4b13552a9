#include "engine/bootstrap.hpp"

#include <numeric>
#include <vector>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"

namespace boxscore {
namespace {

struct Totals {
  Index of[kReplicatesAtOnce] = {};
};

// Consecutive predictions of one image and score, among them a true positive.
std::vector<Range> find_runs(const JudgedRanking& ranking, Range places) {
  const auto joined = [&](size_t place) {
    return !ranking.scores.empty() && ranking.images[place] == ranking.images[place - 1] &&
           ranking.scores[place] == ranking.scores[place - 1];
  };
  std::vector<Range> runs;
  for (size_t place = places.begin; place < places.end; ++place) {
    if (!ranking.hits[place]) continue;
    Range run{place, place + 1};
    while (run.begin > places.begin && joined(run.begin)) --run.begin;
    while (run.end < places.end && joined(run.end)) ++run.end;
    runs.push_back(run);
    place = run.end - 1;
  }
  return runs;
}

// Holds scratch memory, so keep one for each thread.
class Replicator {
 public:
  Replicator(const JudgedRanking& ranking, const ReadingRule& reading)
      : ranking_(ranking), reader_(reading), values_(reading.values()) {}

  void load(size_t label, Column<Range> runs, const std::uint8_t* weights) {
    runs_ = runs;
    weights_ = weights;
    ahead_.resize(runs.size());
    vectorised([&] {
      const auto add = [weights](Totals& totals, Column<Index> images, size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const std::uint8_t* const weight = weights + images[i] * kReplicatesAtOnce;
#pragma GCC unroll 1
          for (size_t side = 0; side < kReplicatesAtOnce; ++side) totals.of[side] += weight[side];
        }
      };
      Totals running, objects;
      size_t place = ranking_.starts[label];
      for (size_t i = 0; i < runs.size(); place = runs[i++].begin) {
        add(running, ranking_.images, place, runs[i].begin);
        ahead_[i] = running;
      }
      add(objects, ranking_.object_images, ranking_.object_starts[label],
          ranking_.object_starts[label + 1]);
      objects_ = objects;
    });
  }

  // Empty if the replicate has no object.
  Column<double> read(size_t side) {
    if (objects_.of[side] == 0) return {};
    constexpr Index kUsualWeight = 4;
    size_t count = 0;
    for (size_t i = 0; i < runs_.size(); ++i) {
      const Range run = runs_[i];
      const Index weight = weights_[ranking_.images[run.begin] * kReplicatesAtOnce + side];
      Index judged = ahead_[i].of[side];
      judged_.resize(count + weight * run.size() + kUsualWeight);
      Index* const out = judged_.data();
      if (run.size() == 1 && weight <= kUsualWeight) {
        // Writing past the weight saves a branch that cannot be predicted.
        for (Index copy = 0; copy < kUsualWeight; ++copy) out[count + copy] = judged + copy + 1;
        count += weight;
        continue;
      }
      for (Index copy = 0; copy < weight; ++copy) {
        for (size_t place = run.begin; place < run.end; ++place) {
          out[count] = ++judged;
          count += ranking_.hits[place];
        }
      }
    }
    reader_.set_objects(objects_.of[side]);
    reader_.read({judged_.data(), count}, values_.data());
    return values_;
  }

 private:
  const JudgedRanking ranking_;
  EnvelopeReader reader_;
  Column<Range> runs_;
  const std::uint8_t* weights_ = nullptr;
  Totals objects_;
  Buffer<Totals> ahead_;  // of each run
  Buffer<Index> judged_;
  Buffer<double> values_;
};

}  // namespace

Buffer<double> reweigh(const JudgedRanking& ranking, Column<std::uint8_t> weights,
                       size_t image_count, const ReadingRule& reading, Column<double> mixtures,
                       int threads) {
  const size_t classes = ranking.starts.size() - 1;
  const size_t block_size = image_count * kReplicatesAtOnce;
  const size_t blocks = weights.size() / block_size;
  const size_t outputs = mixtures.size() / reading.values();
  std::vector<std::vector<Range>> runs(classes);
  for (size_t label = 0; label < classes; ++label) {
    runs[label] = find_runs(ranking, {ranking.starts[label], ranking.starts[label + 1]});
  }
  Buffer<double> figures(blocks * kReplicatesAtOnce * classes * outputs);
  run_tasks(blocks * classes, threads, [&](Tasks& tasks) {
    Replicator replicator(ranking, reading);
    while (const auto task = tasks.next()) {
      const size_t block = *task / classes, label = *task % classes;
      replicator.load(label, runs[label], &weights[block * block_size]);
      for (size_t side = 0; side < kReplicatesAtOnce; ++side) {
        const Column<double> values = replicator.read(side);
        double* out = &figures[((block * kReplicatesAtOnce + side) * classes + label) * outputs];
        for (size_t at = 0; at < mixtures.size(); at += reading.values()) {
          *out++ = values.empty()
                       ? kNaN
                       : std::inner_product(values.begin(), values.end(), &mixtures[at], 0.0);
        }
      }
    }
  });
  return figures;
}

}  // namespace boxscore
