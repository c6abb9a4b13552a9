#include "io/image_sizes.hpp"

#include <array>
#include <string_view>

#include "core/parallel.hpp"
#include "io/source.hpp"

namespace boxscore {
namespace {

constexpr size_t kHeadBytes = 4096;
constexpr size_t kFilesPerTask = 128;

using Size = std::array<double, 2>;
constexpr Size kUnknown = {kNaN, kNaN};

size_t big_endian(std::string_view bytes) {
  size_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

Size png_size(std::string_view head) {
  for (size_t at = 8; at + 8 <= head.size() && head.substr(at + 4, 4) != "eXIf";) {
    if (at > 24 && head.substr(at + 4, 4) == "IDAT") {
      return {double(big_endian(head.substr(16, 4))), double(big_endian(head.substr(20, 4)))};
    }
    at += 12 + big_endian(head.substr(at, 4));
  }
  return kUnknown;
}

Size jpeg_size(std::string_view head) {
  constexpr size_t kBaseline = 0xFFC0, kProgressive = 0xFFC2, kExif = 0xFFE1, kScan = 0xFFDA;
  Size size = kUnknown;
  for (size_t at = 2; at + 9 <= head.size() && head[at] == '\xFF';) {
    const size_t marker = big_endian(head.substr(at, 2));
    if (marker == kExif || marker == kScan) return marker == kScan ? size : kUnknown;
    if (marker >= kBaseline && marker <= kProgressive) {
      size = {double(big_endian(head.substr(at + 7, 2))),
              double(big_endian(head.substr(at + 5, 2)))};
    }
    at += 2 + big_endian(head.substr(at + 2, 2));
  }
  return kUnknown;
}

}  // namespace

Buffer<double> read_image_sizes(const std::vector<std::string>& paths, int threads) {
  Buffer<double> sizes(2 * paths.size(), kNaN);
  parallel_slices(paths.size(), kFilesPerTask, threads, [&](Range files) {
    FileReader reader;
    Buffer<char> bytes;
    for (size_t file = files.begin; file < files.end; ++file) {
      try {
        reader.read(paths[file], bytes, kHeadBytes);
      } catch (const InputError&) {
        continue;
      }
      const std::string_view head(bytes.data(), bytes.size());
      if (head.starts_with("\x89PNG")) std::ranges::copy(png_size(head), &sizes[2 * file]);
      if (head.starts_with("\xFF\xD8")) std::ranges::copy(jpeg_size(head), &sizes[2 * file]);
    }
  });
  return sizes;
}

}  // namespace boxscore
