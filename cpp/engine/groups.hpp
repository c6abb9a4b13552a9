// Which rows belong to each image, without moving them.
#pragma once

#include <vector>

#include "core/numbers.hpp"
#include "core/sort.hpp"

namespace boxscore {

// A code for each row, and what each code stands for: an image or a class, or kNone to leave out.
struct Coded {
  Column<Index> codes;
  Column<Index> meanings;

  Index operator[](size_t row) const { return meanings[codes[row]]; }
};

// Image i has order[begins[i]..ends[i]], or those very rows if there is no order.
struct Groups {
  Column<Index> begins, ends, order;

  size_t images() const { return begins.size(); }
  size_t count(size_t image) const { return ends[image] - begins[image]; }
  Index row(size_t place) const { return order.empty() ? static_cast<Index>(place) : order[place]; }
};

struct OwnedGroups {
  Buffer<Index> begins, ends, order;
};

// Rows keep their order within an image.
OwnedGroups group_by_image(const Coded& images, size_t image_count, int threads);

// Consecutive images with about `rows` rows together.
std::vector<Range> image_tasks(const Groups& groups, size_t rows);

// What ranking an image's predictions takes.
struct Scored {
  Groups groups;
  Numbers scores;
  Coded labels;
};

// One image's predictions by falling score, with the row as index and the class as tag. Those
// of no class are left out. `boxes` is about to be read at these rows, so it is fetched early.
void rank_image(const Scored& predictions, size_t image, const Numbers& boxes, Sorter& sorter,
                Buffer<SortItem>& ranked);

}  // namespace boxscore
