#include "geometry/rle.hpp"

#include <bit>
#include <cmath>

#include "core/dispatch.hpp"

namespace boxscore {
namespace {

// The text form gives five bits a character, lowest first, counted from '0'.
constexpr unsigned kValueBits = 0x1F;
constexpr unsigned kSignBit = 0x10;
constexpr unsigned kMoreBit = 0x20;
constexpr int kLongestNumber = 35;

[[noreturn]] void refuse_total(MaskSize size, const char* problem) {
  throw InputError(std::string("the RLE runs ") + problem + " the " +
                   std::to_string(size.pixels()) + " pixels of size " + size.describe());
}

// `ends` holds where each run ends, the last of them at `total`.
void finish(Edges& ends, size_t count, std::uint64_t total, MaskSize size) {
  if (total > size.pixels()) refuse_total(size, "add up to more than");
  if (total < size.pixels()) refuse_total(size, "add up to less than");
  ends.resize(count / 2 * 2);
}

}  // namespace

MaskSize checked_size(double height, double width) {
  const auto valid = [](double side) { return side >= 0 && side == std::floor(side); };
  if (!valid(height) || !valid(width)) throw InputError("a mask size must be two whole numbers");
  if (std::max({height, width, height * width}) >= kNone) {
    throw InputError("the mask size is past the limit of 4,294,967,294 pixels");
  }
  return {static_cast<Index>(height), static_cast<Index>(width)};
}

void edges_from_text(std::string_view text, MaskSize size, Edges& edges) {
  edges.resize(text.size());
  Index* const ends = edges.data();
  size_t count = 0;
  std::uint64_t total = 0;
  std::int64_t last = 0, before_last = 0;
  unsigned seen = 0;
  for (size_t at = 0; at < text.size();) {
    unsigned digit = static_cast<unsigned char>(text[at++]) - unsigned{'0'};
    std::int64_t run = digit & kValueBits;
    int bits = 5;
    for (seen |= digit; digit & kMoreBit; seen |= digit, bits += 5) {
      if (seen > 63) break;
      if (at == text.size() || bits == kLongestNumber) {
        throw InputError("the RLE counts hold a number that does not end");
      }
      digit = static_cast<unsigned char>(text[at++]) - unsigned{'0'};
      run |= std::int64_t{digit & kValueBits} << bits;
    }
    run -= std::int64_t{digit & kSignBit} << (bits - 4);
    // From the fourth on, a run is stored as its difference from the one two back.
    if (count > 2) run += before_last;
    if (seen > 63 || static_cast<std::uint64_t>(run) > kNone) [[unlikely]] {
      if (seen <= 63) refuse_total(size, "hold a length that does not fit");
      throw InputError(
          "the RLE counts hold a character outside '0' to 'o' (were they written with str(bytes) "
          "instead of bytes.decode()?)");
    }
    before_last = std::exchange(last, run);
    total += static_cast<std::uint64_t>(run);
    ends[count++] = static_cast<Index>(total);
  }
  finish(edges, count, total, size);
}

void edges_from_runs(Column<Index> runs, MaskSize size, Edges& edges) {
  edges.resize(runs.size());
  std::uint64_t total = 0;
  for (size_t i = 0; i < runs.size(); ++i) edges[i] = static_cast<Index>(total += runs[i]);
  finish(edges, runs.size(), total, size);
}

void edges_from_columns(Column<std::uint8_t> pixels, Edges& edges) {
  constexpr size_t kWord = sizeof(std::uint64_t);
  edges.clear();
  vectorised([&edges, pixels] {
    std::uint8_t value = 0;
    for (size_t at = 0; at < pixels.size(); ++at) {
      const std::uint64_t same = value * std::uint64_t{0x0101010101010101};
      // Passes blocks of pixels that have the value, and returns the differences in the next.
      const auto skip = [&](size_t bytes) -> std::uint64_t {
        for (; at + bytes < pixels.size(); at += bytes) {
          std::uint64_t differences = 0;
#pragma GCC unroll 4
          for (size_t i = 0; i < bytes; i += kWord) {
            std::uint64_t word;
            std::memcpy(&word, &pixels[at + i], kWord);
            differences |= word ^ same;
          }
          if (differences != 0) return differences;
        }
        return 0;
      };
      skip(16 * kWord);
      if (const std::uint64_t differences = skip(kWord)) {
        at += static_cast<size_t>(std::countr_zero(differences)) / 8;
      } else {
        while (at + 1 < pixels.size() && pixels[at] == value) ++at;
      }
      if (std::exchange(value, pixels[at]) != pixels[at]) edges.push_back(static_cast<Index>(at));
    }
  });
  if (edges.size() % 2 == 1) edges.push_back(static_cast<Index>(pixels.size()));
}

// A pixel follows the one above it, so comparing whole rows finds the edges without transposing.
void edges_from_rows(Column<std::uint8_t> pixels, MaskSize size, Edges& edges) {
  edges.clear();
  if (pixels.empty()) return;
  const size_t width = size.width;
  const std::uint8_t* const last_row = &pixels[pixels.size() - width];
  for (Index x = 0; x < width; ++x) {
    if (pixels[x] != (x > 0 ? last_row[x - 1] : 0)) edges.push_back(x * size.height);
  }
  for (Index y = 1; y < size.height; ++y) {
    const std::uint8_t *const row = &pixels[y * width], *const above = row - width;
    if (std::memcmp(row, above, width) == 0) continue;
    for (Index x = 0; x < width; ++x) {
      while (x + size_t{8} < width && std::memcmp(row + x, above + x, 8) == 0) x += 8;
      if (row[x] != above[x]) edges.push_back(x * size.height + y);
    }
  }
  std::ranges::sort(edges);
  if (edges.size() % 2 == 1) edges.push_back(static_cast<Index>(pixels.size()));
}

std::string edges_to_text(Column<Index> edges, MaskSize size) {
  const auto pixels = static_cast<Index>(size.pixels());
  const bool ends_in_background = edges.empty() || edges.back() < pixels;
  const auto run = [&](size_t i) {
    return std::int64_t{i < edges.size() ? edges[i] : pixels} - (i > 0 ? edges[i - 1] : 0);
  };
  constexpr size_t kMostDigits = 7;  // of five bits, for a difference of 33
  std::string text(kMostDigits * (edges.size() + 1), '0');
  char* out = text.data();
  for (size_t i = 0; i < edges.size() + ends_in_background; ++i) {
    std::int64_t rest = run(i) - (i > 2 ? run(i - 2) : 0);
    for (bool more = true; more;) {
      const auto digit = static_cast<unsigned>(rest & kValueBits);
      rest >>= 5;
      more = rest != (digit & kSignBit ? -1 : 0);
      *out++ = static_cast<char>('0' + digit + (more ? kMoreBit : 0));
    }
  }
  text.resize(static_cast<size_t>(out - text.data()));
  return text;
}

void paint(Column<Index> edges, std::uint8_t* pixels) {
  for (size_t i = 0; i < edges.size(); i += 2) {
    std::fill(pixels + edges[i], pixels + edges[i + 1], std::uint8_t{1});
  }
}

std::uint64_t mask_area(Column<Index> edges) {
  Index area = 0;
  for (size_t i = 0; i < edges.size(); i += 2) area += edges[i + 1] - edges[i];
  return area;
}

std::uint64_t shared_area(Column<Index> a, Column<Index> b) {
  std::int64_t shared = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const std::int64_t a_end = a[i + 1], b_end = b[j + 1];
    shared += std::max<std::int64_t>(0, std::min(a_end, b_end) - std::max(a[i], b[j]));
    i += 2 * size_t{a_end <= b_end};
    j += 2 * size_t{a_end > b_end};
  }
  return static_cast<std::uint64_t>(shared);
}

std::array<double, 4> bounding_xywh(Column<Index> edges, MaskSize size) {
  const std::uint64_t height = size.height;
  std::uint64_t first = kNone, last = 0, top = kNone, bottom = 0, column_start = 0;
  for (size_t i = 0; i < edges.size(); i += 2) {
    if (edges[i] == edges[i + 1]) continue;
    // A run mostly lies in the same column as the one before or in the next, which saves a
    // division.
    column_start += edges[i] - column_start >= height ? height : 0;
    if (edges[i] - column_start >= height) column_start = edges[i] / height * height;
    first = std::min<std::uint64_t>(first, edges[i]);
    last = edges[i + 1] - 1;
    top = std::min(top, edges[i] - column_start);
    bottom = std::max(bottom, last - column_start);
  }
  if (first == kNone) return {};
  if (bottom >= height) top = 0, bottom = height - 1;  // a run goes on into the next column
  const std::uint64_t left = first / height, right = last / height;
  return {double(left), double(top), double(right - left + 1), double(bottom - top + 1)};
}

void combine(Column<Index> a, Column<Index> b, bool intersect, Edges& out) {
  out.clear();
  for (size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const Index at = std::min(i < a.size() ? a[i] : kNone, j < b.size() ? b[j] : kNone);
    while (i < a.size() && a[i] == at) ++i;
    while (j < b.size() && b[j] == at) ++j;
    if (((intersect ? i & j : i | j) & 1) != out.size() % 2) out.push_back(at);
  }
}

}  // namespace boxscore
