// Picks tables out of XML documents: a row for each element at a path, a column for each field.
//
// An attribute counts as a child element, and names match in any letter case. A document type may
// not declare anything, so no entity is expanded and no other file is opened.
#pragma once

#include <vector>

#include "core/keys.hpp"
#include "io/source.hpp"

namespace boxscore {

// Paths are lower-case names joined by slashes. A field's starts at its table's element.
struct XmlQuery {
  std::string path;
  std::vector<std::string> texts, numbers;
};

struct XmlTable {
  std::vector<KeyColumn> texts;         // empty where the field is missing
  std::vector<Buffer<double>> numbers;  // NaN where it is missing
  Buffer<Index> parents;                // the latest row of the first table
};

struct XmlTables {
  const std::vector<XmlQuery>* queries = nullptr;
  std::vector<XmlTable> tables;

  XmlTables fresh() const;
};

class XmlPicker {
 public:
  explicit XmlPicker(const std::vector<XmlQuery>& queries);

  void parse(std::string_view text, XmlTables& out, bool is_first = true,
             bool is_last = true) const;

 private:
  class Scanner;
  struct Node {
    std::vector<std::pair<std::string, Index>> children;
    Index starts_row = kNone;  // of this table
    Index table = kNone, column = 0;
    bool is_number = false;
  };

  Index add_path(Index from, std::string_view path);

  std::vector<Node> nodes_;
};

// `only_file` is empty unless there is one path, and then lets threads share that file.
XmlTables read_xml_tables(const std::vector<std::string>& paths,
                          const std::vector<XmlQuery>& queries, const Source& only_file,
                          int threads);

}  // namespace boxscore
