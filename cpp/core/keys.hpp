// Ids are only keys: a column of them is a table of the distinct ones and a code for each row.
#pragma once

#include <string_view>
#include <vector>

#include "core/buffer.hpp"
#include "core/numbers.hpp"

namespace boxscore {

struct Key {
  // Integers past 64 bits are kept as their digits.
  enum class Type : char { kInteger, kText, kDigits };

  Type type = Type::kInteger;
  std::int64_t integer = 0;
  std::string text;
};

// Numbers keys in the order that they first appear.
class KeyTable {
 public:
  Index code_of(std::int64_t integer) {
    if (static_cast<std::uint64_t>(integer) < small_.size()) {
      const Index code = small_[static_cast<size_t>(integer)];
      if (code != kNone) [[likely]] {
        return code;
      }
    } else if (integer == last_.integer && last_.code != kNone) {
      return last_.code;
    }
    return find_or_add(integer);
  }
  Index code_of(Key::Type type, std::string_view text);
  Index code_of(const Key& key) {
    return key.type == Key::Type::kInteger ? code_of(key.integer) : code_of(key.type, key.text);
  }

  // Once the table outgrows the cache, it pays to say which integer will come soon.
  bool is_large() const { return slots_.size() > (1 << 15); }
  void expect(std::int64_t integer) const {
    prefetch(&slots_[first_slot(integer) & (slots_.size() - 1)]);
  }
  static constexpr size_t kLookAhead = 16;

  // The code here of each key of `other`, adding those that are new.
  Buffer<Index> adopt(const KeyTable& other);
  const std::vector<Key>& keys() const { return keys_; }
  void clear();

 private:
  struct Slot {
    std::int64_t integer = 0;
    Index code = kNone;
  };

  static size_t first_slot(std::int64_t integer) {
    const auto hash = static_cast<std::uint64_t>(integer) * 0x9E3779B97F4A7C15u;
    return (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15u >> 32;
  }
  Index find_or_add(std::int64_t integer);
  template <class Equal>
  static Slot& slot_for(Buffer<Slot>& slots, std::int64_t integer, Equal&& equal);
  void make_room(Buffer<Slot>& slots) const;

  std::vector<Key> keys_;
  std::vector<Index> small_ = std::vector<Index>(2048, kNone);  // class ids skip the hashing
  Buffer<Slot> slots_{256, Slot()};
  Slot last_;                            // the rows of an image mostly come together
  Buffer<Slot> text_slots_{64, Slot()};  // by the text's hash
  Index last_text_ = kNone;
};

struct KeyColumn {
  KeyTable table;
  Buffer<Index> codes;

  void append(const KeyColumn& other);
  void clear() {
    table.clear();
    codes.clear();
  }
};

// Whether `number` is whole and fits, as the id 1.0 does.
inline bool to_integer(double number, std::int64_t& integer) {
  if (!(number >= -0x1p63 && number < 0x1p63)) return false;
  integer = static_cast<std::int64_t>(number);
  return static_cast<double>(integer) == number;
}

}  // namespace boxscore
