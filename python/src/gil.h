// Giving up the GIL and taking it again, on threads that may outlive the interpreter.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>
#include <utility>

namespace j2k::python {

namespace nb = nanobind;

// Makes a call of Python's C API that may wait for the GIL, as any that runs Python code may. Once the interpreter is
// ending, Python before 3.14 ends a waiting thread by unwinding its stack, which C++ frames do not survive. The thread
// sleeps here until the process exits, as it does in later versions.
auto ParkingAtExit(const auto& call) {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

class GilReleased {
 public:
  GilReleased() : thread_(PyEval_SaveThread()) {}
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    ParkingAtExit([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

class GilHeld {
 public:
  GilHeld() : state_(ParkingAtExit(PyGILState_Ensure)) {}
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

auto WithoutGil(const auto& work) {
  const GilReleased released;
  return work();
}

// What Python code has raised on this thread under a call of the library, such as KeyboardInterrupt in a file's read().
// It stops the call, and is raised once that returns.
inline std::exception_ptr& PendingException() {
  thread_local std::exception_ptr pending;
  return pending;
}

inline void RaisePendingException() {
  if (PendingException()) std::rethrow_exception(std::exchange(PendingException(), nullptr));
}

// Calls a function that may be written in Python, and throws what it raises.
inline nb::object CallPython(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = ParkingAtExit([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace j2k::python
