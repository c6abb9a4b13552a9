// Views of a caller's float32 or float64 array, whatever its strides.
#pragma once

#include <array>
#include <cstring>

#include "core/types.hpp"

namespace boxscore {

struct Numbers {
  const char* data = nullptr;
  size_t rows = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;
  bool is_float32 = false;

  bool present() const { return data != nullptr; }
  const char* address(size_t row) const {
    return data + static_cast<std::ptrdiff_t>(row) * row_stride;
  }
  double operator[](size_t row) const {
    return is_float32 ? load<float>(address(row)) : load<double>(address(row));
  }
  std::array<double, 4> four(size_t row) const {
    return is_float32 ? load_four<float>(address(row)) : load_four<double>(address(row));
  }

 private:
  template <class T>
  static double load(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }
  template <class T>
  std::array<double, 4> load_four(const char* at) const {
    return {load<T>(at), load<T>(at + column_stride), load<T>(at + 2 * column_stride),
            load<T>(at + 3 * column_stride)};
  }
};

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

}  // namespace boxscore
