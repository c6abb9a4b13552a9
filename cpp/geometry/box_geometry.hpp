#pragma once

#include "geometry/box.hpp"
#include "geometry/similarity.hpp"

namespace boxscore {

Geometry box_geometry(const Boxes& predictions, const Boxes& objects, const Convention& convention);

// Fills `out`, of shape (rows of a, rows of b). `covering` is empty or has a flag for each of b.
void box_iou_matrix(const Boxes& a, const Boxes& b, Column<std::uint8_t> covering,
                    const Convention& convention, double* out, int threads);

}  // namespace boxscore
