// simdjson's On-Demand values as the record reader wants them (see records.hpp).
//
// On-Demand checks only what it is asked for, compares keys without unescaping them, and rejects
// the NaN and Infinity that Python writes. This accepts the texts that Python's json does.
#pragma once

#include <simdjson.h>

#include "io/json_cuts.hpp"
#include "io/records.hpp"

namespace boxscore {

inline constexpr int kDeepestNesting = 200;

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_syntax(simdjson::error_code error) {
  switch (error) {
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::UTF8_ERROR:
      throw InputError("the text is not UTF-8; save the file in that encoding");
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
    case simdjson::UNCLOSED_STRING:
      throw InputError("not valid JSON: a list, object or string is not closed (is it cut short?)");
    case simdjson::TRAILING_CONTENT:
      throw InputError("not valid JSON: more text follows the end");
    case simdjson::UNESCAPED_CHARS:
    case simdjson::STRING_ERROR:
      throw InputError("not valid JSON: a string is not closed or holds a bad escape");
    default:
      throw InputError(
          "not valid JSON: a comma, colon, quote, bracket or value is wrong or missing");
  }
}

inline void require(simdjson::error_code error) {
  if (error) [[unlikely]] {
    refuse_syntax(error);
  }
}

class JsonValue {
 public:
  explicit JsonValue(simdjson::ondemand::value value) : value_(value) {}

  ValueType type() {
    switch (*start()) {
      case 'n':
        return ValueType::kNull;
      case 't':
      case 'f':
        return ValueType::kBoolean;
      case '"':
        return ValueType::kText;
      case '[':
        return ValueType::kList;
      case '{':
        return ValueType::kObject;
      default:
        return ValueType::kNumber;
    }
  }

  bool integer(std::int64_t& out) { return value_.get_int64().get(out) == simdjson::SUCCESS; }

  bool number(double& out) {
    return value_.get_double().get(out) == simdjson::SUCCESS || unusual_number(out);
  }

  bool boolean() {
    bool out = false;
    require(value_.get_bool().get(out));
    return out;
  }

  std::string_view text() {
    std::string_view out;
    require(value_.get_wobbly_string().get(out));
    return out;
  }

  std::string digits() {
    const std::string_view text = token();
    const bool whole = text.find_first_not_of("-0123456789") == text.npos && is_number(text);
    return whole ? std::string(text) : std::string();
  }

  template <class Visit>
  bool items(Visit&& visit) {
    if (*start() != '[') return false;
    simdjson::ondemand::array array;
    require(value_.get_array().get(array));
    for (auto element : array) {
      require(element.error());
      JsonValue item(element.value_unsafe());
      visit(item);
    }
    return true;
  }

  template <class Visit>
  bool fields(Visit&& visit) {
    if (*start() != '{') return false;
    simdjson::ondemand::object object;
    require(value_.get_object().get(object));
    for (auto member : object) {
      require(member.error());
      simdjson::ondemand::field& field = member.value_unsafe();
      std::string_view name = field.escaped_key();
      if (has_escape(name)) [[unlikely]] {
        require(field.unescaped_key(true).get(name));
      }
      JsonValue value(field.value());
      visit(name, value);
    }
    return true;
  }

  void skip(int depth = 0) {
    if (depth > kDeepestNesting) {
      throw InputError("past the limit of " + std::to_string(kDeepestNesting) + " nested levels");
    }
    switch (type()) {
      case ValueType::kList:
        items([&](JsonValue& item) { item.skip(depth + 1); });
        break;
      case ValueType::kObject:
        fields([&](std::string_view, JsonValue& value) { value.skip(depth + 1); });
        break;
      case ValueType::kText:
        text();
        break;
      default:
        if (const auto word = token(); !is_number(word) && !is_constant(word)) {
          throw InputError("not valid JSON: " + describe() + " is not a value");
        }
    }
  }

  const char* start() { return value_.raw_json_token().data(); }

  // Where the text goes on after a list or object that has been read, or `end` if it does not.
  const char* next_token(const char* end) {
    const char* next = nullptr;
    return value_.current_location().get(next) == simdjson::SUCCESS ? next : end;
  }

  std::string describe() {
    if (type() == ValueType::kList) return "a list";
    if (type() == ValueType::kObject) return "an object";
    return (type() == ValueType::kText ? "the string " : "") + std::string(token().substr(0, 40));
  }

 private:
  std::string_view token() {
    std::string_view text = value_.raw_json_token();
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
  }

  // The text is padded, so whole words can be read. A false alarm from past the end is harmless.
  static bool has_escape(std::string_view name) {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    std::uint64_t found = 0;
    for (size_t at = 0; at < std::max<size_t>(name.size(), 16); at += 8) {
      std::uint64_t word;
      std::memcpy(&word, name.data() + at, 8);
      word ^= kOnes * '\\';
      found |= (word - kOnes) & ~word;
    }
    return (found & kOnes * 0x80) != 0;
  }

  static bool is_constant(std::string_view word) {
    return word == "null" || word == "true" || word == "false" || word == "NaN" ||
           word == "Infinity" || word == "-Infinity";
  }

  // A token never runs on into a digit, so the scans need no bounds.
  static bool is_number(std::string_view word) {
    const char* at = word.data();
    const auto skip_digits = [&] {
      const char* const first = at;
      while (*at >= '0' && *at <= '9') ++at;
      return at > first;
    };
    at += *at == '-';
    if (*at == '0') {
      ++at;
    } else if (!skip_digits()) {
      return false;
    }
    if (*at == '.' && (++at, !skip_digits())) return false;
    if (*at == 'e' || *at == 'E') {
      at += at[1] == '+' || at[1] == '-' ? 2 : 1;
      if (!skip_digits()) return false;
    }
    return at == word.data() + word.size();
  }

  // What is left when simdjson refuses a number is not finite.
  [[gnu::cold, gnu::noinline]] bool unusual_number(double& out) {
    const std::string_view word = token();
    out = word == "NaN" ? kNaN : kInfinity;
    return word == "NaN" || word == "Infinity" || word == "-Infinity" || is_number(word);
  }

  simdjson::ondemand::value value_;
};

}  // namespace boxscore
