// Inputs with which a fuzzer has broken a promise, in hexadecimal.
#pragma once

#include <string_view>

namespace j2k::fuzz {

struct Finding {
  std::string_view target;
  std::string_view what;
  std::string_view hex;
};

inline constexpr Finding kFindings[] = {
    {"headers", "nothing", ""},
};

}  // namespace j2k::fuzz
