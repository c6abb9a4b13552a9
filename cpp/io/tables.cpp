#include "io/tables.hpp"

namespace boxscore {
namespace {

template <class T>
void pad_to(Buffer<T>& column, size_t rows) {
  while (column.size() < rows) column.push_back({});
}

template <class Visit>
void each_plain_column(Annotations& table, Visit&& visit) {
  visit(table.images.codes), visit(table.classes.codes);
  visit(table.boxes), visit(table.scores), visit(table.areas), visit(table.ids), visit(table.flags);
  visit(table.masks), visit(table.mask_data), visit(table.keypoint_counts), visit(table.keypoints);
}

}  // namespace

void Annotations::append(const Annotations& other) {
  if (size() + other.size() >= kNone) {
    throw InputError("past the limit of 4,294,967,294 records");
  }
  if (!other.masks.empty()) pad_to(masks, size());
  for (MaskRecord record : other.masks) {
    record.begin += mask_data.size();
    masks.push_back(record);
  }
  mask_data.append(other.mask_data);
  if (!other.keypoint_counts.empty()) pad_to(keypoint_counts, size());
  keypoint_counts.append(other.keypoint_counts);
  keypoints.append(other.keypoints);
  images.append(other.images);
  classes.append(other.classes);
  boxes.append(other.boxes);
  scores.append(other.scores);
  areas.append(other.areas);
  ids.append(other.ids);
  flags.append(other.flags);
  without_box += other.without_box;
}

void Annotations::reserve(double factor) {
  each_plain_column(*this, [&](auto& column) {
    column.reserve(static_cast<size_t>(static_cast<double>(column.size()) * factor));
  });
}

void Annotations::pad() {
  if (!masks.empty()) pad_to(masks, size());
  if (!keypoint_counts.empty()) pad_to(keypoint_counts, size());
}

void Annotations::clear() {
  each_plain_column(*this, [](auto& column) { column.clear(); });
  images.clear();
  classes.clear();
  without_box = 0;
  lossless = true;
}

void Images::append(const Images& other) {
  for (const auto list : {&Images::absent, &Images::present, &Images::incomplete}) {
    for (const Index row : (other.*list).rows) {
      (this->*list).rows.push_back(static_cast<Index>(size() + row));
    }
    (this->*list).classes.append((other.*list).classes);
  }
  ids.append(other.ids);
  sizes.append(other.sizes);
  file_names.insert(file_names.end(), other.file_names.begin(), other.file_names.end());
}

void Images::clear() {
  ids.clear();
  sizes.clear();
  file_names.clear();
  for (ImageLabels* list : {&absent, &present, &incomplete}) {
    list->rows.clear();
    list->classes.clear();
  }
}

}  // namespace boxscore
