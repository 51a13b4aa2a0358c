// Lets a tuning run override a launch constant from the environment.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace j2k {

inline uint32_t Tune(const char* name, uint32_t value) {
  const char* text = std::getenv((std::string("J2K_TUNE_") + name).c_str());
  return text != nullptr ? static_cast<uint32_t>(std::atoi(text)) : value;
}

}  // namespace j2k
