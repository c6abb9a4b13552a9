// Takes in columns that a caller holds as arrays: checks the numbers and encodes the ids.
#pragma once

#include "core/keys.hpp"
#include "core/numbers.hpp"

namespace boxscore {

// Ids as floats, which must be whole, or as int64 with the same strides.
struct IdColumn {
  Numbers values;
  bool is_integer = false;
  const char* name = "";
};

// Any of the columns may be absent.
struct ArrayColumns {
  size_t rows = 0;
  IdColumn images, classes;
  Numbers boxes, scores;
};

struct CheckedArrays {
  KeyColumn images, classes;
  Buffer<double> boxes, scores;   // only if a copy was asked for
  std::uint64_t fingerprint = 0;  // of the boxes and scores, to notice a later change
};

// Reads each row once, so that an N x 7 array passes through the cache only once.
CheckedArrays check_arrays(const ArrayColumns& columns, bool copy, int threads);

}  // namespace boxscore
