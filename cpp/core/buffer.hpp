// A growable array that leaves new elements uninitialised and can be handed to NumPy as it is.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "core/types.hpp"

namespace boxscore {

// Raw memory. Large blocks ask for huge pages, since faulting in small ones costs more than
// the work done on them, and grow without being copied.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Block();

  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  void grow(size_t bytes, size_t bytes_in_use);

 private:
  void swap(Block& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  void* data_ = nullptr;
  size_t bytes_ = 0;
};

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Buffer() = default;
  explicit Buffer(size_t size) { resize(size); }
  Buffer(size_t size, T value) { assign(size, value); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    block_ = std::move(other.block_);
    std::swap(size_, other.size_);
    return *this;
  }

  T* data() { return static_cast<T*>(block_.data()); }
  const T* data() const { return static_cast<const T*>(block_.data()); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  T& back() { return data()[size_ - 1]; }

  void reserve(size_t capacity) {
    if (capacity * sizeof(T) > block_.bytes()) [[unlikely]] {
      block_.grow(capacity * sizeof(T), size_ * sizeof(T));
    }
  }
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void clear() { size_ = 0; }
  void assign(size_t size, T value) {
    resize(size);
    std::fill(begin(), end(), value);
  }
  // Adds `count` uninitialised elements and returns the first.
  T* extend(size_t count) {
    resize(size_ + count);
    return end() - count;
  }
  void push_back(T value) { *extend(1) = value; }
  void append(Column<T> values) {
    if (!values.empty()) std::memcpy(extend(values.size()), values.data(), values.size_bytes());
  }

 private:
  Block block_;
  size_t size_ = 0;
};

}  // namespace boxscore
