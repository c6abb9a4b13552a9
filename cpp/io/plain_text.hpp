// What the readers of many small text files share.
#pragma once

#include <string_view>
#include <vector>

#include "core/parallel.hpp"
#include "io/source.hpp"

namespace boxscore {

inline bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline bool equal_ignoring_case(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? char(c + 32) : c; });
}

// Takes a point or a comma before the decimals. False if the whole text is not one number.
bool parse_number(std::string_view text, double& out);

// For a message: in quotes, and cut short.
std::string in_quotes(std::string_view text);

// Drops a byte order mark, and refuses UTF-16.
std::string_view utf8_text(std::string_view bytes);

// Gives each task a `Part` and calls `parse(text, part)` on its files. The parts are in order.
template <class Part, class Parse>
std::vector<Part> parse_files(const std::vector<std::string>& paths, const Part& blank, int threads,
                              Parse&& parse) {
  const size_t step = ceil_div(paths.size() + 1, 16 * static_cast<size_t>(threads));
  std::vector<Part> parts(ceil_div(paths.size(), step));
  parallel_slices(paths.size(), step, threads, [&](Range files) {
    Part part = blank.fresh();
    Buffer<char> bytes;
    FileReader reader;
    for (size_t file = files.begin; file < files.end; ++file) {
      try {
        reader.read(paths[file], bytes);
        parse(utf8_text({bytes.data(), bytes.size()}), part);
      } catch (const InputError& error) {
        throw located(paths[file], error);
      }
      if (file % 64 == 0) check_interrupt();
    }
    parts[files.begin / step] = std::move(part);
  });
  return parts;
}

}  // namespace boxscore
