#include "io/source.hpp"

#include <cerrno>
#include <system_error>

#include "core/parallel.hpp"

#ifdef _WIN32
#define NOMINMAX
#include <io.h>
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace boxscore {
namespace {

constexpr size_t kBytesPerTask = size_t{2} << 20;

// Reading, unlike mapping, survives a file that shrinks meanwhile.
size_t read_at(int descriptor, size_t offset, char* out, size_t count) {
#ifdef _WIN32
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD got = 0;
  const auto file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  return ReadFile(file, out, static_cast<DWORD>(count), &got, &position) ? got : 0;
#else
  for (;;) {
    const ssize_t got = pread(descriptor, out, count, static_cast<off_t>(offset));
    if (got >= 0) return static_cast<size_t>(got);
    if (errno != EINTR) throw InputError(std::generic_category().message(errno));
  }
#endif
}

}  // namespace

void Source::read(Range range, char* out) const {
  if (descriptor_ < 0) {
    std::copy_n(memory_ + range.begin, range.size(), out);
    return;
  }
  for (size_t done = 0; done < range.size();) {
    const size_t got = read_at(descriptor_, range.begin + done, out + done, range.size() - done);
    if (got == 0) throw InputError("the file became shorter while it was being read");
    done += got;
  }
}

Buffer<char> Source::read_all(int threads) const {
  Buffer<char> bytes(size_);
  parallel_slices(size_, kBytesPerTask, threads,
                  [&](Range part) { read(part, &bytes[part.begin]); });
  return bytes;
}

}  // namespace boxscore
