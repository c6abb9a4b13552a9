#include "geometry/keypoint_geometry.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "core/sum.hpp"

namespace boxscore {
namespace {

constexpr size_t kRowsPerTask = 8192;

class KeypointFinder final : public PairwiseFinder {
 public:
  explicit KeypointFinder(const KeypointInput& input) : input_(input), terms_(input.sigmas.size()) {
    for (const double sigma : input.sigmas) variances_.push_back((sigma * 2) * (sigma * 2));
  }

 private:
  double similarity(const Query& query, size_t object) override {
    const size_t count = variances_.size();
    const size_t object_row = objects_.rows[object];
    const double* const found = &input_.predictions[3 * count * query.row];
    const double* const wanted = &input_.objects[3 * count * object_row];
    const double scale = input_.object_areas[object_row] + std::numeric_limits<double>::epsilon();

    size_t used = 0;
    for (size_t i = 0; i < count; ++i) {
      const double dx = found[3 * i] - wanted[3 * i], dy = found[3 * i + 1] - wanted[3 * i + 1];
      terms_[used] = (dx * dx + dy * dy) / variances_[i];
      used += wanted[3 * i + 2] > 0;
    }
    if (used == 0) {
      // With no labelled point, distance is to the box grown by its own size on each side.
      const double* const box = &input_.object_boxes[4 * object_row];
      const auto outside = [](double at, double start, double side) {
        return std::max(0.0, start - side - at) + std::max(0.0, at - (start + side * 2));
      };
      for (; used < count; ++used) {
        const double dx = outside(found[3 * used], box[0], box[2]);
        const double dy = outside(found[3 * used + 1], box[1], box[3]);
        terms_[used] = (dx * dx + dy * dy) / variances_[used];
      }
    }
    // exp(-e) <= 1 / (1 + e) rules out most pairs without an exponential.
    double bound = 0;
    for (size_t i = 0; i < used; ++i) {
      terms_[i] = terms_[i] / scale / 2;
      bound += 1 / (1 + terms_[i]);
    }
    if (scale > 0 && bound < 0.999 * query.floor * static_cast<double>(used)) return 0;
    for (size_t i = 0; i < used; ++i) terms_[i] = std::exp(-terms_[i]);
    return numpy_sum({terms_.data(), used}) / static_cast<double>(used);
  }

  const KeypointInput input_;
  Buffer<double> variances_, terms_;
};

}  // namespace

Geometry keypoint_geometry(const KeypointInput& input) {
  return geometry_of<KeypointFinder>(input);
}

Buffer<double> keypoint_boxes(Column<double> points, size_t points_per_row, int threads) {
  const size_t width = 3 * points_per_row;
  Buffer<double> boxes(points.size() / width * 4);
  parallel_slices(points.size() / width, kRowsPerTask, threads, [&](Range rows) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      for (size_t axis = 0; axis < 2; ++axis) {
        double low = kInfinity, high = -kInfinity;
        for (size_t at = row * width + axis; at < (row + 1) * width; at += 3) {
          low = std::min(low, points[at]);
          high = std::max(high, points[at]);
        }
        boxes[4 * row + axis] = low;
        boxes[4 * row + 2 + axis] = high - low;
      }
    }
  });
  return boxes;
}

}  // namespace boxscore
