#include "io/json_piece.hpp"

#include "core/dispatch.hpp"
#include "io/json_value.hpp"

namespace boxscore {
namespace {

// Turns the line ends between records into commas.
void join_lines(std::span<char> text) {
  char* const end = text.data() + text.size();
  char* line_end = nullptr;
  for (char* at = text.data(); at < end;) {
    if (is_blank(*at)) {
      ++at;
      continue;
    }
    if (line_end != nullptr) *line_end = ',';
    line_end = static_cast<char*>(std::memchr(at, '\n', static_cast<size_t>(end - at)));
    at = line_end != nullptr ? line_end : end;
  }
}

}  // namespace

struct PieceParser::State {
  const JsonText& text;
  Buffer<char> document;
  JsonTokens tokens;

  void bracket(Range range) {
    const bool is_object = text.layout == JsonLayout::kObject;
    const bool is_lines = text.layout == JsonLayout::kLines;
    const auto add = [&](std::string_view part) { document.append(part); };
    document.clear();
    document.reserve(range.size() + 8 + JsonTokens::kPadding);
    if (is_lines || range.begin != text.start) add(is_object ? "{\"\":[" : "[");
    char* const body = document.extend(range.size());
    text.source.read(range, body);
    if (is_lines) {
      join_lines({body, range.size()});
      add("]");
    } else if (range.end != text.source.size()) {
      document.back() = ']';  // in place of the comma
      if (is_object) add("}");
    }
    std::fill_n(document.end(), JsonTokens::kPadding, ' ');
  }

  bool read_annotations(JsonValue& list, Annotations& table) const {
    bool is_list = false;
    vectorised([&] {
      const Wanted wanted = text.wanted;
      is_list = list.items([&](JsonValue& record) { read_annotation(record, wanted, table); });
    });
    return is_list;
  }

  void read_section(JsonValue& list, Section section, Piece& piece) const {
    piece.last_section = section;
    const char* const begin = list.start();
    bool is_list = true;
    switch (section) {
      case Section::kAnnotations:
        is_list = read_annotations(list, piece.annotations);
        if (text.keep_extras && !piece.annotations.lossless) piece.extras.assign(begin, list.end());
        break;
      case Section::kImages:
        is_list = list.items([&](JsonValue& record) { read_image(record, piece.images); });
        break;
      case Section::kCategories:
        is_list = list.items([&](JsonValue& record) {
          if (record.type() != ValueType::kObject) records::refuse("an object", record);
          const char* const record_begin = record.start();
          record.skip();
          piece.categories.emplace_back(record_begin, record.end());
        });
        break;
      case Section::kOther:
        list.skip();
    }
    if (!is_list && !records::skip_null(list)) records::refuse("a list of records", list);
  }

  Section section_named(std::string_view name) const {
    if (name == "annotations" || (text.wanted.scores && name == "detections")) {
      return Section::kAnnotations;
    }
    if (name == "images") return Section::kImages;
    return name == "categories" ? Section::kCategories : Section::kOther;
  }

  void read_document(Piece& piece) {
    if (text.layout == JsonLayout::kObject && piece.range.begin == text.start) {
      piece.last_section = Section::kOther;
    }
    tokens.index({document.data(), document.size()});
    JsonValue root(tokens);
    if (text.layout != JsonLayout::kObject) {
      read_section(root, Section::kAnnotations, piece);
    } else {
      bool continues = piece.range.begin != text.start;
      root.fields([&](std::string_view name, JsonValue& value) {
        if (!continues) piece.opened.push_back(section_named(name));
        read_section(value, continues ? piece.first_section : piece.opened.back(), piece);
        continues = false;
      });
    }
    if (root.end() != document.end()) throw InputError("not valid JSON: more text follows the end");
  }
};

PieceParser::PieceParser(const JsonText& text) : state_(new State{text, {}, {}}) {}
PieceParser::~PieceParser() = default;

void PieceParser::parse(Range range, Section section, Piece& piece) {
  piece.range = range;
  piece.first_section = piece.last_section = section;
  piece.opened.clear();
  piece.annotations.clear();
  piece.images.clear();
  piece.categories.clear();
  piece.extras.clear();
  piece.error.reset();
  try {
    state_->bracket(range);
    state_->read_document(piece);
  } catch (const InputError& error) {
    piece.error = error.what();
  }
}

}  // namespace boxscore
