// Tab-separated tables with one header line.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "tools/imageio/text.h"

namespace j2k::conformance {

// The accessors throw an error that names the line and the column.
struct TableRow {
  size_t line = 0;
  std::map<std::string, std::string> cells;

  [[nodiscard]] const std::string& Text(const std::string& column) const;

  template <class T>
  [[nodiscard]] T Number(const std::string& column) const {
    const std::optional<T> value = imageio::ParseNumber<T>(Text(column));
    if (!value) Reject(column, "a number in range");
    return *value;
  }

  [[noreturn]] void Reject(const std::string& column, const std::string& expected) const;
};

// Allows what editors and spreadsheets add: a byte order mark, CR LF, empty lines, and blanks or quotes around a cell.
std::vector<TableRow> ParseTable(const std::string& text);

}  // namespace j2k::conformance
