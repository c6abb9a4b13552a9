#include "geometry/masks.hpp"

#include <cmath>

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kBytesPerTask = 1 << 16;

Column<std::uint8_t> bytes_of(const Masks& masks, size_t row) {
  return masks.data.subspan(masks.records[row].begin, masks.records[row].bytes);
}

// A copy, because the bytes are not aligned.
template <class T>
void unpack(Column<std::uint8_t> bytes, Buffer<T>& values) {
  values.resize(bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
}

template <class Visit>
void each_polygon(Column<double> numbers, Visit&& visit) {
  for (size_t at = 0; at < numbers.size();) {
    const auto count = static_cast<size_t>(numbers[at++]);
    visit(numbers.subspan(at, count));
    at += count;
  }
}

}  // namespace

void MaskDecoder::decode_polygons(Column<std::uint8_t> bytes, MaskSize size, Edges& edges) {
  unpack(bytes, numbers_);
  edges.clear();
  each_polygon(numbers_, [&](Column<double> vertices) {
    if (edges.empty()) return filler_.fill(vertices, size, edges);
    filler_.fill(vertices, size, part_);
    combine(edges, part_, false, merged_);
    std::swap(edges, merged_);
  });
}

void MaskDecoder::decode(const Masks& masks, size_t row, Edges& edges) {
  const MaskRecord& record = masks.records[row];
  const auto bytes = bytes_of(masks, row);
  switch (record.form) {
    case MaskForm::kAbsent:
      throw InputError("missing");
    case MaskForm::kText:
      return edges_from_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                             record.size, edges);
    case MaskForm::kRuns:
      unpack(bytes, runs_);
      return edges_from_runs(runs_, record.size, edges);
    case MaskForm::kPolygons:
      return decode_polygons(bytes, checked_size(record.size.height, record.size.width), edges);
  }
}

void check_masks(const Masks& masks) {
  const auto require = [](bool holds) {
    if (!holds) throw InputError("the file is damaged: a mask does not fit its data");
  };
  Buffer<double> numbers;
  for (size_t row = 0; row < masks.records.size(); ++row) {
    const auto [begin, bytes, form, size] = masks.records[row];
    require(begin <= masks.data.size() && bytes <= masks.data.size() - begin);
    require(form <= MaskForm::kPolygons && size.pixels() < kNone);
    require(bytes % (form == MaskForm::kPolygons ? 8 : form == MaskForm::kRuns ? 4 : 1) == 0);
    if (form != MaskForm::kPolygons) continue;
    unpack(bytes_of(masks, row), numbers);
    require(std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }));
    for (size_t at = 0; at < numbers.size(); at += 1 + static_cast<size_t>(numbers[at])) {
      require(numbers[at] >= 0 && numbers[at] < static_cast<double>(numbers.size() - at));
    }
  }
}

Buffer<MaskExtent> measure_masks(const Masks& masks, double* boxes, int threads) {
  Buffer<MaskExtent> extents(masks.records.size());
  const auto parts = balanced_ranges(extents.size(), kBytesPerTask,
                                     [&](size_t row) { return masks.records[row].bytes; });
  run_tasks(parts.size(), threads, [&](Tasks& tasks) {
    MaskDecoder decoder;
    Edges edges;
    while (const auto task = tasks.next()) {
      for (size_t row = parts[*task].begin; row < parts[*task].end; ++row) {
        if (masks.records[row].form == MaskForm::kAbsent) {
          extents[row] = {};
          if (boxes != nullptr) std::fill_n(boxes + 4 * row, 4, kNaN);
          continue;
        }
        try {
          decoder.decode(masks, row, edges);
        } catch (const InputError& error) {
          throw located(record_name(row) + ": segmentation", error);
        }
        const auto area = static_cast<Index>(mask_area(edges));
        extents[row] = area > 0 ? MaskExtent{area, edges[0], edges.back()} : MaskExtent{};
        if (boxes != nullptr) {
          std::ranges::copy(bounding_xywh(edges, masks.records[row].size), boxes + 4 * row);
        }
      }
    }
  });
  return extents;
}

std::pair<Buffer<MaskRecord>, Buffer<std::uint8_t>> take_masks(const Masks& masks,
                                                               Column<Index> rows) {
  Buffer<MaskRecord> records;
  Buffer<std::uint8_t> data;
  for (const Index row : rows) {
    records.push_back(masks.records[row]);
    records.back().begin = data.size();
    data.append(bytes_of(masks, row));
  }
  return {std::move(records), std::move(data)};
}

Buffer<Index> find_stray_polygons(const Masks& masks) {
  Buffer<Index> rows;
  Buffer<double> numbers;
  for (Index row = 0; row < masks.records.size(); ++row) {
    const MaskRecord& record = masks.records[row];
    if (record.form != MaskForm::kPolygons) continue;
    const double side = std::max(record.size.height, record.size.width);
    bool stray = false;
    unpack(bytes_of(masks, row), numbers);
    each_polygon(numbers, [&](Column<double> vertices) {
      for (const double coordinate : vertices)
        stray |= (coordinate < -side) | (coordinate > 2 * side);
    });
    if (stray) rows.push_back(row);
  }
  return rows;
}

}  // namespace boxscore
