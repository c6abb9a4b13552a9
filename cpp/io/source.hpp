// Bytes that any thread can read a part of: a file, or memory that the caller owns.
#pragma once

#include "core/buffer.hpp"

namespace boxscore {

class Source {
 public:
  // The descriptor stays the caller's to close.
  Source(int descriptor, size_t size) : descriptor_(descriptor), size_(size) {}
  explicit Source(Column<char> memory) : memory_(memory.data()), size_(memory.size()) {}

  size_t size() const { return size_; }
  void read(Range range, char* out) const;
  Buffer<char> read_all(int threads) const;

 private:
  int descriptor_ = -1;
  const char* memory_ = nullptr;
  size_t size_;
};

// Reads whole files. It keeps their folder open, which saves looking it up for each.
class FileReader {
 public:
  FileReader() = default;
  FileReader(const FileReader&) = delete;
  ~FileReader();

  // `path` is in the file system's encoding, or UTF-8 on Windows.
  void read(const std::string& path, Buffer<char>& bytes, size_t most = SIZE_MAX);

 private:
  std::string folder_;
  int descriptor_ = -1;
};

}  // namespace boxscore
