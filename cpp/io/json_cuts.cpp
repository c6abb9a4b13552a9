#include "io/json_cuts.hpp"

#include "core/parallel.hpp"

namespace boxscore {
namespace {

// How far past a guess to look for a boundary that is less deeply nested.
constexpr size_t kLookAhead = 1024;

// Calls `visit(position, byte)` until it returns false.
template <class Visit>
void each_byte(const Source& source, Range range, Visit&& visit) {
  char block[2048];
  for (size_t begin = range.begin; begin < range.end; begin += sizeof block) {
    const size_t end = std::min(range.end, begin + sizeof block);
    source.read({begin, end}, block);
    for (size_t at = begin; at < end; ++at) {
      if (!visit(at, block[at - begin])) return;
    }
    check_interrupt();
  }
}

// Spots `}, {` and tells where the comma ends.
class Boundary {
 public:
  bool completed_by(size_t at, char c) {
    if (is_blank(c)) return false;
    const bool completed = c == '{' && after_comma_;
    after_comma_ = c == ',' && previous_ == '}';
    if (after_comma_) cut_ = at + 1;
    previous_ = c;
    return completed;
  }
  size_t cut() const { return cut_; }

 private:
  char previous_ = 0;
  bool after_comma_ = false;
  size_t cut_ = 0;
};

// Follows strings and nesting, and calls `visit(cut, depth)` at each boundary between objects.
template <class Visit>
void each_boundary(const Source& source, Range range, std::int64_t depth, Visit&& visit) {
  Boundary boundary;
  bool in_string = false, escaped = false;
  each_byte(source, range, [&](size_t at, char c) {
    if (in_string) {
      in_string = escaped || c != '"';
      escaped = !escaped && c == '\\';
      return true;
    }
    if (boundary.completed_by(at, c) && !visit(boundary.cut(), depth)) return false;
    in_string = c == '"';
    depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    return true;
  });
}

std::optional<size_t> line_cut(const Source& source, Range window) {
  std::optional<size_t> cut;
  each_byte(source, {window.begin - 1, window.end - 1}, [&](size_t at, char c) {
    if (c == '\n') cut = at + 1;
    return !cut;
  });
  return cut;
}

}  // namespace

std::optional<size_t> likely_cut(const Source& source, JsonLayout layout, Range window) {
  if (layout == JsonLayout::kLines) return line_cut(source, window);
  std::optional<size_t> best;
  Boundary boundary;
  each_byte(source, window, [&](size_t at, char c) {
    if (boundary.completed_by(at, c)) best = boundary.cut();
    return !best;
  });
  if (!best) return best;
  std::int64_t shallowest = 0;
  const Range ahead{*best, std::min(window.end, *best + kLookAhead)};
  each_boundary(source, ahead, 0, [&](size_t cut, std::int64_t depth) {
    if (depth < shallowest) best = cut, shallowest = depth;
    return true;
  });
  return best;
}

std::optional<size_t> exact_cut(const Source& source, JsonLayout layout, size_t start,
                                bool at_text_start, Range window) {
  if (layout == JsonLayout::kLines) return line_cut(source, window);
  const int record_depth = layout == JsonLayout::kList ? 1 : 2;
  std::optional<size_t> found;
  each_boundary(source, {start, window.end}, at_text_start ? 0 : record_depth,
                [&](size_t cut, std::int64_t depth) {
                  if (depth == record_depth && cut >= window.begin) found = cut;
                  return !found;
                });
  return found;
}

}  // namespace boxscore
