#include "bindings/convert.hpp"
#include "io/image_sizes.hpp"
#include "io/text_rows.hpp"
#include "io/xml_tables.hpp"

namespace boxscore {
namespace {

std::vector<std::string> strings(py::handle items) {
  std::vector<std::string> all;
  for (const py::handle item : items) all.push_back(item.cast<std::string>());
  return all;
}

py::dict text_rows(py::handle files, int threads) {
  const auto paths = strings(files);
  TextRows rows = without_gil([&] { return read_text_rows(paths, threads); });
  const auto give = [](auto& buffer) { return to_numpy(std::move(buffer)); };
  return py::dict("labels"_a = to_python(std::move(rows.labels)), "numbers"_a = give(rows.numbers),
                  "counts"_a = give(rows.counts), "lines"_a = give(rows.lines),
                  "difficult"_a = give(rows.difficult), "file_rows"_a = give(rows.file_rows));
}

py::list xml_tables(py::handle files, py::handle wanted, int descriptor, size_t size, int threads) {
  const auto paths = strings(files);
  std::vector<XmlQuery> queries;
  for (const py::handle query : wanted) {
    queries.push_back({field<std::string>(query, "path"), strings(query.attr("texts")),
                       strings(query.attr("numbers"))});
  }
  XmlTables found =
      without_gil([&] { return read_xml_tables(paths, queries, {descriptor, size}, threads); });
  py::list tables;
  for (XmlTable& table : found.tables) {
    py::list texts, numbers;
    for (KeyColumn& column : table.texts) texts.append(to_python(std::move(column)));
    for (Buffer<double>& column : table.numbers) numbers.append(to_numpy(std::move(column)));
    tables.append(py::make_tuple(to_numpy(std::move(table.parents)), texts, numbers));
  }
  return tables;
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("read_image_sizes", [](py::handle files, int threads) {
    const auto paths = strings(files);
    return to_numpy(without_gil([&] { return read_image_sizes(paths, threads); }));
  });
  module.def("read_text_rows", &text_rows);
  module.def("read_xml_tables", &xml_tables);
}

}  // namespace boxscore
