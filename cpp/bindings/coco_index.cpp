// The loop of `COCO.createIndex`, which frameworks run over every prediction.
#include "bindings/convert.hpp"

namespace boxscore {
namespace {

// `lists` is a defaultdict.
void append_at(const py::object& lists, py::handle key, py::handle value) {
  const py::object list = lists[key];
  if (PyList_Append(list.ptr(), value.ptr()) != 0) throw py::error_already_set();
}

// The annotations by id; fills `by_image` with them and `by_class`, unless None, with their images.
py::dict index_annotations(const py::object& annotations, const py::object& by_image,
                           const py::object& by_class) {
  const py::str id("id"), image_id("image_id"), category_id("category_id");
  py::dict by_id;
  for (const py::handle annotation : annotations) {
    const py::object image = annotation[image_id];
    const int has_id = PySequence_Contains(annotation.ptr(), id.ptr());
    if (has_id < 0) throw py::error_already_set();
    by_id[has_id ? py::object(annotation[id]) : py::none()] = annotation;
    append_at(by_image, image, annotation);
    if (!by_class.is_none()) append_at(by_class, py::object(annotation[category_id]), image);
  }
  return by_id;
}

}  // namespace

void bind_coco_index(py::module_& module) {
  module.def("index_annotations", &index_annotations);
}

}  // namespace boxscore
