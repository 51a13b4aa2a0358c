#include "conformance/report.h"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "j2k/j2k.hpp"
#include "tools/imageio/text.h"

namespace j2k::conformance {
namespace {

using Json = nlohmann::ordered_json;

struct Totals {
  size_t passed = 0;  // These two count binding cases.
  size_t failed = 0;
  size_t missing = 0;
  size_t advisory_passed = 0;
  size_t advisory_failed = 0;
};

Totals TotalsOf(const Report& report) {
  Totals totals;
  for (size_t i = 0; i < report.outcomes.size(); ++i) {
    const bool advisory = report.list.cases[i].advisory;
    const Verdict verdict = report.outcomes[i].verdict;
    if (verdict == Verdict::kPass) ++(advisory ? totals.advisory_passed : totals.passed);
    if (verdict == Verdict::kFail) ++(advisory ? totals.advisory_failed : totals.failed);
    if (verdict == Verdict::kMissing) ++totals.missing;
  }
  return totals;
}

const char* NameOf(Verdict verdict) {
  return verdict == Verdict::kPass ? "pass" : verdict == Verdict::kFail ? "fail" : "missing";
}

template <class T>
std::string Cell(const std::optional<T>& value) {
  return value ? absl::StrCat(*value) : "-";
}

template <class T>
Json JsonOf(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void PrintRow(const std::array<std::string, 7>& cells, std::ostream& out) {
  constexpr int kWidths[] = {28, 14, 6, 6, 12, 9};
  for (size_t i = 0; i < std::size(kWidths); ++i) {
    out << (i < 2 ? std::left : std::right) << std::setw(kWidths[i]) << imageio::Printable(cells[i]) << ' ';
  }
  out << ' ' << imageio::Printable(cells.back()) << '\n';
}

}  // namespace

bool Conforms(const Report& report) {
  const Totals totals = TotalsOf(report);
  return totals.failed == 0 && totals.missing == 0;
}

void PrintTable(const Report& report, std::ostream& out) {
  PrintRow({"case", "class", "peak", "limit", "MSE", "limit", "result"}, out);
  for (size_t i = 0; i < report.outcomes.size(); ++i) {
    const Case& test = report.list.cases[i];
    const Outcome& outcome = report.outcomes[i];
    const std::string result = absl::StrCat(NameOf(outcome.verdict), test.advisory ? " (advisory)" : "",
                                            outcome.message.empty() ? "" : ": ", outcome.message);
    PrintRow({test.id, test.test_class, Cell(outcome.peak), Cell(test.max_peak), Cell(outcome.mse), Cell(test.max_mse),
              result},
             out);
  }
  const Totals totals = TotalsOf(report);
  out << "\nexecutor: " << report.backend << " (" << report.device << ")\n";
  out << "cases: " << imageio::Printable(report.list.origin) << '\n';
  if (report.list.left_out > 0) {
    out << "left out: " << report.list.left_out << " cases of an older test set, which is not in this folder\n";
  }
  out << totals.passed << " passed, " << totals.failed << " failed, " << totals.missing
      << " missing a file; advisory: " << totals.advisory_passed << " passed, " << totals.advisory_failed
      << " failed\n";
}

std::string ToJson(const Report& report) {
  Json rows = Json::array();
  for (size_t i = 0; i < report.outcomes.size(); ++i) {
    const Case& test = report.list.cases[i];
    const Outcome& outcome = report.outcomes[i];
    rows.push_back({{"case_id", test.id},
                    {"class", test.test_class},
                    {"result", NameOf(outcome.verdict)},
                    {"advisory", test.advisory},
                    {"peak", JsonOf(outcome.peak)},
                    {"max_peak", JsonOf(test.max_peak)},
                    {"mse", JsonOf(outcome.mse)},
                    {"max_mse", JsonOf(test.max_mse)},
                    {"message", outcome.message}});
  }
  const Totals totals = TotalsOf(report);
  const Json json = {{"version", Version()},
                     {"backend", report.backend},
                     {"device", report.device},
                     {"passed", totals.passed},
                     {"failed", totals.failed},
                     {"missing", totals.missing},
                     {"advisory_passed", totals.advisory_passed},
                     {"advisory_failed", totals.advisory_failed},
                     {"rows", rows}};
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace j2k::conformance
