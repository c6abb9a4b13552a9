// The one sort: stable, by a 64-bit key.
#pragma once

#include <bit>

#include "core/buffer.hpp"

namespace boxscore {

struct SortItem {
  std::uint64_t key;
  Index index;
  Index tag;
};

// A key that rises as the score falls.
inline std::uint64_t falling_key(double score) {
  const auto bits = std::bit_cast<std::uint64_t>(score + 0.0);  // the sum turns -0.0 into 0.0
  return bits ^ (((bits >> 63) - 1) >> 1);
}

inline double score_of_key(std::uint64_t key) {
  return std::bit_cast<double>(key ^ (((key >> 63) - 1) >> 1));
}

// Holds scratch memory, so keep one for each thread.
class Sorter {
 public:
  void sort(std::span<SortItem> items);

 private:
  void spread(std::span<SortItem> items);

  Buffer<SortItem> spare_;
  Buffer<Index> ends_;
  Buffer<Range> crowded_;
};

}  // namespace boxscore
