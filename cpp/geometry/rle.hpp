// Run-length masks in COCO's layout: down each column, starting with background.
#pragma once

#include <array>
#include <string_view>

#include "core/buffer.hpp"

namespace boxscore {

struct MaskSize {
  Index height = 0;
  Index width = 0;

  std::uint64_t pixels() const { return std::uint64_t{height} * width; }
  bool operator==(const MaskSize&) const = default;
  std::string describe() const { return std::to_string(height) + "x" + std::to_string(width); }
};

// Refuses sizes whose pixels cannot be numbered in 32 bits.
MaskSize checked_size(double height, double width);

// A mask as the rising pixel numbers at which it turns on and off. There is an even count of them.
using Edges = Buffer<Index>;

// Both check that the runs cover exactly the mask.
void edges_from_text(std::string_view text, MaskSize size, Edges& edges);
void edges_from_runs(Column<Index> runs, MaskSize size, Edges& edges);

// From pixels that lie column by column, or row by row.
void edges_from_columns(Column<std::uint8_t> pixels, Edges& edges);
void edges_from_rows(Column<std::uint8_t> pixels, MaskSize size, Edges& edges);

std::string edges_to_text(Column<Index> edges, MaskSize size);
// `pixels` must hold zeros.
void paint(Column<Index> edges, std::uint8_t* pixels);

std::uint64_t mask_area(Column<Index> edges);
std::uint64_t shared_area(Column<Index> a, Column<Index> b);
std::array<double, 4> bounding_xywh(Column<Index> edges, MaskSize size);
void combine(Column<Index> a, Column<Index> b, bool intersect, Edges& out);

}  // namespace boxscore
