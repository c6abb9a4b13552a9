// A column of masks, each kept in the form that it came in and decoded only when needed.
#pragma once

#include "core/numbers.hpp"
#include "geometry/polygon.hpp"

namespace boxscore {

enum class MaskForm : Index {
  kAbsent,
  kText,      // compressed RLE
  kRuns,      // uint32 run lengths
  kPolygons,  // float64: for each polygon, how many coordinates follow, then those
};

// Mirrored by MASK_RECORD in masks.py.
struct MaskRecord {
  std::uint64_t begin;  // of its bytes
  Index bytes;
  MaskForm form;
  MaskSize size;  // polygons take their image's
};

struct Masks {
  Column<MaskRecord> records;
  Column<std::uint8_t> data;
};

// Holds scratch memory, so keep one for each thread.
class MaskDecoder {
 public:
  void decode(const Masks& masks, size_t row, Edges& edges);

 private:
  void decode_polygons(Column<std::uint8_t> bytes, MaskSize size, Edges& edges);

  PolygonFiller filler_;
  Buffer<double> numbers_;
  Buffer<Index> runs_;
  Edges part_, merged_;
};

// Enough to rule out most pairs without decoding them.
struct MaskExtent {
  Index area;
  Index first, end;  // pixel numbers
};

// For a column that was read back from a file.
void check_masks(const Masks& masks);

// Checks every mask. Fills `boxes` (xywh; NaN for an absent mask) too, unless it is null.
Buffer<MaskExtent> measure_masks(const Masks& masks, double* boxes, int threads);

std::pair<Buffer<MaskRecord>, Buffer<std::uint8_t>> take_masks(const Masks& masks,
                                                               Column<Index> rows);

// The rows with a polygon vertex further outside the image than the image is large.
Buffer<Index> find_stray_polygons(const Masks& masks);

}  // namespace boxscore
