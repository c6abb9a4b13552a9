// Every pair of an IoU threshold and a size range is matched at once, as one bit: its lane.
#pragma once

#include <algorithm>

#include "core/types.hpp"

namespace boxscore {

using Word = std::uint64_t;

inline Word lowest_lanes(size_t count) {
  return count >= 64 ? ~Word{0} : (Word{1} << count) - 1;
}

// A size range's thresholds lie side by side in blocks, and no block straddles two words.
class Lanes {
 public:
  Lanes(size_t thresholds, size_t ranges)
      : thresholds_(thresholds),
        ranges_(ranges),
        width_(std::min<size_t>(thresholds, 64)),
        ranges_per_word_(64 / width_) {}

  size_t thresholds() const { return thresholds_; }
  size_t ranges() const { return ranges_; }
  size_t block_width() const { return width_; }
  size_t blocks() const { return ceil_div(thresholds_, width_); }
  size_t words() const { return ceil_div(ranges_, ranges_per_word_) * blocks(); }

  size_t word(size_t threshold, size_t range) const {
    return range / ranges_per_word_ * blocks() + threshold / width_;
  }
  size_t bit(size_t threshold, size_t range) const {
    return range % ranges_per_word_ * width_ + threshold % width_;
  }

 private:
  size_t thresholds_, ranges_, width_, ranges_per_word_;
};

}  // namespace boxscore
