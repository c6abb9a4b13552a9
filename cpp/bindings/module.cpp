#include "bindings/convert.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"

namespace boxscore {
namespace {

PyObject* input_error = nullptr;

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    // The message may quote a file that is not text.
    PyErr_SetObject(input_error, py::bytes(error.what()).attr("decode")("utf-8", "replace").ptr());
  }
}

void check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  input_error =
      py::object(py::module_::import("boxscore.errors").attr("InputError")).release().ptr();
  py::register_local_exception_translator(&translate);
  set_interrupt_check(&check_signals);

  module.def("instruction_sets", [] {
    py::list names;
    for (const std::string& name : instruction_set_names()) names.append(name);
    return names;
  });
  module.def("use_instruction_set", &use_instruction_set);
  bind_io(module);
  bind_batches(module);
  bind_coco_index(module);
  bind_text(module);
  bind_geometry(module);
  bind_masks(module);
  bind_engine(module);
  bind_eval_images(module);
}

}  // namespace boxscore
