// Where a JSON text can be cut into pieces: just after the separator between two records.
#pragma once

#include <optional>

#include "io/plain_text.hpp"

namespace boxscore {

enum class JsonLayout {
  kList,    // [record, ...]
  kObject,  // {"images": [record, ...], ...}
  kLines,   // a record on each line
};

// A guess from the bytes in `window` alone. It may lie inside a record, or even a string.
std::optional<size_t> likely_cut(const Source& source, JsonLayout layout, Range window);

// The first cut in `window`, found by following the text from `start`, which is a true cut unless
// it is the start of the text.
std::optional<size_t> exact_cut(const Source& source, JsonLayout layout, size_t start,
                                bool at_text_start, Range window);

}  // namespace boxscore
