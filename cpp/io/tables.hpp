// The columns that COCO records are read into.
#pragma once

#include <vector>

#include "core/keys.hpp"
#include "geometry/masks.hpp"

namespace boxscore {

// Which fields of an annotation to keep.
struct Wanted {
  bool scores = false;  // predictions; otherwise ids and flags, as for ground truth
  bool areas = false;
  bool masks = false;
  bool keypoints = false;
};

// Mirrored by Flag in truth.py.
enum Flag : std::uint8_t {
  kCrowd = 1,
  kIgnore = 2,
  kDifficult = 4,
  kGroup = 8,
  kNoKeypoints = 16,
  kStatesKeypoints = 32,  // the record has num_keypoints
};

inline constexpr std::int64_t kNoId = std::numeric_limits<std::int64_t>::min();

struct MaskColumns {
  Buffer<MaskRecord> masks;
  Buffer<std::uint8_t> mask_data;
  bool lossless = true;  // the columns hold all that the records did
};

// Ground-truth objects or predictions. A missing box or area is NaN. The mask and keypoint
// columns stay empty until a record has that field.
struct Annotations : MaskColumns {
  KeyColumn images, classes;
  Buffer<double> boxes, scores, areas;
  Buffer<std::int64_t> ids;  // a hash where the id is no 64-bit integer
  Buffer<std::uint8_t> flags;
  Buffer<Index> keypoint_counts;  // of numbers, three to a point
  Buffer<double> keypoints;
  size_t without_box = 0;

  size_t size() const { return images.codes.size(); }
  void append(const Annotations& other);
  // Makes room for `factor` times the present content.
  void reserve(double factor);
  // Gives the optional columns that are in use an entry for every row.
  void pad();
  void clear();
};

// A list of class ids on each image, as in LVIS.
struct ImageLabels {
  Buffer<Index> rows;
  KeyColumn classes;
};

struct Images {
  KeyColumn ids;
  Buffer<double> sizes;  // width and height, NaN if missing
  std::vector<std::string> file_names;
  ImageLabels absent, present, incomplete;

  size_t size() const { return ids.codes.size(); }
  void append(const Images& other);
  void clear();
};

}  // namespace boxscore
