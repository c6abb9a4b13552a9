#include "io/source.hpp"

#include <cerrno>
#include <memory>
#include <system_error>

#include "core/parallel.hpp"

#ifdef _WIN32
#define NOMINMAX
#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <filesystem>
#else
#include <fcntl.h>
#include <unistd.h>
#endif

namespace boxscore {
namespace {

constexpr size_t kBytesPerTask = size_t{2} << 20;
constexpr size_t kLargestWholeFile = kNone;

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

FileReader::~FileReader() {
  if (descriptor_ >= 0) close(descriptor_);
}

void FileReader::read(const std::string& path, Buffer<char>& bytes, size_t most) {
#ifdef _WIN32
  const std::filesystem::path wide(std::u8string(path.begin(), path.end()));
  const int file = _wopen(wide.c_str(), _O_RDONLY | _O_BINARY);
#else
  const size_t name = path.rfind('/') + 1;
  if (path.compare(0, name, folder_) != 0) {
    if (descriptor_ >= 0) close(descriptor_);
    folder_ = path.substr(0, name);
    descriptor_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  }
  const int file = descriptor_ >= 0 ? openat(descriptor_, &path[name], O_RDONLY | O_CLOEXEC)
                                    : open(path.c_str(), O_RDONLY | O_CLOEXEC);
#endif
  if (file < 0) throw InputError(std::generic_category().message(errno));
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &file, [](const int* open) { close(*open); });
  bytes.clear();
  // A file on disk reads short only at its end.
  for (size_t got = 0, step = 0; got == step && bytes.size() < most;) {
    const size_t done = bytes.size();
    step = std::min(most, std::clamp(done, size_t{1} << 14, kBytesPerTask));
    if (done > kLargestWholeFile)
      throw InputError("past the limit of 4 GB for one file of this format");
    got = read_at(file, done, bytes.extend(step), step);
    bytes.resize(done + got);
  }
}

Buffer<char> Source::read_all(int threads) const {
  Buffer<char> bytes(size_);
  parallel_slices(size_, kBytesPerTask, threads,
                  [&](Range part) { read(part, &bytes[part.begin]); });
  return bytes;
}

}  // namespace boxscore
