// Reads the usual JSON numbers, such as -12.75, eight digits at a time and without a loop, whose
// end could not be predicted. It declines exponents, and more than 7 whole or 19 digits in all.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "core/types.hpp"

namespace boxscore {

class Decimal {
 public:
  // The text must go on for eight bytes past the token.
  explicit Decimal(std::string_view token) : negative_(token.data()[0] == '-') {
    if (negative_) [[unlikely]] {
      read(token.data() + 1, token.size() - 1);
    } else {
      read(token.data(), token.size());
    }
  }

  bool valid() const { return valid_; }

  bool integer(std::int64_t& out) const {
    if (!valid_ || places_ != 0) return false;
    out = negative_ ? -std::int64_t(digits_) : std::int64_t(digits_);
    return true;
  }

  // One division of exact operands is correctly rounded.
  bool number(double& out) const {
    if (!valid_) return false;
    if (places_ <= 8) {
      out = double(std::int64_t(digits_)) / kPowers<double>[places_];
    } else if constexpr (std::numeric_limits<long double>::digits == 64) {
      const long double wide = static_cast<long double>(digits_) / kPowers<long double>[places_];
      std::uint64_t mantissa;
      std::memcpy(&mantissa, &wide, sizeof mantissa);
      if ((mantissa & 0x7FF) == 0x400) return false;  // rounding twice could go the wrong way
      out = static_cast<double>(wide);
    } else {
      return false;
    }
    if (negative_) out = -out;
    return true;
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  static constexpr size_t kMostPlaces = 19;
  static constexpr std::uint64_t kOnes = 0x0101010101010101;
  template <class T>
  static constexpr auto kPowers = [] {
    std::array<T, kMostPlaces + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();

  // Eight characters, with each digit as its value. The first is the lowest byte.
  static std::uint64_t load(const char* text) {
    std::uint64_t word;
    std::memcpy(&word, text, sizeof word);
    return word ^ kOnes * '0';
  }

  static std::uint64_t non_digits(std::uint64_t word) {
    return ((word + kOnes * 0x76) | word) & kOnes * 0x80;
  }

  static std::uint64_t value_of(std::uint64_t digits) {
    digits = digits * (10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FF;
    digits = digits * (100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFF;
    return digits * (std::uint64_t{10000} << 32 | 1) >> 32;
  }

  void read(const char* text, size_t length) {
    if (length - 1 < 8) [[likely]] {
      valid_ = read_head(text, load(text) << (64 - 8 * length));
    } else if (length - 1 < kMostPlaces + 2) {
      const size_t rest = length - 8;
      valid_ = read_head(text, load(text)) && places_ != 0 && (rest < 13 || text[0] == '0');
      const std::uint64_t middle =
          load(text + 8) << 8 * (16 - rest) % 64 & -std::uint64_t{rest > 8};
      const std::uint64_t last = load(text + rest) & ~std::uint64_t{0}
                                                         << 8 * (8 - std::min<size_t>(rest, 8));
      valid_ &= (non_digits(middle) | non_digits(last)) == 0;
      digits_ =
          digits_ * kPowers<std::uint64_t>[rest] + value_of(middle) * 100'000'000 + value_of(last);
      places_ += rest;
    }
  }

  // `word` has up to eight characters from `text`, moved to its top.
  bool read_head(const char* text, std::uint64_t word) {
    const std::uint64_t others = non_digits(word);
    if (others == 0) {
      digits_ = value_of(word);
      return (text[0] != '0') | (unsigned(text[1] - '0') > 9);
    }
    const std::uint64_t point = others >> 7;
    word ^= point * ('.' ^ '0');
    places_ = 7 - static_cast<size_t>(std::countr_zero(others)) / 8;
    digits_ = value_of(word + (word & (point - 1)) * 0xFF);  // moves the whole part over the point
    const std::uint64_t strays = (others & (others - 1)) | (word & point * 0xFF);
    return (strays == 0) & (places_ != 0) & (text[0] + (text[1] == '.') > '0');
  }

  const bool negative_;
  bool valid_ = false;
  std::uint64_t digits_ = 0;
  size_t places_ = 0;
};

}  // namespace boxscore
