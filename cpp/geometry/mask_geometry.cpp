#include "geometry/mask_geometry.hpp"

#include <vector>

#include "geometry/box.hpp"

namespace boxscore {
namespace {

double area_ratio(double shared, double found, double wanted, bool covering) {
  return shared > 0 ? shared / (covering ? found : found + wanted - shared) : 0;
}

class MaskFinder final : public PairwiseFinder {
 public:
  MaskFinder(const MeasuredMasks& predictions, const MeasuredMasks& objects)
      : predictions_(predictions), truth_(objects) {}

  void load(const ImageObjects& objects) override {
    PairwiseFinder::load(objects);
    if (object_edges_.size() < objects.rows.size()) object_edges_.resize(objects.rows.size());
    for (size_t i = 0; i < objects.rows.size(); ++i) object_edges_[i].clear();
  }

 private:
  double similarity(const Query& query, size_t object) override {
    const Index object_row = objects_.rows[object];
    check_sizes(query.row, object_row);
    const MaskExtent a = predictions_.extents[query.row], b = truth_.extents[object_row];
    if (a.end <= b.first || b.end <= a.first) return 0;
    const auto ratio = [&](double shared) {
      return area_ratio(shared, a.area, b.area, objects_.covering[object]);
    };
    if (ratio(std::min(a.area, b.area)) < query.floor) return 0;

    if (decoded_row_ != query.row) decoder_.decode(predictions_.masks, query.row, edges_);
    decoded_row_ = query.row;
    Edges& object_edges = object_edges_[object];
    if (object_edges.empty()) decoder_.decode(truth_.masks, object_row, object_edges);
    return ratio(static_cast<double>(shared_area(edges_, object_edges)));
  }

  void check_sizes(Index row, Index object_row) const {
    const MaskSize a = predictions_.masks.records[row].size;
    const MaskSize b = truth_.masks.records[object_row].size;
    if (a == b) return;
    throw InputError(record_name(row) + ": segmentation: its size is " + a.describe() +
                     ", but an object's in the same image is " + b.describe());
  }

  const MeasuredMasks predictions_, truth_;
  MaskDecoder decoder_;
  Index decoded_row_ = kNone;
  Edges edges_;
  std::vector<Edges> object_edges_;
};

}  // namespace

Geometry mask_geometry(const MeasuredMasks& predictions, const MeasuredMasks& objects) {
  return geometry_of<MaskFinder>(predictions, objects);
}

void mask_iou_matrix(Column<DecodedMask> a, Column<DecodedMask> b, Column<std::uint8_t> covering,
                     double* out) {
  // The box of each mask, with the mask's own area.
  const auto outline = [](const DecodedMask& mask) {
    const auto [x, y, width, height] = bounding_xywh(mask.edges, mask.size);
    return Box<double>{x, y, x + width, y + height, static_cast<double>(mask_area(mask.edges))};
  };
  std::vector<Box<double>> found;
  for (const DecodedMask& mask : a) found.push_back(outline(mask));
  for (size_t j = 0; j < b.size(); ++j) {
    const Box<double> wanted = outline(b[j]);
    for (size_t i = 0; i < a.size(); ++i, ++out) {
      if (iou(found[i], wanted, true) == 0) {
        *out = 0;
      } else if (a[i].size != b[j].size) {
        *out = -1;
      } else {
        const auto shared = static_cast<double>(shared_area(a[i].edges, b[j].edges));
        *out = area_ratio(shared, found[i].area, wanted.area, covering[j]);
      }
    }
  }
}

}  // namespace boxscore
