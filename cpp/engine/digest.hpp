// Tells by hashing whether rows or whole images have the same content.
#pragma once

#include "engine/groups.hpp"
#include "geometry/box.hpp"

namespace boxscore {

// Adds to each image's digest. The rows' order does not matter, and a class counts by its entry in
// `classes`, since evaluators number classes differently.
void add_digests(const Scored& rows, const Boxes& boxes, Column<std::uint64_t> classes,
                 std::uint64_t* digests, int threads);

// The rows with the class, box and score (if any) of an earlier row of their image.
Buffer<Index> find_repeats(const Scored& rows, const Boxes& boxes, int threads);

}  // namespace boxscore
