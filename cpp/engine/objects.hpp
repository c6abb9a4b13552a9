// Brings one image's ground truth into runs by class, for a geometry to compare with.
#pragma once

#include "engine/groups.hpp"
#include "geometry/similarity.hpp"

namespace boxscore {

// How the protocol treats an object. Mirrored by Role in matching.py.
enum Role : std::uint8_t {
  kIgnored = 1,   // not counted, and a prediction that takes it is excused
  kReusable = 2,  // any number of predictions may take it
  kCovering = 4,  // similarity is the covered share of the prediction
  kPooling = 8,   // tried last; its first prediction is a hit and the later ones are excused
};

struct Objects {
  Groups groups;
  Coded labels;
  Column<std::uint8_t> roles;
  size_t class_count;
};

// Holds scratch memory, so keep one for each thread.
class ObjectRuns {
 public:
  explicit ObjectRuns(const Objects& objects)
      : objects_(objects), run_of_class_(objects.class_count, kNone) {}

  ImageObjects load(size_t image) {
    for (const SortItem& object : sorted_) run_of_class_[object.tag] = kNone;
    sorted_.clear();
    const Groups& groups = objects_.groups;
    for (size_t place = groups.begins[image]; place < groups.ends[image]; ++place) {
      const Index row = groups.row(place);
      const Index label = objects_.labels[row];
      if (label != kNone) sorted_.push_back({label, row, label});
    }
    sorter_.sort(sorted_);
    rows_.resize(sorted_.size());
    covering_.resize(sorted_.size());
    runs_.clear();
    for (size_t i = 0; i < sorted_.size(); ++i) {
      rows_[i] = sorted_[i].index;
      covering_[i] = (objects_.roles[rows_[i]] & kCovering) != 0;
      if (Index& run = run_of_class_[sorted_[i].tag]; run == kNone) {
        run = static_cast<Index>(runs_.size());
        runs_.push_back({i, i});
      }
      ++runs_.back().end;
    }
    return {image, rows_, covering_, runs_};
  }

  Index label(size_t object) const { return sorted_[object].tag; }
  // kNone for a class that the image has no object of.
  const Index* run_of_class() const { return run_of_class_.data(); }

 private:
  const Objects objects_;
  Buffer<Index> run_of_class_, rows_;
  Buffer<std::uint8_t> covering_;
  Buffer<Range> runs_;
  Buffer<SortItem> sorted_;
  Sorter sorter_;
};

}  // namespace boxscore
