#include "geometry/box_geometry.hpp"

#include <vector>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "geometry/box_index.hpp"

namespace boxscore {
namespace {

constexpr size_t kMostWithoutIndex = 6;
constexpr size_t kPairsPerTask = 1 << 17;

struct BoxPair {
  Boxes predictions, objects;
  Convention convention;
};

template <class T>
class BoxFinder final : public OverlapFinder {
 public:
  explicit BoxFinder(const BoxPair& input) : input_(input) {}

  void load(const ImageObjects& objects) override {
    objects_ = objects;
    boxes_.resize(objects.rows.size());
    for (size_t i = 0; i < boxes_.size(); ++i) {
      boxes_[i] = input_.objects.load<T>(objects.rows[i], input_.convention);
    }
    index_.clear();
    indexed_.resize(objects.runs.size());
    for (size_t number = 0; number < objects.runs.size(); ++number) {
      const Range run = objects.runs[number];
      if (run.size() <= kMostWithoutIndex) continue;
      const auto covering = objects.covering.subspan(run.begin, run.size());
      indexed_[number] = {index_.add(Column<Box<T>>(boxes_).subspan(run.begin, run.size())),
                          std::find(covering.begin(), covering.end(), 1) != covering.end()};
    }
  }

  void find(Column<Query> queries, Buffer<Overlap>& overlaps) override {
    vectorised([&] {
      const BoxPair input = input_;
      const auto pad = T(input.convention.pad), epsilon = T(input.convention.epsilon);
      const Box<T>* const boxes = boxes_.data();
      const std::uint8_t* const covering = objects_.covering.data();
      size_t count = overlaps.size();
      for (Index number = 0; number < queries.size(); ++number) {
        const Query query = queries[number];
        const Range run = objects_.runs[query.run];
        const Box<T> box = input.predictions.load<T>(query.row, input.convention);
        overlaps.resize(count + run.size());
        Overlap* const out = overlaps.data();
        const auto try_object = [&](size_t position) {
          const size_t object = run.begin + position;
          const double value = iou(box, boxes[object], covering[object] != 0, pad, epsilon);
          out[count] = {value, number, static_cast<Index>(object)};
          count += value >= query.floor;
        };
        if (run.size() <= kMostWithoutIndex || query.floor <= 0) {
          for (size_t position = 0; position < run.size(); ++position) try_object(position);
        } else {
          const IndexedRun& indexed = indexed_[query.run];
          const Reach reach(query.floor, pad, indexed.any_covering);
          index_.search(indexed.tree, reach.around(box), 0, try_object);
        }
      }
      overlaps.resize(count);
    });
  }

 private:
  struct IndexedRun {
    BoxIndex::Tree tree;
    bool any_covering;
  };

  const BoxPair input_;
  ImageObjects objects_{};
  Buffer<Box<T>> boxes_;
  Buffer<IndexedRun> indexed_;
  BoxIndex index_;
};

}  // namespace

Geometry box_geometry(const Boxes& predictions, const Boxes& objects,
                      const Convention& convention) {
  const BoxPair input{predictions, objects, convention};
  return convention.float32 ? geometry_of<BoxFinder<float>>(input)
                            : geometry_of<BoxFinder<double>>(input);
}

void box_iou_matrix(const Boxes& a, const Boxes& b, Column<std::uint8_t> covering,
                    const Convention& convention, double* out, int threads) {
  const size_t columns = b.values.rows;
  if (columns == 0) return;
  std::vector<double> x1(columns), y1(columns), x2(columns), y2(columns), area(columns);
  std::vector<size_t> crowds;
  for (size_t j = 0; j < columns; ++j) {
    const auto box = b.load<double>(j, convention);
    x1[j] = box.x1, y1[j] = box.y1, x2[j] = box.x2, y2[j] = box.y2, area[j] = box.area;
    if (!covering.empty() && covering[j]) crowds.push_back(j);
  }
  parallel_slices(a.values.rows, ceil_div(kPairsPerTask, columns), threads, [&](Range rows) {
    vectorised([&] {
      const auto column = [&](size_t j) {
        return Box<double>{x1[j], y1[j], x2[j], y2[j], area[j]};
      };
      for (size_t i = rows.begin; i < rows.end; ++i) {
        const auto box = a.load<double>(i, convention);
        double* __restrict const row = out + i * columns;
        for (size_t j = 0; j < columns; ++j) row[j] = iou(box, column(j), false);
        for (const size_t j : crowds) row[j] = iou(box, column(j), true);
      }
    });
  });
}

}  // namespace boxscore
