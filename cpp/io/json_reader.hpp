// Reads a COCO text into columns, in parallel and without a buffer the size of the file.
//
// Threads parse pieces between guessed cuts, and the pieces are then taken in order. A piece that
// starts at a true cut and parses must also end at one, so each piece proves the next one's start.
// Where a guess was wrong, the text is followed exactly until the two agree again.
#pragma once

#include <array>
#include <atomic>

#include "io/json_piece.hpp"

namespace boxscore {

struct JsonContent {
  struct Extras {
    size_t first_row;
    std::string text;
  };

  Annotations annotations;
  Images images;
  std::vector<std::string> categories;
  std::vector<Extras> extras;
};

class JsonReader {
 public:
  JsonReader(const Source& source, const Wanted& wanted, bool keep_extras, bool lines);

  // The records in the next `bytes` or so of the text.
  JsonContent read(size_t bytes, size_t piece_bytes, int threads);

  size_t position() const { return position_; }
  bool finished() const { return position_ == text_.source.size(); }
  bool has(Section section) const { return opened_[static_cast<size_t>(section)]; }

 private:
  void take(Piece& piece, PieceParser& parser, size_t stop, JsonContent& content);
  void repair(Piece& piece, PieceParser& parser, size_t stop, JsonContent& content);
  void accept(Piece& piece, size_t stop, JsonContent& content);
  std::optional<size_t> next_cut(size_t at_least) const;
  [[noreturn]] void refuse(const Piece& piece) const;

  JsonText text_;
  size_t position_;
  std::atomic<Section> section_ = Section::kAnnotations;
  std::array<bool, 4> opened_{};
  std::array<size_t, 4> records_{};
};

}  // namespace boxscore
