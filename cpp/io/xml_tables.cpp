#include "io/xml_tables.hpp"

#include <charconv>
#include <cmath>

#include "io/plain_text.hpp"

namespace boxscore {
namespace {

constexpr size_t kDeepestNesting = 200;
constexpr size_t kBytesPerPiece = 1 << 20;
constexpr auto kInName = [] {
  std::array<bool, 256> in_name{};
  for (size_t c = '-'; c < in_name.size(); ++c) in_name[c] = c > '>' || (c <= ':' && c != '/');
  return in_name;
}();

void append_utf8(std::uint32_t point, std::string& out) {
  const int more = (point > 0x7F) + (point > 0x7FF) + (point > 0xFFFF);
  out.push_back(static_cast<char>((more > 0 ? 0xFF80u >> more : 0) | point >> 6 * more));
  for (int shift = 6 * more; (shift -= 6) >= 0;)
    out.push_back(char(0x80 | (point >> shift & 0x3F)));
}

void append_reference(std::string_view name, std::string& out) {
  constexpr std::pair<std::string_view, char> kNamed[] = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  for (const auto& [known, character] : kNamed) {
    if (name == known) return out.push_back(character);
  }
  std::uint32_t point = 0;
  if (name.starts_with('#')) {
    const bool hex = name.starts_with("#x");
    const char* const end = name.data() + name.size();
    if (std::from_chars(name.data() + 1 + hex, end, point, hex ? 16 : 10).ptr != end) point = 0;
  }
  if (point == 0 || point > 0x10FFFF) {
    throw InputError("the entity " + in_quotes(name) +
                     " is not expanded; write a plain & as &amp;");
  }
  append_utf8(point, out);
}

void append_unescaped(std::string_view text, std::string& out) {
  for (size_t at; (at = text.find('&')) != text.npos;) {
    out.append(text.substr(0, at));
    const size_t end = text.find(';', at);
    append_reference(end == text.npos ? "" : text.substr(at + 1, end - at - 1), out);
    text.remove_prefix(end + 1);
  }
  out.append(text);
}

}  // namespace

class XmlPicker::Scanner {
 public:
  Scanner(const std::vector<Node>& nodes, std::string_view text, XmlTables& out)
      : nodes_(nodes), text_(text), out_(out) {}

  // A piece of a document may begin and end inside the root.
  void run(bool is_first, bool is_last) {
    const auto& [root, node] = nodes_[0].children[0];
    if (!is_first) open_[depth_++] = {root, node}, has_root_ = true;
    last_depth_ = is_last ? 0 : 1;
    try {
      scan();
    } catch (const InputError& error) {
      const auto line = 1 + std::ranges::count(text_.substr(0, at_), '\n');
      throw located("line " + std::to_string(line), error);
    }
  }

 private:
  struct Open {
    std::string_view name;
    Index node;  // kNone if nothing in it is wanted
  };

  [[noreturn]] static void refuse(const std::string& problem) {
    throw InputError("not valid XML: " + problem);
  }

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  bool skip(std::string_view word) {
    const bool found = text_.substr(at_).starts_with(word);
    at_ += found ? word.size() : 0;
    return found;
  }
  void skip_blanks() {
    at_ = end_of(at_, [](char c) { return is_blank(c); });
  }
  template <class Holds>
  size_t end_of(size_t at, Holds&& holds) const {
    while (at < text_.size() && holds(text_[at])) ++at;
    return at;
  }
  template <class End>
  std::string_view until(End end, size_t length) {
    const size_t found = text_.find(end, at_);
    if (found == text_.npos) refuse("a tag is not closed (is the file cut short?)");
    const std::string_view part = text_.substr(at_, found - at_);
    at_ = found + length;
    return part;
  }
  std::string_view name() {
    const size_t begin = at_;
    at_ = end_of(at_, [](char c) { return kInName[static_cast<unsigned char>(c)]; });
    if (at_ == begin) refuse(at_ == text_.size() ? "the file is cut short" : "expected a name");
    return text_.substr(begin, at_ - begin);
  }

  Index child(Index node, std::string_view name) const {
    if (node == kNone) return kNone;
    for (const auto& [known, number] : nodes_[node].children) {
      if (known.size() != name.size() || known[0] != (name[0] | 0x20)) continue;
      if (equal_ignoring_case(name, known)) return number;
    }
    return kNone;
  }
  bool is_field(Index node) const { return node != kNone && nodes_[node].table != kNone; }
  bool in_field() const { return depth_ > 0 && is_field(open_[depth_ - 1].node); }

  void scan() {
    for (size_t tags = 1;; ++tags) {
      const size_t begin = at_;
      at_ = end_of(at_, [](char c) { return c != '<'; });
      const std::string_view content = text_.substr(begin, at_ - begin);
      if (in_field()) append_unescaped(content, value_);
      if (depth_ == 0 && !trimmed(content).empty()) refuse("there is text outside the root");
      if (at_ == text_.size()) break;
      ++at_;
      if (peek() == '/') {
        ++at_;
        const std::string_view closed = name();
        skip_blanks();
        if (at_ == text_.size()) refuse("the file is cut short");
        if (depth_ == 0 || closed != open_[depth_ - 1].name || !skip(">")) {
          refuse("the end tag " + in_quotes(closed) + " does not fit");
        }
        close();
      } else if (peek() == '?' || peek() == '!') {
        read_special();
      } else {
        read_start_tag();
      }
      if (tags % (1 << 16) == 0) check_interrupt();
    }
    if (depth_ > last_depth_) {
      refuse(in_quotes(open_[depth_ - 1].name) + " is not closed (is the file cut short?)");
    }
    if (!has_root_ || depth_ < last_depth_) refuse("there is no element");
  }

  void read_special() {
    if (skip("?")) {
      until("?>", 2);
    } else if (skip("!--")) {
      until("-->", 3);
    } else if (skip("![CDATA[")) {
      const std::string_view content = until("]]>", 3);
      if (in_field()) value_.append(content);
    } else if (until('>', 1).find('[') != text_.npos) {
      throw InputError("the document type declares entities, which are not expanded; remove it");
    }
  }

  void read_start_tag() {
    const std::string_view element = name();
    const Index node = child(depth_ == 0 ? 0 : open_[depth_ - 1].node, element);
    if (depth_ == 0 && std::exchange(has_root_, true)) refuse("there are two roots");
    if (depth_ == 0 && node == kNone) {
      throw InputError("expected the root " + in_quotes(nodes_[0].children[0].first) + ", got " +
                       in_quotes(element));
    }
    if (depth_ == kDeepestNesting) throw InputError("past the limit of 200 nested levels");
    if (node != kNone && nodes_[node].starts_row != kNone) add_row(nodes_[node].starts_row);
    if (peek() == '>' && read_leaf(element, node)) return;
    open_[depth_++] = {element, node};
    for (skip_blanks(); peek() != '>' && peek() != '/'; skip_blanks()) read_attribute(node);
    if (is_field(node)) value_.clear();
    if (skip("/>")) return close();
    if (!skip(">")) refuse("expected >");
  }

  // Most elements hold plain text alone, which needs no copy and no place on the stack.
  bool read_leaf(std::string_view element, Index node) {
    const size_t begin = at_ + 1, end = end_of(begin, [](char c) { return c != '<' && c != '&'; });
    const std::string_view tag = text_.substr(end, element.size() + 3);
    if (tag.size() != element.size() + 3 || tag[0] != '<' || tag[1] != '/' || tag.back() != '>' ||
        std::mismatch(element.begin(), element.end(), tag.begin() + 2).first != element.end()) {
      return false;
    }
    at_ = end + tag.size();
    if (is_field(node)) store(nodes_[node], element, text_.substr(begin, end - begin));
    return true;
  }

  void read_attribute(Index element) {
    const std::string_view attribute = name();
    skip_blanks();
    const bool assigned = skip("=");
    skip_blanks();
    const char quote = peek();
    if (!assigned || (quote != '"' && quote != '\''))
      refuse(in_quotes(attribute) + " has no quoted value");
    ++at_;
    const std::string_view value = until(quote, 1);
    if (const Index node = child(element, attribute); is_field(node)) {
      const bool is_plain = std::ranges::count(value, '&') == 0;
      if (!is_plain) value_.clear(), append_unescaped(value, value_);
      store(nodes_[node], attribute, is_plain ? value : value_);
    }
  }

  void close() {
    if (in_field()) store(nodes_[open_[depth_ - 1].node], open_[depth_ - 1].name, value_);
    --depth_;
  }

  void add_row(size_t number) {
    XmlTable& table = out_.tables[number];
    table.parents.push_back(static_cast<Index>(out_.tables[0].parents.size() - (number > 0)));
    for (KeyColumn& column : table.texts) column.codes.push_back(0);
    for (Buffer<double>& column : table.numbers) column.push_back(kNaN);
  }

  void store(const Node& node, std::string_view field, std::string_view text) {
    XmlTable& table = out_.tables[node.table];
    const std::string_view value = trimmed(text);
    if (!node.is_number) {
      KeyColumn& column = table.texts[node.column];
      column.codes.back() = column.table.code_of(Key::Type::kText, value);
    } else if (double& number = table.numbers[node.column].back();
               !value.empty() && !(parse_number(value, number) && std::isfinite(number))) {
      throw InputError(std::string(field) + ": expected a finite number, got " + in_quotes(value));
    }
  }

  const std::vector<Node>& nodes_;
  const std::string_view text_;
  XmlTables& out_;
  size_t at_ = 0, depth_ = 0, last_depth_ = 0;
  bool has_root_ = false;
  Open open_[kDeepestNesting];
  std::string value_;
};

XmlTables XmlTables::fresh() const {
  XmlTables blank{queries, std::vector<XmlTable>(queries->size())};
  for (size_t number = 0; number < queries->size(); ++number) {
    XmlTable& table = blank.tables[number];
    table.texts.resize((*queries)[number].texts.size());
    table.numbers.resize((*queries)[number].numbers.size());
    for (KeyColumn& column : table.texts) column.table.code_of(Key::Type::kText, "");
  }
  return blank;
}

XmlPicker::XmlPicker(const std::vector<XmlQuery>& queries) : nodes_(1) {
  for (Index table = 0; table < queries.size(); ++table) {
    const Index element = add_path(0, queries[table].path);
    nodes_[element].starts_row = table;
    for (const bool is_number : {false, true}) {
      const auto& fields = is_number ? queries[table].numbers : queries[table].texts;
      for (Index column = 0; column < fields.size(); ++column) {
        const Index field = add_path(element, fields[column]);
        nodes_[field].table = table;
        nodes_[field].column = column;
        nodes_[field].is_number = is_number;
      }
    }
  }
}

Index XmlPicker::add_path(Index from, std::string_view path) {
  const size_t slash = path.find('/');
  const std::string name(path.substr(0, slash));
  auto& children = nodes_[from].children;
  const auto known = std::ranges::find(children, name, &std::pair<std::string, Index>::first);
  const Index node = known != children.end() ? known->second : static_cast<Index>(nodes_.size());
  if (known == children.end()) {
    children.emplace_back(name, node);
    nodes_.emplace_back();
  }
  return slash == path.npos ? node : add_path(node, path.substr(slash + 1));
}

void XmlPicker::parse(std::string_view text, XmlTables& out, bool is_first, bool is_last) const {
  Scanner(nodes_, text, out).run(is_first, is_last);
}

namespace {

// Cuts one large document before likely rows of the first table. If every piece parses, every cut
// was right; otherwise this returns nothing.
std::vector<XmlTables> parse_in_pieces(const Source& source, const XmlPicker& picker,
                                       const XmlTables& blank, int threads) {
  const std::string& path = blank.queries->front().path;
  if (source.size() < 2 * kBytesPerPiece || std::ranges::count(path, '/') != 1) return {};
  const std::string tag = "<" + path.substr(path.find('/') + 1) + " ";
  std::vector<XmlTables> parts(source.size() / kBytesPerPiece);
  try {
    run_tasks(parts.size(), threads, [&](Tasks& tasks) {
      Buffer<char> bytes;
      while (const auto number = tasks.next()) {
        const bool is_first = *number == 0, is_last = *number + 1 == parts.size();
        const size_t begin = *number * kBytesPerPiece;
        bytes.resize(is_last ? source.size() - begin : kBytesPerPiece + kBytesPerPiece / 4);
        source.read({begin, begin + bytes.size()}, bytes.data());
        std::string_view text(bytes.data(), bytes.size());
        const size_t first = is_first ? 0 : text.find(tag),
                     end = is_last ? text.size() : text.find(tag, kBytesPerPiece);
        if (first == text.npos || end == text.npos) throw InputError("no cut");
        text = text.substr(first, end - first);
        picker.parse(is_first ? utf8_text(text) : text, parts[*number] = blank.fresh(), is_first,
                     is_last);
      }
    });
  } catch (const InputError&) {
    return {};
  }
  return parts;
}

}  // namespace

XmlTables read_xml_tables(const std::vector<std::string>& paths,
                          const std::vector<XmlQuery>& queries, const Source& only_file,
                          int threads) {
  const XmlPicker picker(queries);
  XmlTables all = XmlTables{&queries, {}}.fresh();
  const auto parse = [&](std::string_view text, XmlTables& part) { picker.parse(text, part); };
  std::vector<XmlTables> parts = parse_in_pieces(only_file, picker, all, threads);
  if (parts.empty()) parts = parse_files(paths, all, threads, parse);
  for (XmlTables& each : parts) {
    const XmlTables part = std::move(each);  // freed as soon as it is copied
    const auto first_parent = static_cast<Index>(all.tables[0].parents.size());
    for (size_t number = 0; number < queries.size(); ++number) {
      XmlTable& table = all.tables[number];
      const XmlTable& more = part.tables[number];
      for (size_t i = 0; i < table.texts.size(); ++i) table.texts[i].append(more.texts[i]);
      for (size_t i = 0; i < table.numbers.size(); ++i) table.numbers[i].append(more.numbers[i]);
      for (const Index parent : more.parents) table.parents.push_back(first_parent + parent);
    }
  }
  return all;
}

}  // namespace boxscore
