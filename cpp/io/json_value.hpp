// JSON's values as the record reader wants them (see records.hpp). It accepts the texts that
// Python's json does, NaN and Infinity included, and checks what it skips.
//
// It walks simdjson's tokens itself, since the On-Demand API takes twice as long for such small
// values.
#pragma once

#include <charconv>

#include "io/decimal.hpp"
#include "io/json_tokens.hpp"
#include "io/plain_text.hpp"
#include "io/records.hpp"

namespace boxscore {

inline constexpr int kDeepestNesting = 200;

class JsonValue {
 public:
  explicit JsonValue(JsonTokens& tokens)
      : JsonValue(tokens, tokens.text(), tokens.starts().data()) {}

  ValueType type() const {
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

  bool integer(std::int64_t& out) const {
    return Decimal(spaced_token()).integer(out) || unusual_integer(spaced_token(), out);
  }

  bool number(double& out) const {
    return Decimal(spaced_token()).number(out) || unusual_number(spaced_token(), out);
  }

  bool boolean() {
    skip();
    return *start() == 't';
  }

  std::string_view text() const {
    std::string_view inside = trimmed_end(spaced_token());
    inside = {inside.data() + 1, inside.size() - 2};
    if (!tokens_->has_escapes() || inside.find('\\') == inside.npos) return inside;
    return tokens_->unescape(inside.data());
  }

  std::string digits() const {
    const std::string_view text = trimmed_end(spaced_token());
    const bool whole = text.find_first_not_of("-0123456789") == text.npos && is_number(text);
    return whole ? std::string(text) : std::string();
  }

  template <class Visit>
  bool items(Visit&& visit) {
    return members('[', ']', [&](Token token) {
      JsonValue item = at(token);
      visit(item);
      return item.next_;
    });
  }

  template <class Visit>
  bool fields(Visit&& visit) {
    return members('{', '}', [&](Token token) {
      if (text_[token[0]] != '"') tokens_->refuse(token);
      if (text_[token[1]] != ':') tokens_->refuse(token + 1);
      JsonValue value = at(token + 2);
      visit(at(token).text(), value);
      return value.next_;
    });
  }

  void skip(int depth = 0) {
    // Polygons are most of a data set's text, so two levels of lists are skipped in line.
    skip_lists<2>(depth);
  }

  const char* start() const { return text_ + *token_; }
  // Where the text goes on after a value that has been read.
  const char* end() const { return text_ + *next_; }

  std::string describe() const {
    if (*token_ == token_[1]) tokens_->refuse(token_);
    if (type() == ValueType::kList) return "a list";
    if (type() == ValueType::kObject) return "an object";
    const std::string shown(trimmed_end(spaced_token()).substr(0, 40));
    return (type() == ValueType::kText ? "the string " : "") + shown;
  }

 private:
  using Token = const std::uint32_t*;

  JsonValue(JsonTokens& tokens, const char* text, Token token)
      : tokens_(&tokens), text_(text), token_(token), next_(token + 1) {}

  JsonValue at(Token token) const { return {*tokens_, text_, token}; }
  std::string_view spaced_token() const { return {start(), token_[1] - token_[0]}; }

  static std::string_view trimmed_end(std::string_view text) {
    while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ' && is_blank(text.back()))
      text.remove_suffix(1);
    return text;
  }

  // `read` takes a member's first token and returns the one after it.
  template <class Read>
  bool members(char opening, char closing, Read&& read) {
    if (*start() != opening) return false;
    Token token = token_ + 1;
    if (text_[*token] != closing) {
      while (token = read(token), text_[*token] == ',') ++token;
      if (text_[*token] != closing) tokens_->refuse(token);
    }
    next_ = token + 1;
    return true;
  }

  template <int kLevels>
  void skip_lists(int depth) {
    if constexpr (kLevels > 0) {
      if (items([&](JsonValue& item) { item.skip_lists<kLevels - 1>(depth + 1); })) return;
    }
    if (!Decimal(spaced_token()).valid()) next_ = skip_other(*tokens_, token_, depth);
  }

  [[gnu::noinline]] static Token skip_other(JsonTokens& tokens, Token token, int depth) {
    if (depth > kDeepestNesting) {
      throw InputError("past the limit of " + std::to_string(kDeepestNesting) + " nested levels");
    }
    JsonValue value(tokens, tokens.text(), token);
    if (value.type() == ValueType::kText) {
      value.text();
    } else if (!value.items([&](JsonValue& item) { item.skip(depth + 1); }) &&
               !value.fields([&](std::string_view, JsonValue& field) { field.skip(depth + 1); })) {
      const std::string_view word = trimmed_end(value.spaced_token());
      if (!is_number(word) && !is_not_finite(word) && word != "null" && word != "true" &&
          word != "false") {
        throw InputError("not valid JSON: " + value.describe() + " is not a value");
      }
    }
    return value.next_;
  }

  static bool is_not_finite(std::string_view word) {
    return word == "NaN" || word == "Infinity" || word == "-Infinity";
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

  [[gnu::noinline]] static bool unusual_integer(std::string_view word, std::int64_t& out) {
    if (!is_number(word = trimmed_end(word))) return false;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), out);
    return error == std::errc() && end == word.data() + word.size();
  }

  [[gnu::noinline]] static bool unusual_number(std::string_view word, double& out) {
    if (Decimal(word = trimmed_end(word)).number(out)) return true;
    if (!is_number(word)) {
      out = word == "NaN" ? kNaN : kInfinity;
      return is_not_finite(word);
    }
    if (!parse_number(word, out)) out = extreme_number(word);
    return true;
  }

  JsonTokens* tokens_;
  const char* text_;
  Token token_, next_;
};

}  // namespace boxscore
