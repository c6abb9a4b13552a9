// The sizes of plain JPEG and PNG files, which a YOLO data set needs for each of its images.
#pragma once

#include <string>
#include <vector>

#include "core/buffer.hpp"

namespace boxscore {

// Width and height of each. They are NaN for an image library to find where the file has another
// format, a long header, or EXIF data, which may turn it.
Buffer<double> read_image_sizes(const std::vector<std::string>& paths, int threads);

}  // namespace boxscore
