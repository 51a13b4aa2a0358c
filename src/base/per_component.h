#pragma once

#include "absl/container/inlined_vector.h"

namespace j2k {

// A list with an entry per component, which for most images needs no allocation.
template <class T>
using PerComponent = absl::InlinedVector<T, 4>;

}  // namespace j2k
