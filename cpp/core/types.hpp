// The index and error types that every layer shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>

namespace boxscore {

using std::size_t;

// A row, an image or a class. Four bytes keep the per-prediction columns small.
using Index = std::uint32_t;
inline constexpr Index kNone = std::numeric_limits<Index>::max();

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

template <class T>
using Column = std::span<const T>;

struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

// The user's data is at fault. Each layer that knows more of the location adds it in front.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline InputError located(const std::string& where, const InputError& error) {
  return InputError(where + ": " + error.what());
}

inline std::string record_name(size_t row) {
  return "record " + std::to_string(row);
}

constexpr size_t ceil_div(size_t count, size_t step) {
  return (count + step - 1) / step;
}

}  // namespace boxscore
