// The results of a run, for people and for scripts.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "conformance/cases.h"
#include "conformance/compare.h"

namespace j2k::conformance {

struct Report {
  std::string backend;
  std::string device;
  CaseList list;
  std::vector<Outcome> outcomes;  // One per case.
};

// Whether every file was there, and every case that is not advisory passed.
bool Conforms(const Report& report);

void PrintTable(const Report& report, std::ostream& out);
std::string ToJson(const Report& report);

}  // namespace j2k::conformance
