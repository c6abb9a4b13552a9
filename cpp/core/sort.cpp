#include "core/sort.hpp"

namespace boxscore {
namespace {

constexpr size_t kFewItems = 16;
constexpr int kMostBucketBits = 15;

// `from` and `to` may be the same array.
void insertion_sort(const SortItem* from, SortItem* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const SortItem item = from[i];
    size_t slot = i;
    for (; slot > 0 && to[slot - 1].key > item.key; --slot) to[slot] = to[slot - 1];
    to[slot] = item;
  }
}

bool by_key(const SortItem& a, const SortItem& b) {
  return a.key < b.key;
}

}  // namespace

// Radix passes from the top bits leave every item within a few places of its own, and one
// insertion sort finishes. Scores rarely need a second pass, where a full radix sort takes six.
void Sorter::sort(std::span<SortItem> items) {
  if (std::is_sorted(items.begin(), items.end(), by_key)) return;
  if (items.size() <= kFewItems) return insertion_sort(items.data(), items.data(), items.size());
  crowded_.clear();
  spread(items);
  while (!crowded_.empty()) {
    const Range bucket = crowded_.back();
    crowded_.resize(crowded_.size() - 1);
    const auto part = items.subspan(bucket.begin, bucket.size());
    if (std::is_sorted(part.begin(), part.end(), by_key)) continue;
    const size_t known = crowded_.size();
    spread(part);
    for (size_t i = known; i < crowded_.size(); ++i) {
      crowded_[i] = {crowded_[i].begin + bucket.begin, crowded_[i].end + bucket.begin};
    }
  }
  insertion_sort(items.data(), items.data(), items.size());
}

// Deals the items into a few buckets each, and notes the buckets that got many.
void Sorter::spread(std::span<SortItem> items) {
  spare_.resize(items.size());
  SortItem* const spare = spare_.data();
  std::uint64_t low = items[0].key;
  std::uint64_t high = low;
  for (size_t i = 0; i < items.size(); ++i) {
    spare[i] = items[i];
    low = std::min(low, items[i].key);
    high = std::max(high, items[i].key);
  }
  const int bits = std::min(kMostBucketBits, static_cast<int>(std::bit_width(items.size())) + 1);
  const int shift = std::max(0, static_cast<int>(std::bit_width(high - low)) - bits);
  const size_t buckets = static_cast<size_t>((high - low) >> shift) + 1;
  ends_.assign(buckets, 0);
  Index* const ends = ends_.data();
  for (const SortItem& item : items) ++ends[(item.key - low) >> shift];
  Index begin = 0;
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    const Index count = std::exchange(ends[bucket], begin);
    if (count > kFewItems) [[unlikely]] {
      crowded_.push_back({begin, size_t{begin} + count});
    }
    begin += count;
  }
  for (size_t i = 0; i < items.size(); ++i) items[ends[(spare[i].key - low) >> shift]++] = spare[i];
}

}  // namespace boxscore
