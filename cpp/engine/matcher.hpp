// Greedy matching of each image's predictions to its objects, under any protocol and geometry.
#pragma once

#include "engine/objects.hpp"
#include "engine/outcomes.hpp"
#include "geometry/box.hpp"

namespace boxscore {

struct MatchRules {
  Lanes lanes;
  Column<double> thresholds;  // rising; one row for all classes, or one for each
  SizeCells cells;
  Column<std::int64_t> caps;  // rising; a prediction's level is the number that it is past
  bool cap_whole_image;       // rather than each class in it
  bool best_only;             // a prediction whose best object is taken gets no other
  bool last_wins_ties;
  bool verified_only;  // count predictions only of classes that the image was checked for
  bool drop_empty;     // and only those with an area
  double score_floor;  // and only those above this
};

struct PredictionInput {
  Scored scored;
  Boxes boxes;
  Numbers areas;                 // in place of the boxes' own, if present
  Column<std::uint8_t> excused;  // not a false positive if unmatched; may be empty
};

// What is known of a class in an image besides its objects.
struct ImageNotes {
  Groups groups;
  Column<Index> labels;
  Column<std::uint8_t> incomplete;  // not all instances are labelled; otherwise just verified
};

struct TruthInput {
  Objects objects;
  Numbers boxes;  // only to fetch them early
  Column<double> areas;
  ImageNotes notes;
};

Outcomes match(const PredictionInput& predictions, const TruthInput& truth,
               const Geometry& geometry, const MatchRules& rules, bool keep_rows, int threads);

}  // namespace boxscore
