#include "core/buffer.hpp"

#include <cstdlib>
#include <new>

// Sanitizers only watch memory that comes from malloc.
#if defined(__linux__) && !defined(BOXSCORE_SANITIZED)
#define BOXSCORE_HUGE_PAGES
#include <sys/mman.h>
#endif

namespace boxscore {

#ifdef BOXSCORE_HUGE_PAGES
namespace {
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSmallestMapping = kHugePage / 2;
}  // namespace
#endif

Block::~Block() {
#ifdef BOXSCORE_HUGE_PAGES
  if (bytes_ >= kSmallestMapping) {
    munmap(data_, bytes_);
    return;
  }
#endif
  std::free(data_);
}

void Block::grow(size_t bytes, [[maybe_unused]] size_t bytes_in_use) {
  bytes = std::max(bytes, bytes_ + bytes_ / 2);
#ifdef BOXSCORE_HUGE_PAGES
  if (bytes >= kSmallestMapping) {
    bytes = ceil_div(bytes, kHugePage) * kHugePage;
    const bool was_mapped = bytes_ >= kSmallestMapping;
    void* mapped = was_mapped ? mremap(data_, bytes_, bytes, MREMAP_MAYMOVE)
                              : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    madvise(mapped, bytes, MADV_HUGEPAGE);
    if (!was_mapped) {
      if (bytes_in_use > 0) std::memcpy(mapped, data_, bytes_in_use);
      std::free(data_);
    }
    data_ = mapped;
    bytes_ = bytes;
    return;
  }
#endif
  void* grown = std::realloc(data_, bytes);
  if (grown == nullptr) throw std::bad_alloc();
  data_ = grown;
  bytes_ = bytes;
}

}  // namespace boxscore
