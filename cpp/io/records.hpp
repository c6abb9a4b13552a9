// What the fields of a COCO record mean. One reader serves JSON text and Python dicts.
//
// A `Value` offers:
//   type()                       what it is
//   integer(out), number(out)    false, leaving it unread, if it is something else
//   boolean(), text(), digits()  once its type is known
//   items(visit), fields(visit)  false if it is no list or no object
//   skip()                       checks that it is well formed
//   describe()                   its text for a message
#pragma once

#include <cmath>

#include "io/tables.hpp"

namespace boxscore {

enum class ValueType { kNull, kBoolean, kNumber, kText, kList, kObject, kOther };

namespace records {

template <class Value>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const char* expected, Value value) {
  throw InputError(std::string("expected ") + expected + ", got " + value.describe());
}

template <class Value>
double finite_number(Value& value) {
  double number;
  if (!value.number(number)) refuse("a number", value);
  if (!std::isfinite(number)) [[unlikely]] {
    throw InputError(std::string("expected a finite number, got ") +
                     (std::isnan(number) ? "NaN" : "infinity"));
  }
  return number;
}

template <class Value>
bool skip_null(Value& value) {
  if (value.type() != ValueType::kNull) return false;
  value.skip();
  return true;
}

// Calls `use` with an integer, or with a type and a text.
template <class Value, class Use>
auto with_key(Value& value, Use&& use) {
  std::int64_t integer;
  if (value.integer(integer)) [[likely]] {
    return use(integer);
  }
  if (value.type() == ValueType::kText) return use(Key::Type::kText, value.text());
  if (const std::string digits = value.digits(); !digits.empty()) {
    return use(Key::Type::kDigits, std::string_view(digits));
  }
  double number;
  if (value.number(number) && to_integer(number, integer)) return use(integer);
  refuse("a whole number or a string", value);
}

template <class Value>
Index key_code(Value& value, KeyTable& table) {
  return with_key(value, [&](auto... key) { return table.code_of(key...); });
}

template <class Value>
std::int64_t object_id(Value& value) {
  struct AsInteger {
    std::int64_t operator()(std::int64_t integer) const { return integer; }
    std::int64_t operator()(Key::Type, std::string_view text) const {
      return static_cast<std::int64_t>(std::hash<std::string_view>()(text));
    }
  };
  return skip_null(value) ? kNoId : with_key(value, AsInteger());
}

template <class Value>
bool is_set(Value& value) {
  if (std::int64_t integer; value.integer(integer)) return integer != 0;
  if (value.type() == ValueType::kBoolean) return value.boolean();
  return !skip_null(value) && finite_number(value) != 0;
}

template <class T>
void append_bytes(Buffer<std::uint8_t>& data, T value) {
  std::memcpy(data.extend(sizeof value), &value, sizeof value);
}

// An empty list stands for no box.
template <class Value>
bool read_box(Value& value, double* box) {
  size_t count = 0;
  const bool is_list = value.items([&](Value& item) { box[count++ % 4] = finite_number(item); });
  if (!is_list && !skip_null(value)) refuse("a list of 4 numbers", value);
  if (count != 4 && count != 0)
    throw InputError("expected 4 numbers, got " + std::to_string(count));
  return count == 4;
}

template <class Value>
void read_polygon(Value& value, Buffer<std::uint8_t>& data) {
  const size_t header = data.size();
  double count = 0;
  append_bytes(data, count);
  const bool is_list = value.items([&](Value& item) {
    append_bytes(data, finite_number(item));
    ++count;
  });
  if (!is_list) refuse("each polygon to be a list of coordinates", value);
  std::memcpy(&data[header], &count, sizeof count);
}

// Many tools write a single polygon without the list around it.
template <class Value>
bool read_polygons(Value& value, Buffer<std::uint8_t>& data) {
  const size_t begin = data.size();
  bool is_flat = false;
  const bool is_list = value.items([&](Value& item) {
    is_flat = is_flat || (data.size() == begin && item.type() == ValueType::kNumber);
    is_flat ? void(finite_number(item)) : read_polygon(item, data);
  });
  if (is_flat) read_polygon(value, data);
  return is_list;
}

template <class Value>
MaskSize read_mask_size(Value& value) {
  double sides[2] = {};
  size_t count = 0;
  value.items([&](Value& item) { sides[count++ % 2] = finite_number(item); });
  if (count != 2) throw InputError("an RLE's size must be [height, width]");
  return checked_size(sides[0], sides[1]);
}

template <class Value>
MaskForm read_counts(Value& value, Buffer<std::uint8_t>& data) {
  if (value.type() == ValueType::kText) {
    const std::string_view text = value.text();
    data.append({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
    return MaskForm::kText;
  }
  const bool is_list = value.items([&](Value& item) {
    std::int64_t run;
    if (!(item.integer(run) || to_integer(finite_number(item), run)) || run < 0 || run > kNone) {
      throw InputError("RLE counts must be whole numbers that fit the mask");
    }
    append_bytes(data, static_cast<Index>(run));
  });
  if (!is_list) refuse("RLE counts as a string or a list", value);
  return MaskForm::kRuns;
}

template <class Value>
MaskRecord read_mask(Value& value, MaskColumns& table) {
  Buffer<std::uint8_t>& data = table.mask_data;
  MaskRecord mask{data.size(), 0, MaskForm::kAbsent, {}};
  bool has_size = false;
  if (value.type() == ValueType::kObject) {
    value.fields([&](std::string_view name, Value& field) {
      if (name == "size") {
        mask.size = read_mask_size(field);
        has_size = true;
      } else if (name == "counts") {
        data.resize(mask.begin);
        mask.form = read_counts(field, data);
      } else {
        field.skip();
        table.lossless = false;
      }
    });
    if (!has_size || mask.form == MaskForm::kAbsent)
      throw InputError("an RLE needs size and counts");
  } else if (read_polygons(value, data)) {
    if (data.size() > mask.begin) mask.form = MaskForm::kPolygons;
  } else if (!skip_null(value)) {
    refuse("a list of polygons or an RLE", value);
  }
  if (data.size() - mask.begin >= kNone) throw InputError("past the limit of 4 GB for one mask");
  mask.bytes = static_cast<Index>(data.size() - mask.begin);
  if (mask.form != MaskForm::kText) table.lossless = false;
  return mask;
}

// Sets the entry of the record being read, in a column that earlier records may have left out.
template <class T>
void set_optional(Buffer<T>& column, size_t row, T value) {
  while (column.size() <= row) column.push_back({});
  column[row] = value;
}

template <class Value>
void read_keypoints(Value& value, Annotations& table) {
  const size_t row = table.size();
  Buffer<double>& numbers = table.keypoints;
  // A repeated field replaces the first.
  if (table.keypoint_counts.size() > row)
    numbers.resize(numbers.size() - table.keypoint_counts[row]);
  const size_t begin = numbers.size();
  const bool is_list = value.items([&](Value& item) { numbers.push_back(finite_number(item)); });
  if (!is_list && !skip_null(value)) refuse("a list of x, y, visibility, ...", value);
  if (numbers.size() == begin) table.lossless = false;
  set_optional(table.keypoint_counts, row, static_cast<Index>(numbers.size() - begin));
}

// Calls `read` on each field, and puts the field's name in front of any error.
template <class Value, class Read>
void each_field(Value& record, Read&& read) {
  const bool is_object = record.fields([&](std::string_view name, Value& value) {
    try {
      read(name, value);
    } catch (const InputError& error) {
      throw located(std::string(name.substr(0, 60)), error);
    }
  });
  if (!is_object) refuse("an object", record);
}

inline Flag flag_named(std::string_view name) {
  if (name == "iscrowd") return kCrowd;
  if (name == "ignore") return kIgnore;
  if (name == "difficult") return kDifficult;
  if (name == "is_group_of") return kGroup;
  return name == "num_keypoints" ? kNoKeypoints : Flag{};
}

// Metadata plays no part in scoring, so a size of any other kind is simply unknown.
template <class Value>
double image_side(Value& value) {
  double side;
  if (value.number(side)) return std::isfinite(side) ? side : kNaN;
  value.skip();
  return kNaN;
}

template <class Value>
void read_labels(Value& value, size_t row, ImageLabels& labels) {
  const bool is_list = value.items([&](Value& item) {
    labels.classes.codes.push_back(key_code(item, labels.classes.table));
    labels.rows.push_back(static_cast<Index>(row));
  });
  if (!is_list && !skip_null(value)) refuse("a list of category ids", value);
}

}  // namespace records

template <class Value>
void read_annotation(Value& record, const Wanted& wanted, Annotations& table) {
  using namespace records;
  Index image = kNone, label = kNone;
  double* const box = table.boxes.extend(4);
  double score = kNaN, area = kNaN;
  std::int64_t id = kNoId;
  unsigned flags = 0;
  bool has_box = false;
  each_field(record, [&](std::string_view name, Value& value) {
    if (name == "image_id") {
      image = key_code(value, table.images.table);
    } else if (name == "category_id") {
      label = key_code(value, table.classes.table);
    } else if (name == "bbox") {
      has_box = read_box(value, box);
      table.lossless &= has_box;
    } else if (wanted.scores && name == "score") {
      score = finite_number(value);
    } else if (wanted.masks && name == "segmentation") {
      set_optional(table.masks, table.size(), read_mask(value, table));
    } else if (wanted.keypoints && name == "keypoints") {
      read_keypoints(value, table);
    } else if (wanted.areas && name == "area") {
      area = skip_null(value) ? kNaN : finite_number(value);
    } else if (!wanted.scores && name == "id") {
      id = object_id(value);
    } else if (const unsigned flag = wanted.scores ? 0 : flag_named(name)) {
      flags = is_set(value) != (flag == kNoKeypoints) ? flags | flag : flags & ~flag;
      if (flag == kNoKeypoints) flags |= kStatesKeypoints;
    } else {
      value.skip();
      table.lossless = false;
    }
  });
  if (image == kNone) throw InputError("image_id: missing");
  if (label == kNone) throw InputError("category_id: missing");
  if (wanted.scores && std::isnan(score)) throw InputError("score: missing");
  if (!has_box) {
    std::fill_n(box, 4, kNaN);
    ++table.without_box;
  }
  if (wanted.areas) table.areas.push_back(area);
  if (wanted.scores) {
    table.scores.push_back(score);
  } else {
    table.ids.push_back(id);
    table.flags.push_back(static_cast<std::uint8_t>(flags));
  }
  table.classes.codes.push_back(label);
  table.images.codes.push_back(image);
}

template <class Value>
void read_image(Value& record, Images& table) {
  using namespace records;
  Index id = kNone;
  double width = kNaN, height = kNaN;
  std::string file_name;
  each_field(record, [&](std::string_view name, Value& value) {
    if (name == "id") {
      id = key_code(value, table.ids.table);
    } else if (name == "width") {
      width = image_side(value);
    } else if (name == "height") {
      height = image_side(value);
    } else if (name == "file_name" && value.type() == ValueType::kText) {
      file_name = value.text();
    } else if (name == "neg_category_ids") {
      read_labels(value, table.size(), table.absent);
    } else if (name == "pos_category_ids") {
      read_labels(value, table.size(), table.present);
    } else if (name == "not_exhaustive_category_ids") {
      read_labels(value, table.size(), table.incomplete);
    } else {
      value.skip();
    }
  });
  if (id == kNone) throw InputError("id: missing");
  table.sizes.push_back(width);
  table.sizes.push_back(height);
  table.file_names.push_back(std::move(file_name));
  table.ids.codes.push_back(id);
}

}  // namespace boxscore
