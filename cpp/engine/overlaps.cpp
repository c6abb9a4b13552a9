#include "engine/overlaps.hpp"

#include "core/parallel.hpp"

namespace boxscore {

Pairs find_pairs(const Groups& groups, const Coded& labels, const Objects& objects,
                 const Geometry& geometry, double floor, int threads) {
  const auto parts = image_tasks(groups, 8192);
  std::vector<Pairs> found(parts.size());
  run_tasks(parts.size(), threads, [&](Tasks& tasks) {
    const auto finder = geometry();
    ObjectRuns runs(objects);
    Buffer<Query> queries;
    Buffer<Index> places;
    Buffer<Overlap> overlaps;
    while (const auto task = tasks.next()) {
      Pairs pairs;
      for (size_t image = parts[*task].begin; image < parts[*task].end; ++image) {
        const ImageObjects loaded = runs.load(image);
        queries.clear();
        places.clear();
        for (size_t place = groups.begins[image]; place < groups.ends[image]; ++place) {
          const Index row = groups.row(place);
          const Index run = labels[row] == kNone ? kNone : runs.run_of_class()[labels[row]];
          if (run == kNone) continue;
          queries.push_back({floor, row, run});
          places.push_back(static_cast<Index>(place));
        }
        overlaps.clear();
        finder->load(loaded);
        finder->find(queries, overlaps);
        for (const Overlap& overlap : overlaps) {
          pairs.predictions.push_back(places[overlap.query]);
          pairs.objects.push_back(objects.groups.begins[image] + overlap.object);
          pairs.similarities.push_back(overlap.similarity);
        }
      }
      found[*task] = std::move(pairs);
    }
  });
  Pairs all;
  for (const Pairs& pairs : found) {
    all.predictions.append(pairs.predictions);
    all.objects.append(pairs.objects);
    all.similarities.append(pairs.similarities);
  }
  return all;
}

}  // namespace boxscore
