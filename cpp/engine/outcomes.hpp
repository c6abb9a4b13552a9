// What matching leaves behind. outcomes.py describes the columns.
#pragma once

#include "core/buffer.hpp"
#include "engine/lanes.hpp"

namespace boxscore {

// A prediction's cap level and size cell in one number: level * cells + cell.
using Kind = std::uint16_t;

// The size ranges' bounds cut the areas into cells: below the first bound, at it, between it and
// the second, and so on. One more cell, the last, is in no range.
struct SizeCells {
  Column<double> bounds;
  Column<std::uint8_t> in_range;  // (cell, range)

  size_t count() const { return 2 * bounds.size() + 2; }
  Kind uncounted() const { return static_cast<Kind>(count() - 1); }
  void of(Column<double> areas, Kind* cells) const {
    std::fill_n(cells, areas.size(), 0);
    for (const double bound : bounds) {
      for (size_t i = 0; i < areas.size(); ++i)
        cells[i] += Kind((bound < areas[i]) + (bound <= areas[i]));
    }
  }
};

template <template <class> class Store>
struct MatchColumns {
  Store<Index> predictions, objects;
  Store<Word> hits, excused;  // Lanes::words() for each match
};

struct Outcomes {
  Buffer<Index> prediction_starts, object_starts;  // for each image, and the total
  Buffer<double> scores;
  Buffer<Index> labels, rows;
  Buffer<Kind> kinds;
  Buffer<Index> object_labels, object_rows;
  Buffer<Kind> object_cells;
  MatchColumns<Buffer> matches;
  Buffer<Index> inverted;  // for each image, the predicted boxes with a negative side
};

}  // namespace boxscore
