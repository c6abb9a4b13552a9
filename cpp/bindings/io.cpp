#include "bindings/python_value.hpp"
#include "io/arrays.hpp"
#include "io/json_reader.hpp"

namespace boxscore {
namespace {

constexpr size_t kSampleRecords = 1024;  // to estimate the columns' sizes from
constexpr size_t kRecordsBetweenPolls = 1 << 16;

Wanted wanted_from(py::handle wanted) {
  const auto flag = [&](const char* name) { return wanted.attr(name).cast<bool>(); };
  return {flag("scores"), flag("areas"), flag("masks"), flag("keypoints")};
}

py::dict annotations_dict(Annotations&& table) {
  return py::dict(
      "images"_a = to_python(std::move(table.images)),
      "classes"_a = to_python(std::move(table.classes)),
      "boxes"_a = to_numpy(std::move(table.boxes)), "scores"_a = to_numpy(std::move(table.scores)),
      "areas"_a = to_numpy(std::move(table.areas)), "ids"_a = to_numpy(std::move(table.ids)),
      "flags"_a = to_numpy(std::move(table.flags)),
      "masks"_a = to_numpy<std::uint8_t>(std::move(table.masks)),
      "mask_data"_a = to_numpy(std::move(table.mask_data)),
      "keypoint_counts"_a = to_numpy(std::move(table.keypoint_counts)),
      "keypoints"_a = to_numpy(std::move(table.keypoints)), "without_box"_a = table.without_box);
}

py::dict images_dict(Images&& table) {
  const auto labels = [](ImageLabels& list) {
    return py::make_tuple(to_numpy(std::move(list.rows)), to_python(std::move(list.classes)));
  };
  py::list names(table.size());
  for (size_t i = 0; i < table.size(); ++i) names[i] = to_python(table.file_names[i]);
  return py::dict("ids"_a = to_python(std::move(table.ids)),
                  "sizes"_a = to_numpy(std::move(table.sizes)), "file_names"_a = names,
                  "absent"_a = labels(table.absent), "present"_a = labels(table.present),
                  "incomplete"_a = labels(table.incomplete));
}

py::dict read_json(JsonReader& reader, size_t bytes, size_t piece_bytes, int threads) {
  JsonContent content = without_gil([&] { return reader.read(bytes, piece_bytes, threads); });
  py::list categories, extras;
  for (const std::string& category : content.categories) categories.append(py::bytes(category));
  for (auto& [first_row, text] : content.extras) {
    extras.append(py::make_tuple(first_row, py::bytes(std::exchange(text, {}))));
  }
  return py::dict("annotations"_a = annotations_dict(std::move(content.annotations)),
                  "images"_a = images_dict(std::move(content.images)), "categories"_a = categories,
                  "extras"_a = extras);
}

template <class Read>
void each_record(py::handle list, Read&& read) {
  size_t row = 0;
  PythonValue value(list);
  const bool is_list = value.items([&](PythonValue& record) {
    try {
      read(record);
    } catch (const InputError& error) {
      throw located(record_name(row), error);
    }
    if (++row % kRecordsBetweenPolls == 0 && PyErr_CheckSignals() != 0)
      throw py::error_already_set();
  });
  if (!is_list) records::refuse("a list of records", value);
}

py::dict read_annotations(py::handle list, py::handle wanted_fields) {
  const Wanted wanted = wanted_from(wanted_fields);
  const auto count = static_cast<double>(py::len_hint(list));
  Annotations table;
  each_record(list, [&](PythonValue& record) {
    read_annotation(record, wanted, table);
    if (table.size() == kSampleRecords) table.reserve(count / kSampleRecords);
  });
  table.pad();
  return annotations_dict(std::move(table));
}

py::dict read_images(py::handle list) {
  Images table;
  each_record(list, [&](PythonValue& record) { read_image(record, table); });
  return images_dict(std::move(table));
}

py::tuple encode_keys(py::handle list) {
  KeyColumn keys;
  each_record(list,
              [&](PythonValue& key) { keys.codes.push_back(records::key_code(key, keys.table)); });
  return to_python(std::move(keys));
}

py::array look_up(const py::list& keys, const py::dict& positions) {
  Buffer<Index> found(keys.size());
  for (size_t i = 0; i < found.size(); ++i) {
    PyObject* const position = PyDict_GetItemWithError(positions.ptr(), py::object(keys[i]).ptr());
    found[i] = position != nullptr ? static_cast<Index>(PyLong_AsSize_t(position)) : kNone;
    if (found[i] == kNone && PyErr_Occurred()) throw py::error_already_set();
  }
  return to_numpy(std::move(found));
}

IdColumn id_column(py::handle ids, const char* name) {
  if (!py::array_t<std::int64_t>::check_(ids)) return {numbers(ids), false, name};
  return {strided(py::reinterpret_borrow<py::array>(ids)), true, name};
}

py::dict check(size_t rows, py::handle images, py::handle classes, py::handle boxes,
               py::handle scores, bool copy, int threads) {
  const ArrayColumns columns{rows, id_column(images, "image_id"), id_column(classes, "category_id"),
                             numbers(boxes), numbers(scores)};
  CheckedArrays checked = without_gil([&] { return check_arrays(columns, copy, threads); });
  return py::dict("images"_a = to_python(std::move(checked.images)),
                  "classes"_a = to_python(std::move(checked.classes)),
                  "boxes"_a = to_numpy(std::move(checked.boxes)),
                  "scores"_a = to_numpy(std::move(checked.scores)),
                  "fingerprint"_a = checked.fingerprint);
}

py::tuple encode_ids(const py::array& ids, const std::string& name, int threads) {
  ArrayColumns columns;
  columns.rows = static_cast<size_t>(ids.size());
  columns.classes = id_column(ids, name.c_str());
  return to_python(without_gil([&] { return check_arrays(columns, false, threads).classes; }));
}

// A (descriptor, size) pair or an array of bytes.
Source source_from(py::handle source) {
  if (!py::isinstance<py::tuple>(source)) {
    const auto bytes = column<std::uint8_t>(source);
    return Source({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  const auto [descriptor, size] = source.cast<std::pair<int, size_t>>();
  return {descriptor, size};
}

}  // namespace

void bind_io(py::module_& module) {
  py::class_<JsonReader>(module, "JsonReader")
      .def(py::init([](py::handle source, py::handle wanted, bool keep_extras, bool lines) {
             return std::make_unique<JsonReader>(source_from(source), wanted_from(wanted),
                                                 keep_extras, lines);
           }),
           py::keep_alive<1, 2>())
      .def("read", &read_json)
      .def_property_readonly("position", &JsonReader::position)
      .def_property_readonly("finished", &JsonReader::finished)
      .def("has", [](const JsonReader& reader, py::handle name) {
        return reader.has(named<Section>(name, {"annotations", "images", "categories"}));
      });
  module.def("read_bytes", [](py::handle file, int threads) {
    const Source source = source_from(file);
    return to_numpy<std::uint8_t>(without_gil([&] { return source.read_all(threads); }));
  });
  module.def("read_annotations", &read_annotations);
  module.def("read_images", &read_images);
  module.def("encode_keys", &encode_keys);
  module.def("look_up", &look_up);
  module.def("encode_ids", &encode_ids);
  module.def("check_arrays", &check);
}

}  // namespace boxscore
