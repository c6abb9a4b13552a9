#pragma once

#include <array>

#include "core/types.hpp"

namespace boxscore {

// Adds in the order that numpy.sum does, which the references' last bits depend on.
inline double numpy_sum(Column<double> values) {
  constexpr size_t kWays = 8;
  constexpr size_t kLongestRun = 128;
  const size_t count = values.size();
  if (count > kLongestRun) {
    const size_t half = count / 2 / kWays * kWays;
    return numpy_sum(values.first(half)) + numpy_sum(values.subspan(half));
  }
  std::array<double, kWays> part{};
  const size_t whole = count / kWays * kWays;
  for (size_t i = 0; i < whole; ++i) part[i % kWays] += values[i];
  double sum =
      ((part[0] + part[1]) + (part[2] + part[3])) + ((part[4] + part[5]) + (part[6] + part[7]));
  for (size_t i = whole; i < count; ++i) sum += values[i];
  return sum;
}

}  // namespace boxscore
