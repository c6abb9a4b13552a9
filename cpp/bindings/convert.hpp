// Between Python objects and the core's views. Views borrow: the Python object must outlive them.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "core/keys.hpp"
#include "engine/groups.hpp"
#include "engine/outcomes.hpp"
#include "geometry/box.hpp"
#include "geometry/masks.hpp"
#include "geometry/similarity.hpp"

namespace boxscore {

namespace py = pybind11;
using namespace pybind11::literals;

void bind_io(py::module_& module);
void bind_batches(py::module_& module);
void bind_coco_index(py::module_& module);
void bind_text(py::module_& module);
void bind_geometry(py::module_& module);
void bind_masks(py::module_& module);
void bind_engine(py::module_& module);
void bind_eval_images(py::module_& module);

// A geometry together with the arrays that it reads.
struct BoundGeometry {
  Geometry geometry;
  py::tuple arrays;
};

template <class Work>
auto without_gil(Work&& work) {
  const py::gil_scoped_release released;
  return work();
}

// None is an empty column. Nothing is converted, since a converted copy would not live on.
template <class T>
Column<T> column(py::handle object) {
  if (object.is_none()) return {};
  bool fits = py::isinstance<py::array>(object);
  if constexpr (std::is_arithmetic_v<T>) fits = py::array_t<T>::check_(object);
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (!fits || !(array.flags() & py::array::c_style)) {
    throw py::type_error("the core needs a contiguous array of another type than " +
                         std::string(py::repr(object)));
  }
  return {static_cast<const T*>(array.data()), static_cast<size_t>(array.nbytes()) / sizeof(T)};
}

inline Numbers strided(const py::array& array) {
  return {static_cast<const char*>(array.data()), static_cast<size_t>(array.shape(0)),
          array.strides(0), array.ndim() > 1 ? array.strides(1) : 0, array.itemsize() == 4};
}

inline Numbers numbers(py::handle object) {
  if (object.is_none()) return {};
  if (!py::array_t<double>::check_(object) && !py::array_t<float>::check_(object)) {
    throw py::type_error("the core needs a float32 or float64 array");
  }
  return strided(py::reinterpret_borrow<py::array>(object));
}

template <class T>
T field(py::handle object, const char* name) {
  return object.attr(name).cast<T>();
}

// The position of a string among `names`, as an enum in the same order.
template <class Enum>
Enum named(py::handle object, std::initializer_list<std::string_view> names) {
  const auto found = std::ranges::find(names, object.cast<std::string>());
  if (found == names.end()) throw py::value_error("unknown name " + std::string(py::repr(object)));
  return static_cast<Enum>(found - names.begin());
}

inline Boxes boxes_from(py::handle pair) {
  return {numbers(pair[py::int_(0)]),
          named<BoxFormat>(pair[py::int_(1)], {"xywh", "xyxy", "cxcywh"})};
}

inline Coded coded_from(py::handle pair) {
  return {column<Index>(pair[py::int_(0)]), column<Index>(pair[py::int_(1)])};
}

inline Groups groups_from(py::handle triple) {
  return {column<Index>(triple[py::int_(0)]), column<Index>(triple[py::int_(1)]),
          column<Index>(triple[py::int_(2)])};
}

inline Masks masks_from(py::handle masks) {
  return {column<MaskRecord>(masks.attr("records")), column<std::uint8_t>(masks.attr("data"))};
}

inline Lanes lanes_from(py::handle layout) {
  return {field<size_t>(layout, "threshold_count"), field<size_t>(layout, "range_count")};
}

inline SizeCells cells_from(py::handle layout) {
  return {column<double>(layout.attr("bounds")), column<std::uint8_t>(layout.attr("in_range"))};
}

inline MatchColumns<Column> matches_from(py::handle outcomes) {
  return {column<Index>(outcomes.attr("match_predictions")),
          column<Index>(outcomes.attr("match_objects")), column<Word>(outcomes.attr("match_hits")),
          column<Word>(outcomes.attr("match_excused"))};
}

// Hands the memory over without a copy. `As` is the element type that NumPy sees.
template <class As = void, class T>
py::array to_numpy(Buffer<T>&& buffer) {
  using Element = std::conditional_t<std::is_void_v<As>, T, As>;
  const auto count = static_cast<py::ssize_t>(buffer.size() * sizeof(T) / sizeof(Element));
  if (count == 0) return py::array_t<Element>(0);
  auto owned = std::make_unique<Buffer<T>>(std::move(buffer));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Buffer<T>*>(held); });
  return py::array_t<Element>(count, reinterpret_cast<Element*>(owned.release()->data()), owner);
}

inline py::tuple to_python(OwnedGroups&& groups) {
  return py::make_tuple(to_numpy(std::move(groups.begins)), to_numpy(std::move(groups.ends)),
                        to_numpy(std::move(groups.order)));
}

// JSON may hold half of a surrogate pair, which Python's own reader keeps.
inline py::str to_python(std::string_view text) {
  PyObject* const decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<py::ssize_t>(text.size()), "surrogatepass");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

inline py::tuple to_python(KeyColumn&& keys) {
  py::list values(keys.table.keys().size());
  size_t at = 0;
  for (const Key& key : keys.table.keys()) {
    if (key.type == Key::Type::kInteger) {
      values[at++] = py::int_(key.integer);
    } else {
      const py::object text = to_python(key.text);
      values[at++] = key.type == Key::Type::kText ? text : py::int_(text);
    }
  }
  return py::make_tuple(to_numpy(std::move(keys.codes)), values);
}

}  // namespace boxscore
