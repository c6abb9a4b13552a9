// A short, growing list of boxes, searched by brute force in float32 for those that may exceed an
// IoU with the newest few. Every rounding is in favour of "may".
#pragma once

#include <bit>
#include <cmath>

#include "geometry/box.hpp"

namespace boxscore {

class BoxList {
 public:
  static constexpr size_t kQueries = 8, kPage = 32;
  using Bits = std::uint32_t;
  using Shares = std::array<float, kQueries>;

  struct Hits {
    std::array<Bits, kQueries> of_query;  // a bit for each box of the page
    Bits queries;                         // those that have any
  };

  // The IoU is above t where the shared area is above t / (1 + t) of the two areas together.
  static float share_for(double iou) { return static_cast<float>(kMargin * iou / (1 + iou)); }

  size_t size() const { return size_; }
  Index name(size_t at) const { return entries_[at].name; }
  void clear() { size_ = 0; }

  // Adds at most kQueries boxes, named by number. They are the queries until `keep` is called.
  template <class T>
  void add_queries(Column<Box<T>> boxes, Index first_name) {
    first_query_ = size_;
    size_ += boxes.size();
    for (size_t i = 0; i < boxes.size(); ++i) {
      Entry& entry = entries_[first_query_ + i];
      T corners[4];
      std::memcpy(corners, &boxes[i], sizeof corners);
#pragma GCC unroll 1
      for (size_t side = 0; side < 4; ++side) {
        entry.reach[side] = above(kOutward[side] * corners[side]);
      }
      entry.area = static_cast<float>(std::min<double>(boxes[i].area, kLargestArea));
      entry.name = first_name + static_cast<Index>(i);
      for (size_t side = 0; side < 4; ++side) reaches_[side][i] = entry.reach[side];
      areas_[i] = entry.area;
    }
  }

  // For each query, the boxes before it on the page that starts at `first`.
  Hits search(size_t first, const Shares& shares) const {
    Hits hits;
    Bits missed[kQueries] = {}, queries = 0;
    for (size_t at = std::min(size_ - 1, first + kPage); at-- > first;) {
      const Entry& other = entries_[at];
#pragma GCC unroll 1
      for (size_t i = 0; i < kQueries; ++i) {
        const auto reach = [&](size_t side) {
          return std::min(reaches_[side][i], other.reach[side]);
        };
        const float width = reach(0) + reach(2), height = reach(1) + reach(3);
        const float surplus = width * height - shares[i] * (areas_[i] + other.area);
        const Bits signs = std::bit_cast<Bits>(width) | std::bit_cast<Bits>(surplus);
        missed[i] = 2 * missed[i] + (signs >> 31);
      }
    }
    const Bits* const earlier =
        &kEarlier[std::min(kQueries + first_query_ - first, kQueries + kPage)];
#pragma GCC unroll 1
    for (size_t i = 0; i < kQueries; ++i) {
      const Bits own = hits.of_query[i] = ~missed[i] & earlier[i];
      queries |= (kEarlier[kQueries + i] + 1) & -Bits(own != 0);
    }
    hits.queries = queries & kEarlier[kQueries + size_ - first_query_];
    return hits;
  }

  // Drops the queries whose bits are clear. False once the list is full.
  bool keep(Bits kept) {
    size_t to = first_query_;
    for (size_t at = first_query_, end = size_; at < end; ++at, kept /= 2) {
      entries_[to] = entries_[at];
      to += kept & 1;
    }
    size_ = to;
    return size_ + kQueries <= entries_.size();
  }

 private:
  struct Entry {
    float reach[4];  // -x1, -y1, x2, y2
    float area;
    Index name;
  };

  static constexpr double kMargin = 0.999, kLargestArea = 1e38;
  static constexpr double kOutward[4] = {-1, -1, 1, 1};
  // Entry kQueries + n has the lowest n bits.
  static constexpr auto kEarlier = [] {
    std::array<Bits, kPage + 2 * kQueries> masks{};
    for (size_t i = kQueries + 1; i < masks.size(); ++i) masks[i] = 2 * masks[i - 1] + 1;
    return masks;
  }();

  // Not below the value, and far enough from zero that a product of two sides cannot underflow.
  static float above(double value) {
    return static_cast<float>(value + std::abs(value) * 0x1p-22 + 1e-15);
  }

  size_t size_ = 0, first_query_ = 0;
  alignas(32) float reaches_[4][kQueries] = {}, areas_[kQueries] = {};  // of the queries
  std::array<Entry, 32 * kPage> entries_;
};

}  // namespace boxscore
