// Between outcomes and pycocotools' `evalImgs`: a dict for each class, size range and image.
#include <cmath>

#include "bindings/convert.hpp"

namespace boxscore {
namespace {

struct Names {
  static py::str name(const char* text) {
    return py::reinterpret_steal<py::str>(PyUnicode_InternFromString(text));
  }

  const py::str image = name("image_id"), label = name("category_id"), range = name("aRng"),
                cap = name("maxDet"), ids = name("dtIds"), object_ids = name("gtIds"),
                matches = name("dtMatches"), object_matches = name("gtMatches"),
                scores = name("dtScores"), object_ignored = name("gtIgnore"),
                ignored = name("dtIgnore");
};

void put(py::handle dict, py::handle name, py::handle value) {
  if (PyDict_SetItem(dict.ptr(), name.ptr(), value.ptr()) != 0) throw py::error_already_set();
}

// Hands out small zeroed arrays as views of shared blocks, which is much faster than allocating.
template <class T>
class ArrayPool {
 public:
  std::pair<py::object, T*> take(std::initializer_list<Py_intptr_t> shape) {
    size_t count = 1;
    for (const Py_intptr_t side : shape) count *= static_cast<size_t>(side);
    if (next_ == nullptr || count > static_cast<size_t>(end_ - next_)) {
      py::array_t<T> block(static_cast<py::ssize_t>(std::max(count, kBlock)));
      next_ = block.mutable_data();
      end_ = next_ + block.size();
      std::fill(next_, end_, T{});
      block_ = std::move(block);
    }
    const auto& numpy = py::detail::npy_api::get();
    const auto view = py::reinterpret_steal<py::object>(numpy.PyArray_NewFromDescr_(
        numpy.PyArray_Type_, type_.inc_ref().ptr(), static_cast<int>(shape.size()), shape.begin(),
        nullptr, next_, py::detail::npy_api::NPY_ARRAY_WRITEABLE_, nullptr));
    if (!view || numpy.PyArray_SetBaseObject_(view.ptr(), block_.inc_ref().ptr()) != 0) {
      throw py::error_already_set();
    }
    return {view, std::exchange(next_, next_ + count)};
  }

 private:
  static constexpr size_t kBlock = 2048;
  const py::dtype type_ = py::dtype::of<T>();
  py::object block_;
  T *next_ = nullptr, *end_ = nullptr;
};

template <class Item>
py::list list_of(Column<Index> members, Item&& item) {
  py::list list(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    PyList_SET_ITEM(list.ptr(), static_cast<py::ssize_t>(i), item(members[i]).inc_ref().ptr());
  }
  return list;
}

// One side of the outcomes: the predictions or the objects.
struct Side {
  Column<Index> starts, labels;
  Column<Kind> kinds;
  py::list ids;
  Column<double> marks;  // the ids as they appear in the other side's matches

  explicit Side(const py::tuple& side)
      : starts(column<Index>(side[0])),
        labels(column<Index>(side[1])),
        kinds(column<Kind>(side[2])),
        ids(side[3]),
        marks(column<double>(side[4])) {}

  py::handle id(Index member) const { return PyList_GET_ITEM(ids.ptr(), member); }
};

class EntryWriter {
 public:
  EntryWriter(py::handle outcomes, const py::tuple& predictions, const py::tuple& objects,
              py::handle grid)
      : predictions_(predictions),
        objects_(objects),
        lanes_(lanes_from(outcomes.attr("layout"))),
        cells_(cells_from(outcomes.attr("layout"))),
        matches_(matches_from(outcomes)),
        scores_(outcomes.attr("scores").attr("tolist")()),
        images_(grid.attr("images")),
        classes_(grid.attr("classes")),
        ranges_(grid.attr("ranges")),
        cap_(grid.attr("cap")),
        thresholds_(column<Index>(grid.attr("thresholds"))),
        entries_(py::list(py::make_tuple(py::none())) *
                 py::int_(classes_.size() * ranges_.size() * images_.size())),
        place_of_object_(objects_.labels.size()) {}

  py::list write() {
    Sorter sorter;
    Buffer<SortItem> members;
    for (size_t image = 0; image < images_.size(); ++image) {
      members.clear();
      for (Index i = predictions_.starts[image]; i < predictions_.starts[image + 1]; ++i) {
        if (predictions_.kinds[i] < cells_.count())
          members.push_back({predictions_.labels[i], i, 0});
      }
      for (Index i = objects_.starts[image]; i < objects_.starts[image + 1]; ++i) {
        members.push_back({objects_.labels[i], i, 1});
      }
      sorter.sort(members);
      for (const SortItem* item = members.begin(); item != members.end();) {
        const size_t label = item->key;
        found_.clear();
        wanted_.clear();
        for (; item != members.end() && item->key == label; ++item) {
          (item->tag == 0 ? found_ : wanted_).push_back(item->index);
        }
        for (size_t range = 0; range < ranges_.size(); ++range) {
          entries_[(label * ranges_.size() + range) * images_.size() + image] =
              entry(image, label, range);
        }
      }
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return entries_;
  }

 private:
  bool outside(Kind cell, size_t range) const {
    return !cells_.in_range[cell * lanes_.ranges() + range];
  }

  py::object entry(size_t image, size_t label, size_t range) {
    const auto rows = Py_intptr_t(thresholds_.size());
    const size_t found = found_.size(), wanted = wanted_.size();
    const auto [matches, match_marks] = doubles_.take({rows, Py_intptr_t(found)});
    const auto [object_matches, object_marks] = doubles_.take({rows, Py_intptr_t(wanted)});
    const auto [ignored, ignored_flags] = booleans_.take({rows, Py_intptr_t(found)});
    const auto [object_ignored, object_flags] = integers_.take({Py_intptr_t(wanted)});
    ordered_.clear();
    for (const bool is_ignored : {false, true}) {
      for (const Index object : wanted_) {
        if (outside(objects_.kinds[object], range) != is_ignored) continue;
        object_flags[ordered_.size()] = is_ignored;
        place_of_object_[object] = static_cast<Index>(ordered_.size());
        ordered_.push_back(object);
      }
    }
    for (size_t i = 0; i < found; ++i) {
      if (outside(predictions_.kinds[found_[i]], range)) {
        for (size_t t = 0; t < thresholds_.size(); ++t) ignored_flags[t * found + i] = true;
      }
      if (wanted == 0) continue;
      const auto matched = matches_.predictions;
      auto match = size_t(std::ranges::lower_bound(matched, found_[i]) - matched.begin());
      for (const Index prediction = found_[i];
           match < matched.size() && matched[match] == prediction; ++match) {
        const Index object = matches_.objects[match];
        for (size_t t = 0; t < thresholds_.size(); ++t) {
          const size_t word = match * lanes_.words() + lanes_.word(thresholds_[t], range);
          const Word lane = Word{1} << lanes_.bit(thresholds_[t], range);
          if (!((matches_.hits[word] | matches_.excused[word]) & lane)) continue;
          match_marks[t * found + i] = objects_.marks[object];
          object_marks[t * wanted + place_of_object_[object]] = predictions_.marks[prediction];
          ignored_flags[t * found + i] = (matches_.excused[word] & lane) != 0;
        }
      }
    }
    const py::list ids = list_of(found_, [&](Index i) { return predictions_.id(i); });
    const py::list object_ids = list_of(ordered_, [&](Index i) { return objects_.id(i); });
    const py::list scores =
        list_of(found_, [&](Index i) { return py::handle(PyList_GET_ITEM(scores_.ptr(), i)); });
    const std::pair<py::handle, py::handle> fields[] = {{names_.image, images_[image]},
                                                        {names_.label, classes_[label]},
                                                        {names_.range, ranges_[range]},
                                                        {names_.cap, cap_},
                                                        {names_.ids, ids},
                                                        {names_.object_ids, object_ids},
                                                        {names_.matches, matches},
                                                        {names_.object_matches, object_matches},
                                                        {names_.scores, scores},
                                                        {names_.object_ignored, object_ignored},
                                                        {names_.ignored, ignored}};
    if (blank_.empty()) {
      for (const auto& [name, value] : fields) put(blank_, name, py::none());
    }
    const auto dict = py::reinterpret_steal<py::object>(PyDict_Copy(blank_.ptr()));
    if (!dict) throw py::error_already_set();
    for (const auto& [name, value] : fields) put(dict, name, value);
    // They hold no cycle, and collecting over millions of them takes longer than building them.
    for (PyObject* plain : {dict.ptr(), ids.ptr(), object_ids.ptr(), scores.ptr()})
      PyObject_GC_UnTrack(plain);
    return dict;
  }

  const Names names_;
  const Side predictions_, objects_;
  const Lanes lanes_;
  const SizeCells cells_;
  const MatchColumns<Column> matches_;
  const py::list scores_, images_, classes_, ranges_;
  const py::object cap_;
  const Column<Index> thresholds_;  // the lane of each of the caller's
  py::list entries_;
  py::dict blank_;
  ArrayPool<double> doubles_;
  ArrayPool<bool> booleans_;
  ArrayPool<std::int64_t> integers_;
  Buffer<Index> found_, wanted_, ordered_, place_of_object_;
};

// Each list of entries becomes a class of its own, with one size range.
class EntryReader {
 public:
  explicit EntryReader(py::handle layout)
      : lanes_(lanes_from(layout)),
        cells_(cells_from(layout)),
        caps_(column<std::int64_t>(layout.attr("caps"))) {}

  py::dict read(const py::list& series) {
    for (const py::handle entries : series) {
      objects_.push_back(0);
      for (const py::handle entry : py::reinterpret_borrow<py::list>(entries)) {
        if (!entry.is_none()) read_entry(entry);
      }
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return py::dict("scores"_a = to_numpy(std::move(scores_)),
                    "labels"_a = to_numpy(std::move(labels_)),
                    "kinds"_a = to_numpy(std::move(kinds_)),
                    "match_predictions"_a = to_numpy(std::move(matches_.predictions)),
                    "match_hits"_a = to_numpy(std::move(matches_.hits)),
                    "match_excused"_a = to_numpy(std::move(matches_.excused)),
                    "objects"_a = to_numpy(std::move(objects_)));
  }

 private:
  template <class T>
  using Plain = py::array_t<T, py::array::c_style | py::array::forcecast>;

  template <class T>
  static Plain<T> array_in(py::handle entry, const py::str& name) {
    const py::object value = entry[name];
    return Plain<T>::check_(value) ? py::reinterpret_borrow<Plain<T>>(value) : Plain<T>(value);
  }

  void read_entry(py::handle entry) {
    const auto object_flags = array_in<std::int64_t>(entry, names_.object_ignored);
    objects_.back() +=
        std::count(object_flags.data(), object_flags.data() + object_flags.size(), 0);
    const size_t first = scores_.size();
    for (const py::handle score : py::list(entry[names_.scores])) {
      scores_.push_back(PyFloat_AsDouble(score.ptr()));
      if (scores_.back() == -1 && PyErr_Occurred()) throw py::error_already_set();
      if (!std::isfinite(scores_.back())) throw InputError("dtScores: expected finite numbers");
    }
    const size_t count = scores_.size() - first;
    if (count == 0) return;
    const auto matches = array_in<double>(entry, names_.matches);
    const auto ignored = array_in<bool>(entry, names_.ignored);
    if (size_t(matches.size()) != count * lanes_.thresholds() || ignored.size() != matches.size()) {
      throw InputError("dtMatches and dtIgnore need a value for each threshold and score");
    }
    for (size_t i = 0; i < count; ++i) {
      size_t hits = 0, excused = 0;
      for (size_t at = i; at < count * lanes_.thresholds(); at += count) {
        hits += matches.data()[at] != 0 && !ignored.data()[at];
        excused += ignored.data()[at];
      }
      const bool never_counts = excused == lanes_.thresholds();
      const auto level =
          static_cast<size_t>(std::ranges::upper_bound(caps_, std::int64_t(i)) - caps_.begin());
      kinds_.push_back(Kind(level * cells_.count() + (never_counts ? cells_.uncounted() : 0)));
      labels_.push_back(static_cast<Index>(objects_.size() - 1));
      if (never_counts || hits + excused == 0) continue;
      matches_.predictions.push_back(static_cast<Index>(first + i));
      const size_t words = lanes_.words();
      Word* const hit_lanes = std::fill_n(matches_.hits.extend(words), words, 0) - words;
      Word* const excused_lanes = std::fill_n(matches_.excused.extend(words), words, 0) - words;
      for (size_t t = 0; t < lanes_.thresholds(); ++t) {
        const bool is_ignored = ignored.data()[t * count + i];
        if (!is_ignored && matches.data()[t * count + i] == 0) continue;
        (is_ignored ? excused_lanes : hit_lanes)[lanes_.word(t, 0)] |= Word{1} << lanes_.bit(t, 0);
      }
    }
  }

  const Names names_;
  const Lanes lanes_;
  const SizeCells cells_;
  const Column<std::int64_t> caps_;
  Buffer<double> scores_;
  Buffer<Index> labels_;
  Buffer<Kind> kinds_;
  Buffer<std::int64_t> objects_;
  MatchColumns<Buffer> matches_;
};

}  // namespace

void bind_eval_images(py::module_& module) {
  module.def("write_eval_images", [](py::handle outcomes, const py::tuple& predictions,
                                     const py::tuple& objects, py::handle grid) {
    return EntryWriter(outcomes, predictions, objects, grid).write();
  });
  module.def("read_eval_images", [](const py::list& series, py::handle layout) {
    return EntryReader(layout).read(series);
  });
}

}  // namespace boxscore
