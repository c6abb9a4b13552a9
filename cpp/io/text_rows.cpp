#include "io/text_rows.hpp"

#include <cmath>

#include "io/plain_text.hpp"

namespace boxscore {
namespace {

constexpr size_t kFewestWords = 5;  // a label and a box

using Words = Buffer<std::string_view>;

void split_at(std::string_view line, char separator, Words& words) {
  words.clear();
  for (size_t begin = 0; begin <= line.size();) {
    const size_t end = std::min(line.find(separator, begin), line.size());
    words.push_back(trimmed(line.substr(begin, end - begin)));
    begin = end + 1;
  }
  while (!words.empty() && words.back().empty()) words.resize(words.size() - 1);
}

// Where spaces separate enough words, a comma inside one is a decimal comma.
void split(std::string_view line, Words& words) {
  if (line.find(';') != line.npos) return split_at(line, ';', words);
  words.clear();
  bool ends_in_comma = false;
  for (const char *at = line.data(), *const end = at + line.size(); at != end;) {
    const char* const begin = at;
    while (at != end && !is_blank(*at)) ++at;
    words.push_back({begin, at});
    ends_in_comma = ends_in_comma || (words.size() > 1 && at[-1] == ',');
    while (at != end && is_blank(*at)) ++at;
  }
  if ((words.size() < kFewestWords || ends_in_comma) && line.find(',') != line.npos) {
    split_at(line, ',', words);
  }
}

void add_row(std::span<std::string_view> words, TextRows& rows) {
  const bool difficult = words.size() > 1 && equal_ignoring_case(words.back(), "difficult");
  if (difficult) words = words.first(words.size() - 1);
  double* const numbers = rows.numbers.extend(words.size() - 1);
  size_t first = words.size();
  while (first > 1 && parse_number(words[first - 1], numbers[first - 2])) {
    if (!std::isfinite(numbers[--first - 1])) {
      throw InputError("expected a finite number, got " + in_quotes(words[first]));
    }
  }
  const size_t count = words.size() - first;
  if (count < kFewestWords - 1) {
    throw InputError("expected a label and at least 4 numbers, got " +
                     in_quotes({words.front().data(), words.back().data() + words.back().size()}));
  }
  std::memmove(numbers, numbers + first - 1, count * sizeof(double));
  rows.numbers.resize(rows.numbers.size() - (first - 1));
  std::string_view label(words[0].data(), words[first - 1].data() + words[first - 1].size());
  if (label.size() > 1 && label.front() == '"' && label.back() == '"') {
    label = label.substr(1, label.size() - 2);
  }
  rows.labels.codes.push_back(rows.labels.table.code_of(Key::Type::kText, label));
  rows.counts.push_back(static_cast<Index>(count));
  rows.difficult.push_back(difficult);
}

}  // namespace

void parse_text_rows(std::string_view text, TextRows& rows) {
  const size_t before = rows.counts.size();
  const char line_end = text.find('\n') == text.npos ? '\r' : '\n';
  Words words;
  for (Index number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find(line_end), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.starts_with('#')) continue;
    split(line, words);
    if (words.empty()) continue;
    try {
      add_row(words, rows);
    } catch (const InputError& error) {
      throw located("line " + std::to_string(number), error);
    }
    rows.lines.push_back(number);
    if (number % (1 << 16) == 0) check_interrupt();
  }
  rows.file_rows.push_back(static_cast<Index>(rows.counts.size() - before));
}

TextRows read_text_rows(const std::vector<std::string>& paths, int threads) {
  TextRows all;
  for (TextRows& finished : parse_files(paths, all, threads, parse_text_rows)) {
    const TextRows part = std::move(finished);
    all.labels.append(part.labels);
    all.numbers.append(part.numbers);
    all.counts.append(part.counts);
    all.lines.append(part.lines);
    all.difficult.append(part.difficult);
    all.file_rows.append(part.file_rows);
  }
  return all;
}

}  // namespace boxscore
