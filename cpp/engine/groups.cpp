#include "engine/groups.hpp"

#include <vector>

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kFewestRowsPerThread = 1 << 18;
constexpr size_t kFetchAhead = 16;

// Detectors write an image's rows together, so mostly the runs are all there is to find.
bool find_runs(const Coded& images, OwnedGroups& groups) {
  constexpr size_t kStride = 16;
  const Column<Index> codes = images.codes;
  for (size_t begin = 0, end = 0; begin < codes.size(); begin = end) {
    const Index code = codes[begin];
    for (; end + kStride <= codes.size(); end += kStride) {
      Index differs = 0;
      for (size_t i = 0; i < kStride; ++i) differs |= codes[end + i] ^ code;
      if (differs != 0) break;
    }
    while (end < codes.size() && codes[end] == code) ++end;
    const Index image = images.meanings[code];
    if (image == kNone) continue;
    if (groups.ends[image] != 0) return false;
    groups.begins[image] = static_cast<Index>(begin);
    groups.ends[image] = static_cast<Index>(end);
  }
  return true;
}

void counting_sort(const Coded& images, int threads, OwnedGroups& groups) {
  const size_t rows = images.codes.size();
  const size_t image_count = groups.begins.size();
  const size_t step = std::max(kFewestRowsPerThread, ceil_div(rows, static_cast<size_t>(threads)));
  std::vector<Buffer<Index>> places(ceil_div(rows, step));
  const auto each_row = [&](auto&& visit) {
    parallel_slices(rows, step, threads, [&](Range part) {
      Buffer<Index>& place = places[part.begin / step];
      if (place.empty()) place.assign(image_count, 0);
      for (size_t row = part.begin; row < part.end; ++row) {
        if (const Index image = images[row]; image != kNone) visit(row, place[image]);
      }
    });
  };
  each_row([](size_t, Index& count) { ++count; });
  Index total = 0;
  for (size_t image = 0; image < image_count; ++image) {
    groups.begins[image] = total;
    for (Buffer<Index>& place : places) total += std::exchange(place[image], total);
    groups.ends[image] = total;
  }
  groups.order.resize(total);
  each_row([&](size_t row, Index& place) { groups.order[place++] = static_cast<Index>(row); });
}

}  // namespace

OwnedGroups group_by_image(const Coded& images, size_t image_count, int threads) {
  OwnedGroups groups{{image_count, 0}, {image_count, 0}, {}};
  if (!find_runs(images, groups)) counting_sort(images, threads, groups);
  return groups;
}

std::vector<Range> image_tasks(const Groups& groups, size_t rows) {
  return balanced_ranges(groups.images(), rows,
                         [&](size_t image) { return 1 + groups.count(image); });
}

void rank_image(const Scored& input, size_t image, const Numbers& boxes, Sorter& sorter,
                Buffer<SortItem>& ranked) {
  const Scored predictions = input;
  const Groups& groups = predictions.groups;
  ranked.resize(groups.count(image));
  SortItem* out = ranked.data();
  for (size_t place = groups.begins[image], end = groups.ends[image]; place < end; ++place) {
    if (!groups.order.empty() && place + kFetchAhead < end) {
      const Index later = groups.order[place + kFetchAhead];
      prefetch(predictions.scores.address(later));
      prefetch(&predictions.labels.codes[later]);
    }
    const Index row = groups.row(place);
    if (boxes.present()) prefetch(boxes.address(row));
    *out = {falling_key(predictions.scores[row]), row, predictions.labels[row]};
    out += out->tag != kNone;
  }
  ranked.resize(static_cast<size_t>(out - ranked.data()));
  sorter.sort(ranked);
}

}  // namespace boxscore
