#include "conformance/table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tools/imageio/error.h"

namespace j2k::conformance {
namespace {

std::vector<std::string> CellsOf(absl::string_view line) {
  std::vector<std::string> cells;
  for (absl::string_view cell : absl::StrSplit(line, '\t')) {
    cell = absl::StripAsciiWhitespace(cell);
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') cell = cell.substr(1, cell.size() - 2);
    cells.emplace_back(cell);
  }
  return cells;
}

}  // namespace

const std::string& TableRow::Text(const std::string& column) const {
  const auto cell = cells.find(column);
  if (cell == cells.end()) throw imageio::Error(absl::StrCat("line ", line, " has no tab-separated column ", column));
  return cell->second;
}

void TableRow::Reject(const std::string& column, const std::string& expected) const {
  throw imageio::Error(absl::StrCat("line ", line, ": ", column, " is '", Text(column), "', which is not ", expected));
}

std::vector<TableRow> ParseTable(const std::string& text) {
  std::vector<std::string> columns;
  std::vector<TableRow> rows;
  size_t number = 0;
  const char ending = text.find('\n') != std::string::npos ? '\n' : '\r';
  for (const absl::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), ending)) {
    ++number;
    std::vector<std::string> cells = CellsOf(line);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    if (columns.empty()) {
      columns = std::move(cells);
      continue;
    }
    TableRow& row = rows.emplace_back();
    row.line = number;
    for (size_t i = 0; i < std::min(columns.size(), cells.size()); ++i) row.cells[columns[i]] = std::move(cells[i]);
  }
  return rows;
}

}  // namespace j2k::conformance
