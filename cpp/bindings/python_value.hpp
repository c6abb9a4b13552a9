// Python objects as the record reader wants them (see io/records.hpp).
//
// Built-in types are read directly. Anything with `tolist`, such as a NumPy scalar or array or a
// tensor, is read as what that returns.
#pragma once

#include "bindings/convert.hpp"
#include "io/records.hpp"

namespace boxscore {

class PythonValue {
 public:
  explicit PythonValue(py::handle object) : object_(py::reinterpret_borrow<py::object>(object)) {}

  ValueType type() {
    PyObject* const object = object_.ptr();
    if (PyList_Check(object) || PyTuple_Check(object)) return ValueType::kList;
    if (PyDict_Check(object)) return ValueType::kObject;
    if (object == Py_None) return ValueType::kNull;
    if (PyBool_Check(object)) return ValueType::kBoolean;
    if (PyUnicode_Check(object) || PyBytes_Check(object)) return ValueType::kText;
    if (PyLong_Check(object) || PyFloat_Check(object)) return ValueType::kNumber;
    return simplify() ? type() : ValueType::kOther;
  }

  bool integer(std::int64_t& out) {
    if (!PyLong_CheckExact(object_.ptr()) && !(is_number() && PyLong_Check(object_.ptr())))
      return false;
    int overflow = 0;
    out = PyLong_AsLongLongAndOverflow(object_.ptr(), &overflow);
    return overflow == 0;
  }

  bool number(double& out) {
    if (!PyFloat_CheckExact(object_.ptr()) && !is_number()) return false;
    if (PyFloat_Check(object_.ptr())) {
      out = PyFloat_AS_DOUBLE(object_.ptr());
    } else if (out = PyLong_AsDouble(object_.ptr()); out == -1 && PyErr_Occurred()) {
      PyErr_Clear();
      out = kInfinity;
    }
    return true;
  }

  bool boolean() { return object_.ptr() == Py_True; }

  std::string_view text() {
    if (PyUnicode_Check(object_.ptr())) {
      if (PyUnicode_IS_COMPACT_ASCII(object_.ptr())) return ascii(object_.ptr());
      object_ = object_.attr("encode")("utf-8", "surrogatepass");
    }
    return {PyBytes_AS_STRING(object_.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(object_.ptr()))};
  }

  std::string digits() {
    return PyLong_CheckExact(object_.ptr()) ? std::string(py::str(object_)) : "";
  }

  template <class Visit>
  bool items(Visit&& visit) {
    if (type() != ValueType::kList) return false;
    for (py::ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object_.ptr()); ++i) {
      PythonValue item(PySequence_Fast_GET_ITEM(object_.ptr(), i));
      visit(item);
    }
    return true;
  }

  template <class Visit>
  bool fields(Visit&& visit) {
    if (type() != ValueType::kObject) return false;
    PyObject *name, *field;
    for (py::ssize_t at = 0; PyDict_Next(object_.ptr(), &at, &name, &field);) {
      if (!PyUnicode_Check(name)) continue;
      PythonValue key(name), value(field);
      visit(key.text(), value);
    }
    return true;
  }

  void skip() {}

  std::string describe() {
    if (type() == ValueType::kList) return "a list";
    if (type() == ValueType::kObject) return "a dict";
    return (type() == ValueType::kText ? "the string " : "") +
           std::string(py::repr(object_)).substr(0, 40);
  }

 private:
  static std::string_view ascii(PyObject* text) {
    return {static_cast<const char*>(PyUnicode_DATA(text)),
            static_cast<size_t>(PyUnicode_GET_LENGTH(text))};
  }

  bool is_number() { return type() == ValueType::kNumber; }

  [[gnu::noinline]] bool simplify() {
    if (std::exchange(simplified_, true)) return false;
    static PyObject* const kToList = PyUnicode_InternFromString("tolist");
    if (PyObject* const plain = PyObject_CallMethodNoArgs(object_.ptr(), kToList)) {
      object_ = py::reinterpret_steal<py::object>(plain);
      return true;
    }
    if (!PyErr_ExceptionMatches(PyExc_AttributeError)) throw py::error_already_set();
    PyErr_Clear();
    if (py::isinstance(object_, py::module_::import("collections.abc").attr("Mapping"))) {
      object_ = py::dict(object_);
    } else if (py::hasattr(object_, "__float__")) {
      object_ = py::float_(object_);
    }
    return true;
  }

  py::object object_;
  bool simplified_ = false;
};

}  // namespace boxscore
