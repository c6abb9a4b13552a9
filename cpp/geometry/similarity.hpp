// A geometry is a similarity between a prediction and an object. This is all the engine sees of it.
#pragma once

#include <functional>
#include <memory>

#include "core/buffer.hpp"

namespace boxscore {

// One image's objects, in runs that a prediction is compared with as a whole (usually classes).
struct ImageObjects {
  size_t image;
  Column<Index> rows;
  Column<std::uint8_t> covering;  // divide by the prediction's area, not the union, as for a crowd
  Column<Range> runs;
};

struct Query {
  double floor;  // the least similarity that is of interest
  Index row;     // of the prediction
  Index run;
};

struct Overlap {
  double similarity;
  Index query;
  Index object;  // position in ImageObjects
};

// Holds scratch memory, so there is one for each thread.
class OverlapFinder {
 public:
  virtual ~OverlapFinder() = default;

  // `objects` stays valid until the next call.
  virtual void load(const ImageObjects& objects) = 0;
  // Appends every pair that reaches its query's floor, in the order of the queries.
  virtual void find(Column<Query> queries, Buffer<Overlap>& overlaps) = 0;
};

// Makes each thread's finder.
using Geometry = std::function<std::unique_ptr<OverlapFinder>()>;

template <class Finder, class... Input>
Geometry geometry_of(Input... input) {
  return [=] { return std::make_unique<Finder>(input...); };
}

// For geometries that have no index: tries each object of a query's run.
class PairwiseFinder : public OverlapFinder {
 public:
  void load(const ImageObjects& objects) override { objects_ = objects; }

  void find(Column<Query> queries, Buffer<Overlap>& overlaps) override {
    for (Index number = 0; number < queries.size(); ++number) {
      const Query& query = queries[number];
      const Range run = objects_.runs[query.run];
      for (size_t object = run.begin; object < run.end; ++object) {
        const double value = similarity(query, object);
        if (value >= query.floor) overlaps.push_back({value, number, static_cast<Index>(object)});
      }
    }
  }

 protected:
  // May return anything lower than the query's floor once that is out of reach.
  virtual double similarity(const Query& query, size_t object) = 0;

  ImageObjects objects_{};
};

}  // namespace boxscore
