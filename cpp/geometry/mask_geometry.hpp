#pragma once

#include "geometry/masks.hpp"
#include "geometry/similarity.hpp"

namespace boxscore {

struct MeasuredMasks {
  Masks masks;
  Column<MaskExtent> extents;
};

Geometry mask_geometry(const MeasuredMasks& predictions, const MeasuredMasks& objects);

struct DecodedMask {
  MaskSize size;
  Edges edges;
};

// Fills `out` column by column. As in pycocotools, masks of different sizes whose boxes overlap
// give -1.
void mask_iou_matrix(Column<DecodedMask> a, Column<DecodedMask> b, Column<std::uint8_t> covering,
                     double* out);

}  // namespace boxscore
