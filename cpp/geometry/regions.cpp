// Between two bends the covered height changes linearly, so each strip's middle gives its area.
#include "geometry/regions.hpp"

namespace boxscore {

Region::Region(Column<double> outline)
    : vertices(outline), bounds{kInfinity, kInfinity, -kInfinity, -kInfinity, 0} {
  for (size_t at = 0; at < outline.size(); at += 2) {
    bounds = {std::min(bounds.x1, outline[at]), std::min(bounds.y1, outline[at + 1]),
              std::max(bounds.x2, outline[at]), std::max(bounds.y2, outline[at + 1]), 0};
  }
}

// The edges above, in and below the box, of the regions that come near it.
void RegionUnion::collect_edges(Column<const Region*> regions, const Box<double>& box) {
  edges_.clear();
  for (size_t number = 0; number < regions.size(); ++number) {
    const auto& [vertices, bounds] = *regions[number];
    if ((bounds.x2 < box.x1) | (bounds.x1 > box.x2) | (bounds.y2 < box.y1) | (bounds.y1 > box.y2)) {
      continue;
    }
    for (size_t at = 0, from = vertices.size() - 2; at < vertices.size(); from = at, at += 2) {
      Edge edge{vertices[from], vertices[from + 1], vertices[at], vertices[at + 1], number};
      if (edge.x1 > edge.x2) edge = {edge.x2, edge.y2, edge.x1, edge.y1, number};
      if (edge.x1 < edge.x2 && edge.x2 >= box.x1 && edge.x1 <= box.x2) edges_.push_back(edge);
    }
  }
}

// Lists where the vertical line at `x` is inside a region, by the even-odd rule.
void RegionUnion::cut_at(double x) {
  spans_.clear();
  for (const Edge* edge = edges_.begin(); edge != edges_.end();) {
    crossings_.clear();
    for (const size_t region = edge->region; edge != edges_.end() && edge->region == region;
         ++edge) {
      if (edge->x1 <= x && x < edge->x2) crossings_.push_back(edge->y_at(x));
    }
    std::ranges::sort(crossings_);
    for (size_t i = 1; i < crossings_.size(); i += 2)
      spans_.push_back({crossings_[i - 1], crossings_[i]});
  }
}

void RegionUnion::find_bends(const Box<double>& box) {
  bends_.clear();
  near_.clear();
  near_.push_back({box.x1, box.y1, box.x2, box.y1, 0});
  near_.push_back({box.x1, box.y2, box.x2, box.y2, 0});
  for (const Edge& edge : edges_) {
    bends_.push_back(std::clamp(edge.x1, box.x1, box.x2));
    bends_.push_back(std::clamp(edge.x2, box.x1, box.x2));
    if (std::max(edge.y1, edge.y2) < box.y1 || std::min(edge.y1, edge.y2) > box.y2) continue;
    for (const Edge& other : near_) {
      const double left = std::max({edge.x1, other.x1, box.x1});
      const double right = std::min({edge.x2, other.x2, box.x2});
      if (left >= right) continue;
      const double before = edge.y_at(left) - other.y_at(left);
      const double after = edge.y_at(right) - other.y_at(right);
      if (before * after < 0) bends_.push_back(left + (right - left) * (before / (before - after)));
    }
    near_.push_back(edge);
  }
  std::ranges::sort(bends_);
}

bool RegionUnion::holds_center(Column<const Region*> regions, const Box<double>& box) {
  const double x = (box.x1 + box.x2) / 2, y = (box.y1 + box.y2) / 2;
  collect_edges(regions, {x, y, x, y, 0});
  cut_at(x);
  return std::ranges::any_of(spans_, [&](Span span) { return span.top <= y && y < span.bottom; });
}

double RegionUnion::covered_share(Column<const Region*> regions, const Box<double>& box) {
  if (!(box.x1 < box.x2 && box.y1 < box.y2)) return holds_center(regions, box);
  collect_edges(regions, box);
  if (edges_.empty()) return 0;
  find_bends(box);
  double area = 0;
  for (size_t i = 1; i < bends_.size(); ++i) {
    if (bends_[i - 1] == bends_[i]) continue;
    cut_at((bends_[i - 1] + bends_[i]) / 2);
    std::ranges::sort(spans_, {}, &Span::top);
    double height = 0, reached = box.y1;
    for (const Span span : spans_) {
      const double bottom = std::min(span.bottom, box.y2);
      height += std::max(0.0, bottom - std::max(span.top, reached));
      reached = std::max(reached, bottom);
    }
    area += height * (bends_[i] - bends_[i - 1]);
  }
  return area / ((box.x2 - box.x1) * (box.y2 - box.y1));
}

}  // namespace boxscore
