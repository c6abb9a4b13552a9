// Copies each image's small arrays into the columns of a backlog (see scale/backlog.py).
#include "bindings/convert.hpp"

namespace boxscore {
namespace {

struct Target {
  py::handle name;
  py::array column;
  size_t row_bytes;
};

// No exponent is all ones.
template <class Bits>
bool all_finite(const char* bytes, size_t size, Bits exponent) {
  Bits carries = 0;
  for (size_t at = 0; at < size; at += sizeof(Bits)) {
    Bits bits;
    std::memcpy(&bits, bytes + at, sizeof bits);
    carries |= (bits & exponent) + (exponent & (~exponent + 1));
  }
  return carries >> (8 * sizeof(Bits) - 1) == 0;
}

template <size_t kRowBytes>
void gather(const char* from, py::ssize_t stride, size_t rows, char* to) {
  for (size_t row = 0; row < rows; ++row) {
    std::memcpy(to + row * kRowBytes, from + static_cast<py::ssize_t>(row) * stride, kRowBytes);
  }
}

// Takes columns cut from a wider table too. False for any other layout.
bool copy_rows(const py::array& array, size_t row_bytes, char* to) {
  const auto* const from = static_cast<const char*>(array.data());
  const auto rows = static_cast<size_t>(array.shape(0));
  if (array.flags() & py::array::c_style) {
    std::memcpy(to, from, rows * row_bytes);
    return true;
  }
  if (array.ndim() > 1 && array.strides(1) != array.itemsize()) return false;
  const auto copy = row_bytes == 4    ? gather<4>
                    : row_bytes == 8  ? gather<8>
                    : row_bytes == 16 ? gather<16>
                    : row_bytes == 32 ? gather<32>
                                      : nullptr;
  if (copy != nullptr) copy(from, array.strides(0), rows, to);
  return copy != nullptr;
}

// The number of rows, or -1 unless the record has just such an array as the column is.
py::ssize_t copy_array(py::handle record, Target& target, size_t first_row) {
  const py::handle value = PyDict_GetItem(record.ptr(), target.name.ptr());
  if (!value || Py_TYPE(value.ptr()) != Py_TYPE(target.column.ptr())) return -1;
  const auto array = py::reinterpret_borrow<py::array>(value);
  if (array.ndim() > 0 && array.shape(0) == 0) return 0;
  const auto bytes = static_cast<size_t>(array.nbytes());
  const bool fits = array.ndim() == target.column.ndim() &&
                    array.dtype().is(target.column.dtype()) &&
                    bytes == size_t(array.shape(0)) * target.row_bytes &&
                    first_row * target.row_bytes + bytes <= size_t(target.column.nbytes());
  if (!fits) return -1;
  char* const to = static_cast<char*>(target.column.mutable_data()) + first_row * target.row_bytes;
  return copy_rows(array, target.row_bytes, to) ? array.shape(0) : -1;
}

// The rows of each record; or None if they are not plain and finite, or there is no room.
py::object copy_records(const py::list& records, const py::dict& columns, size_t first_row) {
  std::vector<Target> targets;
  for (const auto [name, value] : columns) {
    const auto column = py::reinterpret_borrow<py::array>(value);
    targets.push_back({name, column, static_cast<size_t>(column.strides(0))});
  }
  py::list counts;
  size_t end = first_row;
  for (const py::handle record : records) {
    if (!PyDict_CheckExact(record.ptr())) return py::none();
    const py::ssize_t count = copy_array(record, targets[0], end);
    for (size_t i = 1; i < targets.size(); ++i) {
      if (copy_array(record, targets[i], end) != count) return py::none();
    }
    if (count < 0) return py::none();
    counts.append(count);
    end += static_cast<size_t>(count);
  }
  for (const Target& target : targets) {
    if (target.column.dtype().kind() != 'f') continue;
    const char* const bytes =
        static_cast<const char*>(target.column.data()) + first_row * target.row_bytes;
    const size_t size = (end - first_row) * target.row_bytes;
    const bool finite = target.column.itemsize() == 4
                            ? all_finite<std::uint32_t>(bytes, size, 0x7F800000)
                            : all_finite<std::uint64_t>(bytes, size, 0x7FF0000000000000);
    if (!finite) return py::none();
  }
  return counts;
}

}  // namespace

void bind_batches(py::module_& module) {
  module.def("copy_records", &copy_records);
}

}  // namespace boxscore
