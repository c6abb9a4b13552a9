// Object keypoint similarity (OKS).
#pragma once

#include "geometry/box.hpp"
#include "geometry/similarity.hpp"

namespace boxscore {

// Points are rows of (x, y, visibility), one triple for each sigma.
struct KeypointInput {
  Column<double> predictions;
  Column<double> objects;
  Column<double> object_boxes;  // xywh
  Column<double> object_areas;
  Column<double> sigmas;
};

Geometry keypoint_geometry(const KeypointInput& input);

// The xywh box around all points of each row, visible or not.
Buffer<double> keypoint_boxes(Column<double> points, size_t points_per_row, int threads);

}  // namespace boxscore
