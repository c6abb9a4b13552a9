#include "core/keys.hpp"

namespace boxscore {

template <class Equal>
KeyTable::Slot& KeyTable::slot_for(Buffer<Slot>& slots, std::int64_t integer, Equal&& equal) {
  for (size_t at = first_slot(integer);; ++at) {
    Slot& slot = slots[at & (slots.size() - 1)];
    if (slot.code == kNone || (slot.integer == integer && equal(slot.code))) return slot;
  }
}

void KeyTable::make_room(Buffer<Slot>& slots) const {
  while (keys_.size() * 3 > slots.size()) {
    for (const Slot& old : std::exchange(slots, Buffer<Slot>(slots.size() * 4, {}))) {
      if (old.code != kNone) slot_for(slots, old.integer, [](Index) { return false; }) = old;
    }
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
  make_room(slots_);
  Slot& slot = slot_for(slots_, integer, [](Index) { return true; });
  if (slot.code == kNone) slot = {integer, add()};
  last_ = slot;
  return slot.code;
}

Index KeyTable::code_of(Key::Type type, std::string_view text) {
  const auto equal = [&](Index code) {
    return keys_[code].type == type && keys_[code].text == text;
  };
  if (last_text_ != kNone && equal(last_text_)) return last_text_;
  make_room(text_slots_);
  const auto hash = static_cast<std::int64_t>(std::hash<std::string_view>()(text));
  Slot& slot = slot_for(text_slots_, hash, equal);
  if (slot.code == kNone) {
    keys_.push_back({type, 0, std::string(text)});
    slot = {hash, static_cast<Index>(keys_.size() - 1)};
  }
  return last_text_ = slot.code;
}

Buffer<Index> KeyTable::adopt(const KeyTable& other) {
  Buffer<Index> codes(other.keys_.size());
  for (size_t i = 0; i < codes.size(); ++i) {
    if (is_large() && i + kLookAhead < codes.size()) expect(other.keys_[i + kLookAhead].integer);
    codes[i] = code_of(other.keys_[i]);
  }
  return codes;
}

void KeyTable::clear() {
  if (keys_.empty()) return;
  keys_.clear();
  std::fill(small_.begin(), small_.end(), kNone);
  std::fill(slots_.begin(), slots_.end(), Slot());
  std::fill(text_slots_.begin(), text_slots_.end(), Slot());
  last_ = {};
  last_text_ = kNone;
}

void KeyColumn::append(const KeyColumn& other) {
  const Buffer<Index> recoded = table.adopt(other.table);
  Index* out = codes.extend(other.codes.size());
  for (const Index code : other.codes) *out++ = recoded[code];
}

}  // namespace boxscore
