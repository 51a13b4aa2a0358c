// Seeded random numbers that are the same with every standard library, so that a failing seed can be replayed.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace j2k::forge {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Next() { return engine_(); }
  // From 0 to count - 1.
  uint32_t Below(uint64_t count) { return static_cast<uint32_t>(Next() % count); }
  // Both ends included.
  uint32_t Between(uint32_t low, uint32_t high) { return low + Below(uint64_t{high} - low + 1); }
  bool OneIn(uint32_t count) { return Below(count) == 0; }

  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace j2k::forge
