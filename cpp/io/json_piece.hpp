// Parses one piece of a COCO text, after bracketing it into a whole JSON document.
#pragma once

#include <memory>

#include "io/json_cuts.hpp"
#include "io/tables.hpp"

namespace boxscore {

// The list that a cut lies in.
enum class Section { kAnnotations, kImages, kCategories, kOther };

struct JsonText {
  Source source;
  JsonLayout layout;
  size_t start;  // of the first bracket
  Wanted wanted;
  bool keep_extras;  // keep the text of annotations that hold more than the columns do
};

struct Piece {
  Range range;
  Section first_section = Section::kAnnotations;
  Section last_section = Section::kAnnotations;
  std::vector<Section> opened;  // the lists that begin in this piece
  Annotations annotations;
  Images images;
  std::vector<std::string> categories;  // the JSON text of each
  std::string extras;                   // the annotations as a JSON list, if they are to be kept
  std::optional<std::string> error;     // about the record after those that were read
};

// Holds scratch memory, so keep one for each thread.
class PieceParser {
 public:
  explicit PieceParser(const JsonText& text);
  ~PieceParser();

  void parse(Range range, Section section, Piece& piece);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace boxscore
