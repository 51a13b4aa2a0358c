// The wall that exceptions do not cross.
#pragma once

#include <new>
#include <string>
#include <system_error>

#include "j2k/status.hpp"

namespace j2k {

// Gives what `body` returns, a Status or a Result, or a failure for what it throws. The fixed messages are short enough
// to need no memory.
template <class Body>
auto Guarded(Body body) noexcept -> decltype(body()) {
  try {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      return Status(StatusCode::kOutOfMemory, "out of memory");
    } catch (const std::system_error& error) {
      return Status(StatusCode::kOutOfMemory, std::string("the system refused a resource: ") + error.what());
    } catch (const std::exception& error) {
      return Status(StatusCode::kInternal, error.what());
    }
  } catch (...) {
    return Status(StatusCode::kInternal, "an exception");
  }
}

}  // namespace j2k
