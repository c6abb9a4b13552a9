// Whole columns of masks, and the single masks of pycocotools' `mask` module.
#include <vector>

#include "bindings/python_value.hpp"
#include "core/parallel.hpp"
#include "geometry/box_geometry.hpp"
#include "geometry/mask_geometry.hpp"

namespace boxscore {
namespace {

constexpr size_t kPixelsPerTask = 1 << 22;

py::dict rle_dict(Column<Index> edges, MaskSize size) {
  py::list sides(2);
  sides[0] = size.height;
  sides[1] = size.width;
  return py::dict("size"_a = sides, "counts"_a = py::bytes(edges_to_text(edges, size)));
}

// Each is an RLE, or a list of polygons in an image of the given size.
void read_segmentations(py::handle segmentations, MaskSize image, MaskColumns& table) {
  PythonValue list(segmentations);
  const bool is_list = list.items([&](PythonValue& item) {
    table.masks.push_back(records::read_mask(item, table));
    if (table.masks.back().form == MaskForm::kAbsent) records::refuse("a mask", item);
    if (table.masks.back().form == MaskForm::kPolygons) table.masks.back().size = image;
  });
  if (!is_list) records::refuse("a list of masks", list);
}

template <class Visit>
void each_mask(py::handle segmentations, MaskSize image, Visit&& visit) {
  MaskColumns table;
  read_segmentations(segmentations, image, table);
  MaskDecoder decoder;
  DecodedMask mask;
  for (size_t i = 0; i < table.masks.size(); ++i) {
    mask.size = table.masks[i].size;
    decoder.decode({table.masks, table.mask_data}, i, mask.edges);
    visit(mask);
  }
}

std::vector<DecodedMask> decode_all(py::handle segmentations, MaskSize image = {}) {
  std::vector<DecodedMask> masks;
  each_mask(segmentations, image, [&](DecodedMask& mask) { masks.push_back(std::move(mask)); });
  return masks;
}

MaskSize common_size(const std::vector<DecodedMask>& masks) {
  for (const DecodedMask& mask : masks) {
    if (mask.size != masks[0].size) {
      throw InputError("the masks differ in size: " + masks[0].size.describe() + " and " +
                       mask.size.describe());
    }
  }
  return masks.empty() ? MaskSize() : masks[0].size;
}

// `pixels` is (masks, height, width). Each mask may lie row by row or column by column.
py::list encode(py::array_t<std::uint8_t, 0> pixels, int threads) {
  const MaskSize size = checked_size(double(pixels.shape(1)), double(pixels.shape(2)));
  const bool by_column = pixels.strides(1) == 1 && pixels.strides(2) == pixels.shape(1);
  if (!by_column) pixels = py::array_t<std::uint8_t, py::array::c_style>::ensure(pixels);
  const std::uint8_t* const first = pixels.data();
  const py::ssize_t stride = pixels.strides(0);
  std::vector<Edges> masks(static_cast<size_t>(pixels.shape(0)));
  without_gil([&] {
    parallel_slices(
        masks.size(), ceil_div(kPixelsPerTask, size.pixels() + 1), threads, [&](Range part) {
          for (size_t i = part.begin; i < part.end; ++i) {
            const Column<std::uint8_t> mask(first + py::ssize_t(i) * stride, size.pixels());
            by_column ? edges_from_columns(mask, masks[i]) : edges_from_rows(mask, size, masks[i]);
          }
        });
  });
  py::list rles;
  for (const Edges& edges : masks) rles.append(rle_dict(edges, size));
  return rles;
}

auto decode(py::handle rles) {
  const auto masks = decode_all(rles);
  const MaskSize size = common_size(masks);
  py::array_t<std::uint8_t> pixels = py::module_::import("numpy").attr("zeros")(
      py::make_tuple(size.height, size.width, masks.size()), "uint8", "F");
  for (size_t i = 0; i < masks.size(); ++i)
    paint(masks[i].edges, pixels.mutable_data() + i * size.pixels());
  return pixels;
}

py::dict merge(py::handle rles, bool intersect) {
  auto masks = decode_all(rles);
  const MaskSize size = common_size(masks);
  if (masks.empty())
    return py::dict("size"_a = py::list(py::make_tuple(0, 0)), "counts"_a = py::bytes());
  Edges merged;
  for (size_t i = 1; i < masks.size(); ++i) {
    combine(masks[0].edges, masks[i].edges, intersect, merged);
    std::swap(masks[0].edges, merged);
  }
  return rle_dict(masks[0].edges, size);
}

Buffer<std::uint8_t> crowd_flags(py::handle flags, size_t objects) {
  Buffer<std::uint8_t> crowds;
  PythonValue(flags).items([&](PythonValue& flag) { crowds.push_back(records::is_set(flag)); });
  if (crowds.size() != objects) throw InputError("iscrowd: expected a flag for each object");
  return crowds;
}

// Callers ask for a few boxes at a time, where making arrays of them would take most of the time.
auto listed_box_iou(py::handle found, py::handle wanted, py::handle covering) {
  const auto read = [](py::handle list, Buffer<double>& numbers) {
    PythonValue(list).items([&](PythonValue& box) {
      if (!records::read_box(box, numbers.extend(4))) records::refuse("4 numbers", box);
    });
    return Boxes{{reinterpret_cast<const char*>(numbers.data()), numbers.size() / 4, 32, 8}};
  };
  Buffer<double> first, second;
  const Boxes rows = read(found, first), columns = read(wanted, second);
  const auto crowds = crowd_flags(covering, columns.values.rows);
  py::array_t<double> matrix({rows.values.rows, columns.values.rows});
  box_iou_matrix(rows, columns, crowds, {.from_sizes = true}, matrix.mutable_data(), 1);
  return matrix;
}

auto mask_iou(py::handle found, py::handle wanted, py::handle covering) {
  const auto rows = decode_all(found), columns = decode_all(wanted);
  const auto crowds = crowd_flags(covering, columns.size());
  py::array_t<double, py::array::f_style> matrix({rows.size(), columns.size()});
  double* const out = matrix.mutable_data();
  without_gil([&] { mask_iou_matrix(rows, columns, crowds, out); });
  return matrix;
}

}  // namespace

void bind_masks(py::module_& module) {
  module.def("read_masks", [](py::handle segmentations) {
    MaskColumns table;
    read_segmentations(segmentations, {}, table);
    return py::make_tuple(to_numpy<std::uint8_t>(std::move(table.masks)),
                          to_numpy(std::move(table.mask_data)));
  });
  module.def("measure_masks", [](py::handle column, bool with_boxes, int threads) {
    const Masks masks = masks_from(column);
    Buffer<double> boxes(with_boxes ? 4 * masks.records.size() : 0);
    auto extents = without_gil([&] { return measure_masks(masks, boxes.data(), threads); });
    return py::make_tuple(to_numpy<Index>(std::move(extents)), to_numpy(std::move(boxes)));
  });
  module.def("check_masks", [](py::handle masks) { check_masks(masks_from(masks)); });
  module.def("take_masks", [](py::handle column_of_masks, py::handle rows) {
    auto [records, data] = take_masks(masks_from(column_of_masks), column<Index>(rows));
    return py::make_tuple(to_numpy<std::uint8_t>(std::move(records)), to_numpy(std::move(data)));
  });
  module.def("find_stray_polygons",
             [](py::handle masks) { return to_numpy(find_stray_polygons(masks_from(masks))); });

  module.def("rle_encode", &encode);
  module.def("rle_decode", &decode);
  module.def("rle_merge", &merge);
  module.def("listed_box_iou", &listed_box_iou);
  module.def("rle_iou", &mask_iou);
  module.def("rle_compress", [](py::handle segmentations, double height, double width) {
    py::list rles;
    for (const DecodedMask& mask : decode_all(segmentations, checked_size(height, width))) {
      rles.append(rle_dict(mask.edges, mask.size));
    }
    return rles;
  });
  module.def("rle_areas", [](py::handle rles) {
    Buffer<Index> areas;
    each_mask(rles, {}, [&](const DecodedMask& mask) {
      areas.push_back(static_cast<Index>(mask_area(mask.edges)));
    });
    return to_numpy(std::move(areas));
  });
  module.def("rle_boxes", [](py::handle rles) {
    Buffer<double> boxes;
    each_mask(rles, {},
              [&](const DecodedMask& mask) { boxes.append(bounding_xywh(mask.edges, mask.size)); });
    return to_numpy(std::move(boxes));
  });
}

}  // namespace boxscore
