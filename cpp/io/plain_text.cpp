#include "io/plain_text.hpp"

#include <charconv>
#include <cmath>
#include <sstream>

namespace boxscore {
namespace {

constexpr size_t kLongestNumber = 400;

// Up to 15 digits and their power of ten are exact, so one division rounds correctly.
bool parse_short_decimal(std::string_view text, double& out) {
  constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (text.size() > 15) return false;
  std::int64_t digits = 0;
  size_t point = text.npos;
  for (size_t i = 0; i < text.size(); ++i) {
    if (const auto digit = static_cast<unsigned>(text[i] - '0'); digit < 10) {
      digits = digits * 10 + digit;
    } else if (text[i] == '.' && point == text.npos && text.size() > 1) {
      point = i;
    } else {
      return false;
    }
  }
  out = static_cast<double>(digits) / kPowers[point == text.npos ? 0 : text.size() - 1 - point];
  return true;
}

}  // namespace

bool parse_number(std::string_view text, double& out) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty() || text.size() > kLongestNumber) return false;
  if (parse_short_decimal(text, out)) return true;
  char copy[kLongestNumber];
  const char* const end = std::ranges::replace_copy(text, copy, ',', '.').out;
#ifdef __cpp_lib_to_chars
  const auto [stop, error] = std::from_chars(copy, end, out);
  return stop == end && error == std::errc();
#else
  std::istringstream stream(std::string(copy, text.size()));
  stream.imbue(std::locale::classic());
  return end != copy && stream >> out && stream.eof();
#endif
}

std::string in_quotes(std::string_view text) {
  return "'" + std::string(text.substr(0, 60)) + (text.size() > 60 ? "...'" : "'");
}

std::string_view utf8_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    throw InputError("the text is UTF-16; save the file as UTF-8");
  }
  return bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace boxscore
