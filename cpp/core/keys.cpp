#include "core/keys.hpp"

namespace boxscore {

KeyTable::Slot& KeyTable::slot_for(std::int64_t integer) {
  auto hash = static_cast<std::uint64_t>(integer) * 0x9E3779B97F4A7C15u;
  hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15u;
  for (size_t at = hash >> 32;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.code == kNone || slot.integer == integer) return slot;
  }
}

Index KeyTable::find_or_add(std::int64_t integer) {
  const auto add = [&] {
    keys_.push_back({Key::Type::kInteger, integer, {}});
    return static_cast<Index>(keys_.size() - 1);
  };
  if (static_cast<std::uint64_t>(integer) < small_.size()) {
    return small_[static_cast<size_t>(integer)] = add();
  }
  while (keys_.size() * 3 > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
      if (old.code != kNone) slot_for(old.integer) = old;
    }
  }
  Slot& slot = slot_for(integer);
  if (slot.code == kNone) slot = {integer, add()};
  last_ = slot;
  return slot.code;
}

Index KeyTable::code_of(Key::Type type, std::string_view text) {
  if (last_text_ != kNone && keys_[last_text_].type == type && keys_[last_text_].text == text) {
    return last_text_;
  }
  std::string tagged(text);
  tagged.push_back(static_cast<char>(type));
  const auto [entry, is_new] =
      texts_.try_emplace(std::move(tagged), static_cast<Index>(keys_.size()));
  if (is_new) keys_.push_back({type, 0, std::string(text)});
  return last_text_ = entry->second;
}

Buffer<Index> KeyTable::adopt(const KeyTable& other) {
  Buffer<Index> codes(other.keys_.size());
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = code_of(other.keys_[i]);
  return codes;
}

void KeyTable::clear() {
  if (keys_.empty()) return;
  keys_.clear();
  std::fill(small_.begin(), small_.end(), kNone);
  std::fill(slots_.begin(), slots_.end(), Slot());
  texts_.clear();
  last_ = {};
  last_text_ = kNone;
}

void KeyColumn::append(const KeyColumn& other) {
  const Buffer<Index> recoded = table.adopt(other.table);
  Index* out = codes.extend(other.codes.size());
  for (const Index code : other.codes) *out++ = recoded[code];
}

}  // namespace boxscore
