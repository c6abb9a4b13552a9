#include "io/arrays.hpp"

#include <bit>
#include <cmath>

#include "core/parallel.hpp"

namespace boxscore {
namespace {

constexpr size_t kRowsPerTask = 1 << 15;
constexpr size_t kRowsInCache = 256;

[[noreturn]] void refuse(size_t row, const char* field, const char* expected, double got) {
  const std::string text = std::isnan(got)   ? "NaN"
                           : std::isinf(got) ? "infinity"
                                             : std::to_string(got);
  throw InputError(record_name(row) + ": " + field + ": expected " + expected + ", got " + text);
}

// An image's rows mostly come in runs, and a class's do not.
template <bool kInRuns>
void encode(const IdColumn& column, Range rows, KeyTable& table, Index* codes) {
  const Numbers values = column.values;
  if (!values.present()) return;
  const bool is_integer = column.is_integer, is_large = table.is_large();
  const auto read = [&](size_t row, std::int64_t& id) {
    if (is_integer) std::memcpy(&id, values.address(row), sizeof id);
    return is_integer || to_integer(values[row], id);
  };
  std::uint64_t previous = 0;
  Index code = 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    if constexpr (kInRuns) {
      std::uint64_t bits = 0;
      values.is_float32 ? std::memcpy(&bits, values.address(row), 4)
                        : std::memcpy(&bits, values.address(row), 8);
      if (std::exchange(previous, bits) == bits && row > rows.begin) {
        codes[row] = code;
        continue;
      }
    }
    // In a table of whole rows, this fetches the next stretch while there is work to do.
    prefetch(values.address(std::min(row + kRowsInCache, values.rows - 1)));
    std::int64_t id = 0;
    if (is_large && read(std::min(row + KeyTable::kLookAhead, values.rows - 1), id)) {
      table.expect(id);
    }
    if (!read(row, id)) refuse(row, column.name, "a whole number", values[row]);
    codes[row] = code = table.code_of(id);
  }
}

// Returns the rows' share of the fingerprint.
template <size_t kWidth>
std::uint64_t check_finite(const Numbers values, Range rows, const char* field, double* copy) {
  std::uint64_t fingerprint = 0;
  if (!values.present()) return 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    std::array<double, kWidth> numbers;
    if constexpr (kWidth == 4) {
      numbers = values.four(row);
    } else {
      numbers = {values[row]};
    }
    double sum = 0;
    for (const double number : numbers) sum = sum * 0.75 + number;
    if (!std::isfinite(sum)) [[unlikely]] {
      for (const double number : numbers) {
        if (!std::isfinite(number)) refuse(row, field, "a finite number", number);
      }
    }
    fingerprint += std::bit_cast<std::uint64_t>(sum) * (2 * row + 1);
    if (copy != nullptr) std::ranges::copy(numbers, copy + kWidth * row);
  }
  return fingerprint;
}

}  // namespace

CheckedArrays check_arrays(const ArrayColumns& columns, bool copy, int threads) {
  if (columns.rows >= kNone) throw InputError("past the limit of 4,294,967,294 records");
  CheckedArrays checked;
  if (columns.images.values.present()) checked.images.codes.resize(columns.rows);
  if (columns.classes.values.present()) checked.classes.codes.resize(columns.rows);
  if (copy) {
    checked.boxes.resize(4 * columns.rows);
    checked.scores.resize(columns.rows);
  }

  // Each thread takes one stretch, with its own tables: there can be as many ids as rows.
  struct Part {
    KeyTable images, classes;
    Buffer<Index> image_codes, class_codes;
    std::uint64_t fingerprint = 0;
  };
  const size_t step = std::max(kRowsPerTask, ceil_div(columns.rows, static_cast<size_t>(threads)));
  std::vector<Part> parts(ceil_div(columns.rows, step));
  parallel_slices(columns.rows, step, threads, [&](Range stretch) {
    Part part;
    for (size_t begin = stretch.begin; begin < stretch.end; begin += kRowsInCache) {
      const Range rows{begin, std::min(stretch.end, begin + kRowsInCache)};
      part.fingerprint += check_finite<4>(columns.boxes, rows, "bbox", checked.boxes.data());
      part.fingerprint += check_finite<1>(columns.scores, rows, "score", checked.scores.data());
      encode<true>(columns.images, rows, part.images, checked.images.codes.data());
      encode<false>(columns.classes, rows, part.classes, checked.classes.codes.data());
      if (begin % kRowsPerTask < kRowsInCache) check_interrupt();
    }
    parts[stretch.begin / step] = std::move(part);
  });

  for (Part& part : parts) {
    part.image_codes = checked.images.table.adopt(part.images);
    part.class_codes = checked.classes.table.adopt(part.classes);
    checked.fingerprint += part.fingerprint;
  }
  // The first stretch has its final codes already.
  const size_t rest = columns.rows - std::min(step, columns.rows);
  parallel_slices(rest, 8 * kRowsPerTask, threads, [&](Range rows) {
    for (size_t row = step + rows.begin; row < step + rows.end;) {
      const Part& part = parts[row / step];
      const Range same{row, std::min(step + rows.end, (row / step + 1) * step)};
      const auto recode = [&](Buffer<Index>& codes, const Buffer<Index>& recoded) {
        if (codes.empty()) return;
        for (size_t i = same.begin; i < same.end; ++i) codes[i] = recoded[codes[i]];
      };
      recode(checked.images.codes, part.image_codes);
      recode(checked.classes.codes, part.class_codes);
      row = same.end;
    }
  });
  return checked;
}

}  // namespace boxscore
