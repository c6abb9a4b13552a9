#include "io/json_tokens.hpp"

#include <simdjson.h>

namespace boxscore {
namespace {

constexpr const char* kNotClosed =
    "not valid JSON: a list, object or string is not closed (is it cut short?)";
constexpr const char* kBadString = "not valid JSON: a string is not closed or holds a bad escape";

void require(simdjson::error_code error) {
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::UTF8_ERROR)
    throw InputError("the text is not UTF-8; save the file in that encoding");
  if (error) throw InputError(error == simdjson::UNESCAPED_CHARS ? kBadString : kNotClosed);
}

}  // namespace

static_assert(JsonTokens::kPadding >= simdjson::SIMDJSON_PADDING);

struct JsonTokens::Indexer {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

JsonTokens::JsonTokens() : indexer_(new Indexer) {
  require(simdjson::get_active_implementation()->create_dom_parser_implementation(
      0, 1, indexer_->parser));
}

JsonTokens::~JsonTokens() = default;

void JsonTokens::index(std::string_view text) {
  auto& parser = *indexer_->parser;
  if (parser.capacity() < text.size()) require(parser.set_capacity(text.size() + text.size() / 8));
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  require(parser.stage1(bytes, text.size(), simdjson::stage1_mode::regular));
  text_ = text;
  starts_ = {parser.structural_indexes.get(), parser.n_structural_indexes};
  has_escapes_ = text.find('\\') != text.npos;
  strings_.clear();
  if (has_escapes_) strings_.reserve(text.size() + kPadding);
}

std::string_view JsonTokens::unescape(const char* after_quote) {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(after_quote);
  std::uint8_t* const begin = strings_.end();
  const std::uint8_t* const end = indexer_->parser->parse_wobbly_string(bytes, begin);
  if (end == nullptr) throw InputError(kBadString);
  strings_.resize(static_cast<size_t>(end - strings_.data()));
  return {reinterpret_cast<const char*>(begin), static_cast<size_t>(end - begin)};
}

double extreme_number(std::string_view number) {
  return simdjson::internal::from_chars(number.data(), number.data() + number.size());
}

void JsonTokens::refuse(const std::uint32_t* token) const {
  if (*token >= text_.size()) throw InputError(kNotClosed);
  throw InputError("not valid JSON: a comma, colon, quote, bracket or value is wrong or missing");
}

}  // namespace boxscore
