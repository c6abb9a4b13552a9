// Where each token of a JSON text begins. simdjson finds them, and checks the UTF-8 and the quotes.
#pragma once

#include <memory>
#include <string_view>

#include "core/buffer.hpp"

namespace boxscore {

// Holds scratch memory, so keep one for each thread.
class JsonTokens {
 public:
  static constexpr size_t kPadding = 64;

  JsonTokens();
  ~JsonTokens();

  // kPadding spaces must follow the text.
  void index(std::string_view text);

  const char* text() const { return text_.data(); }
  // Offsets into the text. Two entries past the end are at its end.
  Column<std::uint32_t> starts() const { return starts_; }
  bool has_escapes() const { return has_escapes_; }

  // What a string with escapes stands for. It stays valid until the next text is indexed.
  std::string_view unescape(const char* after_quote);
  [[noreturn]] void refuse(const std::uint32_t* token) const;

 private:
  struct Indexer;
  const std::unique_ptr<Indexer> indexer_;
  std::string_view text_;
  Column<std::uint32_t> starts_;
  Buffer<std::uint8_t> strings_;
  bool has_escapes_ = false;
};

// Slow, but it takes a JSON number of any length or size.
double extreme_number(std::string_view number);

}  // namespace boxscore
