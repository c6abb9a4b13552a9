#include "io/json_reader.hpp"

#include <mutex>

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kLongestRecord = size_t{256} << 20;
constexpr size_t kShortestSample = 16 << 10;  // to estimate the number of records from
constexpr std::array kSectionNames = {"annotations", "images", "categories"};

// The first byte at or after `at` that is not white space, or the end.
size_t skip_space(const Source& source, size_t at, char& found) {
  char block[4096];
  for (found = 0; at < source.size();) {
    const size_t count = std::min(sizeof block, source.size() - at);
    source.read({at, at + count}, block);
    const char* const first = std::find_if_not(block, block + count, is_blank);
    at += static_cast<size_t>(first - block);
    if (first != block + count) {
      found = *first;
      break;
    }
  }
  return at;
}

JsonText inspect(const Source& source, const Wanted& wanted, bool keep_extras, bool lines) {
  std::string head(std::min<size_t>(3, source.size()), ' ');
  source.read({0, head.size()}, head.data());
  char first;
  const size_t start = skip_space(source, head.size() - utf8_text(head).size(), first);
  if (lines) return {source, JsonLayout::kLines, start, wanted, keep_extras};
  if (start == source.size()) throw InputError("the file is empty");
  if (first != '[' && first != '{') {
    throw InputError("not valid JSON of COCO's kind: it starts with neither [ nor {");
  }
  return {source, first == '[' ? JsonLayout::kList : JsonLayout::kObject, start, wanted,
          keep_extras};
}

// Hands finished pieces on in order, without making a thread wait for its turn.
class PieceQueue {
 public:
  explicit PieceQueue(size_t count) : finished_(count) {}

  std::unique_ptr<Piece> blank() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty()) return std::make_unique<Piece>();
    auto piece = std::move(spare_.back());
    spare_.pop_back();
    return piece;
  }

  template <class Take>
  void finish(size_t number, std::unique_ptr<Piece> piece, Take&& take) {
    std::unique_lock lock(mutex_);
    finished_[number] = std::move(piece);
    // The next slot is empty while another thread is taking its piece, or has failed to.
    while (next_ < finished_.size() && finished_[next_]) {
      piece = std::move(finished_[next_]);
      lock.unlock();
      take(*piece);
      lock.lock();
      spare_.push_back(std::move(piece));
      ++next_;
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Piece>> finished_, spare_;
  size_t next_ = 0;
};

}  // namespace

JsonReader::JsonReader(const Source& source, const Wanted& wanted, bool keep_extras, bool lines)
    : text_(inspect(source, wanted, keep_extras, lines)), position_(text_.start) {
  opened_[static_cast<size_t>(Section::kAnnotations)] = text_.layout != JsonLayout::kObject;
}

JsonContent JsonReader::read(size_t bytes, size_t piece_bytes, int threads) {
  const size_t size = text_.source.size();
  const size_t begin = position_;
  const size_t stop = begin + std::min(bytes, size - begin);
  const auto guess = [&](size_t number) -> std::optional<size_t> {
    const size_t at = begin + number * piece_bytes;
    if (number == 0) return begin;
    if (at >= size) return size;
    return likely_cut(text_.source, text_.layout, {at, std::min(size, at + piece_bytes)});
  };

  JsonContent content;
  const size_t count = ceil_div(stop - begin, piece_bytes);
  PieceQueue queue(count);
  run_tasks(count, threads, [&](Tasks& tasks) {
    PieceParser parser(text_);
    while (const auto number = tasks.next()) {
      auto piece = queue.blank();
      piece->range = {};
      if (const auto first = guess(*number); first && *first < size) {
        size_t next = *number + 1;
        while (!(piece->range.end = guess(next).value_or(0))) ++next;
        piece->range.begin = *first;
        piece->error = "";
        // A guess at the section: it only changes a few times in a file.
        if (piece->range.size() <= kLongestRecord) parser.parse(piece->range, section_, *piece);
      }
      queue.finish(*number, std::move(piece),
                   [&](Piece& next) { take(next, parser, stop, content); });
    }
  });
  content.annotations.pad();
  return content;
}

void JsonReader::take(Piece& piece, PieceParser& parser, size_t stop, JsonContent& content) {
  const size_t end = piece.range.end;
  if (end <= position_) return;
  if (end - position_ <= kLongestRecord) {
    const bool section_is_right = position_ == text_.start || piece.first_section == section_;
    if (piece.range.begin != position_ || !section_is_right) {
      parser.parse({position_, end}, section_, piece);
    }
    if (!piece.error) return accept(piece, stop, content);
  }
  repair(piece, parser, stop, content);
}

std::optional<size_t> JsonReader::next_cut(size_t at_least) const {
  const size_t size = text_.source.size();
  const size_t limit = std::min(size, position_ + kLongestRecord);
  if (at_least < limit) {
    const bool at_start = position_ == text_.start;
    const auto cut = exact_cut(text_.source, text_.layout, position_, at_start, {at_least, limit});
    if (cut) return cut;
  }
  return limit == size ? std::optional(size) : std::nullopt;
}

// Either the piece's end is not a true cut, or the text is at fault.
void JsonReader::repair(Piece& piece, PieceParser& parser, size_t stop, JsonContent& content) {
  const size_t end = piece.range.end;
  if (const auto cut = next_cut(end)) {
    parser.parse({position_, *cut}, section_, piece);
    if (!piece.error) return accept(piece, stop, content);
  }
  // Going on one record at a time finds the first bad one, which simdjson may not point to.
  while (position_ < end) {
    const auto cut = next_cut(position_ + 1);
    if (cut) {
      parser.parse({position_, *cut}, section_, piece);
    } else {
      parser.parse({position_, position_ + 1}, section_, piece);
      piece.error = "a list, object or string is not closed within the limit of 256 MB";
    }
    if (piece.error) refuse(piece);
    accept(piece, stop, content);
  }
}

void JsonReader::accept(Piece& piece, size_t stop, JsonContent& content) {
  for (const Section section : piece.opened) {
    const auto number = static_cast<size_t>(section);
    if (std::exchange(opened_[number], true) && section != Section::kOther) {
      throw InputError(std::string("there are two lists of ") + kSectionNames[number]);
    }
  }
  Annotations& annotations = content.annotations;
  if (!piece.extras.empty())
    content.extras.push_back({annotations.size(), std::move(piece.extras)});
  const bool first_full_piece = annotations.size() < 2 * piece.annotations.size();
  annotations.append(piece.annotations);
  if (first_full_piece && piece.range.end < stop && piece.range.size() > kShortestSample) {
    const double pieces_left = double(stop - piece.range.end) / double(piece.range.size());
    const double share = double(piece.annotations.size()) / double(annotations.size());
    annotations.reserve(1.05 * (1 + pieces_left * share));
  }
  content.images.append(piece.images);
  for (std::string& category : piece.categories) content.categories.push_back(std::move(category));
  records_[0] += piece.annotations.size();
  records_[1] += piece.images.size();
  records_[2] += piece.categories.size();
  position_ = piece.range.end;
  section_ = piece.last_section;
}

void JsonReader::refuse(const Piece& piece) const {
  const auto section = static_cast<size_t>(piece.last_section);
  std::string where = "near byte " + std::to_string(position_);
  if (piece.last_section != Section::kOther) {
    const std::array read = {piece.annotations.size(), piece.images.size(),
                             piece.categories.size()};
    where = record_name(records_[section] + read[section]);
    if (text_.layout == JsonLayout::kObject) where = kSectionNames[section] + (" " + where);
  }
  throw InputError(where + ": " + *piece.error);
}

}  // namespace boxscore
