#include "engine/excuses.hpp"

#include "core/parallel.hpp"
#include "geometry/regions.hpp"

namespace boxscore {

Buffer<std::uint8_t> find_excused(const Scored& predictions, const Boxes& boxes,
                                  const IgnoreRegions& regions, int threads) {
  const Groups& groups = predictions.groups;
  Buffer<std::uint8_t> excused(predictions.scores.rows, 0);
  const auto parts = image_tasks(groups, 8192);
  parallel_for(parts.size(), threads, [&](size_t task) {
    RegionUnion together;
    std::vector<std::pair<Region, Index>> present;
    Buffer<const Region*> applying;
    for (size_t image = parts[task].begin; image < parts[task].end; ++image) {
      present.clear();
      for (const size_t group : {image, groups.images()}) {
        for (size_t at = regions.groups.begins[group]; at < regions.groups.ends[group]; ++at) {
          const Index row = regions.groups.row(at);
          const Index begin = regions.outline_starts[row], end = regions.outline_starts[row + 1];
          present.emplace_back(Region(regions.outlines.subspan(begin, end - begin)),
                               regions.class_sets[row]);
        }
      }
      if (present.empty()) continue;
      for (size_t place = groups.begins[image]; place < groups.ends[image]; ++place) {
        const Index row = groups.row(place), label = predictions.labels[row];
        if (label == kNone) continue;
        applying.clear();
        for (const auto& [region, set] : present) {
          if (regions.class_in_set[set * regions.class_count + label]) applying.push_back(&region);
        }
        const auto box = boxes.load<double>(row, {});
        excused[row] = regions.by_center
                           ? together.holds_center(applying, box)
                           : together.covered_share(applying, box) >= regions.min_coverage - 1e-12;
        if (place % 1024 == 0) check_interrupt();
      }
    }
  });
  return excused;
}

}  // namespace boxscore
