#include "bindings/convert.hpp"
#include "geometry/box_geometry.hpp"
#include "geometry/given_geometry.hpp"
#include "geometry/keypoint_geometry.hpp"
#include "geometry/mask_geometry.hpp"

namespace boxscore {
namespace {

Convention convention_from(py::handle convention) {
  return {convention.attr("from_sizes").cast<bool>(), convention.attr("pad").cast<double>(),
          convention.attr("epsilon").cast<double>(), convention.attr("float32").cast<bool>()};
}

py::array_t<double> box_iou(py::handle a, py::handle b, py::handle covering, py::handle convention,
                            int threads) {
  const Boxes rows = boxes_from(a), columns = boxes_from(b);
  const auto flags = column<std::uint8_t>(covering);
  const Convention rules = convention_from(convention);
  py::array_t<double> matrix({rows.values.rows, columns.values.rows});
  double* const out = matrix.mutable_data();
  without_gil([&] { box_iou_matrix(rows, columns, flags, rules, out, threads); });
  return matrix;
}

}  // namespace

void bind_geometry(py::module_& module) {
  py::class_<BoundGeometry>(module, "Geometry");
  module.def("box_iou", &box_iou);
  module.def("box_geometry", [](const py::args& args) {
    return BoundGeometry{
        box_geometry(boxes_from(args[0]), boxes_from(args[1]), convention_from(args[2])), args};
  });
  module.def("mask_geometry", [](const py::args& args) {
    return BoundGeometry{mask_geometry({masks_from(args[0]), column<MaskExtent>(args[1])},
                                       {masks_from(args[2]), column<MaskExtent>(args[3])}),
                         args};
  });
  module.def("keypoint_geometry", [](const py::args& args) {
    const auto doubles = [&](size_t i) { return column<double>(args[i]); };
    return BoundGeometry{
        keypoint_geometry({doubles(0), doubles(1), doubles(2), doubles(3), doubles(4)}), args};
  });
  module.def("given_geometry", [](const py::args& args) {
    return BoundGeometry{
        geometry_of<GivenFinder>(column<double>(args[0]), column<std::int64_t>(args[1])), args};
  });
  module.def("keypoint_boxes", [](py::handle points, size_t points_per_row, int threads) {
    const auto values = column<double>(points);
    return to_numpy(without_gil([&] { return keypoint_boxes(values, points_per_row, threads); }));
  });
}

}  // namespace boxscore
