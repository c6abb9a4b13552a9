#include "engine/digest.hpp"

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kRowsPerTask = 1 << 13;

std::uint64_t mixed(std::uint64_t hash, double value) {
  hash = (hash ^ std::rotl(std::bit_cast<std::uint64_t>(value + 0.0), 29)) * 0x9E3779B97F4A7C15u;
  return hash ^ (hash >> 32);
}

std::uint64_t digest_of(const Scored& rows, const Boxes& boxes, Index row, std::uint64_t seed) {
  std::uint64_t hash =
      mixed(seed * 0xD6E8FEB86659FD93u, rows.scores.present() ? rows.scores[row] : 1);
  for (const double value : boxes.values.four(row)) hash = mixed(hash, value);
  return hash;
}

}  // namespace

void add_digests(const Scored& rows, const Boxes& boxes, Column<std::uint64_t> classes,
                 std::uint64_t* digests, int threads) {
  const auto parts = image_tasks(rows.groups, kRowsPerTask);
  parallel_for(parts.size(), threads, [&](size_t task) {
    for (size_t image = parts[task].begin; image < parts[task].end; ++image) {
      std::uint64_t sum = 0;
      for (size_t place = rows.groups.begins[image]; place < rows.groups.ends[image]; ++place) {
        const Index row = rows.groups.row(place), label = rows.labels[row];
        if (label != kNone) sum += digest_of(rows, boxes, row, classes[label]);
      }
      digests[image] += sum;
    }
  });
}

Buffer<Index> find_repeats(const Scored& rows, const Boxes& boxes, int threads) {
  const Groups& groups = rows.groups;
  const auto parts = image_tasks(groups, kRowsPerTask);
  std::vector<Buffer<Index>> found(parts.size());
  parallel_for(parts.size(), threads, [&](size_t task) {
    Buffer<std::uint64_t> seen;
    for (size_t image = parts[task].begin; image < parts[task].end; ++image) {
      if (image + 1 < groups.images() && !groups.order.empty()) {
        for (size_t place = groups.begins[image + 1]; place < groups.ends[image + 1]; ++place) {
          const Index row = groups.order[place];
          prefetch(boxes.values.address(row)), prefetch(&rows.labels.codes[row]);
          prefetch(rows.scores.address(row));
        }
      }
      seen.assign(std::bit_ceil(4 * groups.count(image)), 0);
      for (size_t place = groups.begins[image]; place < groups.ends[image]; ++place) {
        const Index row = groups.row(place), label = rows.labels[row];
        if (label == kNone) continue;
        const std::uint64_t digest = digest_of(rows, boxes, row, label) | 1;
        size_t slot = digest >> 1;
        while (seen[slot &= seen.size() - 1] != 0 && seen[slot] != digest) ++slot;
        if (std::exchange(seen[slot], digest) != 0) found[task].push_back(row);
      }
    }
  });
  Buffer<Index> repeats;
  for (const Buffer<Index>& part : found) repeats.append(part);
  return repeats;
}

}  // namespace boxscore
