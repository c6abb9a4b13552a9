// Lines of a label and some numbers, as in YOLO, VOC results and per-image text.
#pragma once

#include <vector>

#include "core/keys.hpp"

namespace boxscore {

struct TextRows {
  KeyColumn labels;  // all before the numbers, and at least the first word
  Buffer<double> numbers;
  Buffer<Index> counts;  // of each row's numbers
  Buffer<Index> lines;
  Buffer<std::uint8_t> difficult;  // the row ends with that word
  Buffer<Index> file_rows;         // how many rows each file has

  TextRows fresh() const { return {}; }
};

// Words are separated by semicolons if a line has any, and else by spaces or commas. Blank lines
// and those that start with # are skipped.
void parse_text_rows(std::string_view text, TextRows& rows);

TextRows read_text_rows(const std::vector<std::string>& paths, int threads);

}  // namespace boxscore
