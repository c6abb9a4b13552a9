#include "geometry/box_geometry.hpp"

#include <vector>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "geometry/box_index.hpp"

namespace boxscore {
namespace {

constexpr size_t kAtOnce = 4;
constexpr size_t kMostWithoutIndex = 3 * kAtOnce;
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
    const size_t stride = boxes_.size() + kAtOnce;
    sides_.assign(6 * stride, 0);
    for (size_t i = 0; i < boxes_.size(); ++i) {
      const Box<T> box = boxes_[i] = input_.objects.load<T>(objects.rows[i], input_.convention);
      const T values[] = {box.x1, box.y1, box.x2, box.y2, box.area, T(objects.covering[i])};
      for (size_t side = 0; side < 6; ++side) sides_[side * stride + i] = values[side];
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
    const auto is_indexed = [&](const Query& query) {
      return objects_.runs[query.run].size() > kMostWithoutIndex && query.floor > 0;
    };
    vectorised([&] {
      for (Index begin = 0, end = 0; begin < queries.size(); begin = end) {
        const bool indexed = is_indexed(queries[begin]);
        while (end < queries.size() && is_indexed(queries[end]) == indexed) ++end;
        indexed ? search(queries, {begin, end}, overlaps)
                : try_all(queries, {begin, end}, overlaps);
      }
    });
  }

 private:
  struct Block {
    T values[kAtOnce];
    double floor;
    Index query, first, end;
  };

  // A fixed number of objects at a time, as the end of a short loop cannot be predicted. The
  // overlaps are picked out afterwards, so that nothing waits for a division.
  void try_all(Column<Query> queries, Range numbers, Buffer<Overlap>& overlaps) {
    const BoxPair input = input_;
    const auto pad = T(input.convention.pad), epsilon = T(input.convention.epsilon);
    const T* const sides = sides_.data();
    const size_t stride = boxes_.size() + kAtOnce;
    const Range* const runs = objects_.runs.data();
    size_t room = 0;
    for (size_t number = numbers.begin; number < numbers.end; ++number) {
      room += ceil_div(runs[queries[number].run].size(), kAtOnce);
    }
    blocks_.resize(room);
    Block* __restrict block = blocks_.data();
    for (size_t number = numbers.begin; number < numbers.end; ++number) {
      const Query query = queries[number];
      const Range run = runs[query.run];
      const Box<T> box = input.predictions.load<T>(query.row, input.convention);
      for (size_t first = run.begin; first < run.end; first += kAtOnce, ++block) {
#pragma GCC unroll 1
        for (size_t i = 0; i < kAtOnce; ++i) {
          const T* const at = sides + first + i;
          const Box<T> object{at[0], at[stride], at[2 * stride], at[3 * stride], at[4 * stride]};
          block->values[i] = iou(box, object, at[5 * stride] != 0, pad, epsilon);
        }
        block->floor = query.floor;
        block->query = Index(number), block->first = Index(first), block->end = Index(run.end);
      }
    }
    Overlap* out = overlaps.extend(room * kAtOnce);
    for (const Block one : blocks_) {
      for (Index i = 0; i < kAtOnce; ++i) {
        *out = {one.values[i], one.query, one.first + i};
        out += (one.values[i] >= one.floor) & (one.first + i < one.end);
      }
    }
    overlaps.resize(static_cast<size_t>(out - overlaps.data()));
  }

  void search(Column<Query> queries, Range numbers, Buffer<Overlap>& overlaps) {
    const BoxPair input = input_;
    const auto pad = T(input.convention.pad), epsilon = T(input.convention.epsilon);
    const Box<T>* const boxes = boxes_.data();
    const std::uint8_t* const covering = objects_.covering.data();
    size_t count = overlaps.size();
    for (size_t number = numbers.begin; number < numbers.end; ++number) {
      const Query query = queries[number];
      const Range run = objects_.runs[query.run];
      const Box<T> box = input.predictions.load<T>(query.row, input.convention);
      overlaps.resize(count + run.size());
      Overlap* const out = overlaps.data();
      const IndexedRun& indexed = indexed_[query.run];
      const Reach reach(query.floor, pad, indexed.any_covering);
      index_.search(indexed.tree, reach.around(box), 0, [&](size_t position) {
        const size_t object = run.begin + position;
        const double value = iou(box, boxes[object], covering[object] != 0, pad, epsilon);
        out[count] = {value, static_cast<Index>(number), static_cast<Index>(object)};
        count += value >= query.floor;
      });
    }
    overlaps.resize(count);
  }

  struct IndexedRun {
    BoxIndex::Tree tree;
    bool any_covering;
  };

  const BoxPair input_;
  ImageObjects objects_{};
  Buffer<Box<T>> boxes_;
  Buffer<T> sides_;  // the boxes and their covering flags, a column for each number
  Buffer<Block> blocks_;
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
