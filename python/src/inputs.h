// The files of a call, which are given as bytes or as paths.
#pragma once

#include <deque>
#include <filesystem>

#include "python/src/convert.h"

namespace j2k::python {

// A file's bytes, or its path.
struct Input {
  std::span<const uint8_t> bytes;
  std::optional<std::string> path;
  bool whole = true;  // Whether the request needs all of the file.

  [[nodiscard]] Result<Image> Open(const Limits& limits) const {
    return path ? Image::OpenFile(*path, limits) : Image::Open(bytes, limits);
  }

  // The file's size in bytes, or 0 if that cannot be found.
  [[nodiscard]] uint64_t Size() const {
    std::error_code error;
    const uint64_t size = path ? std::filesystem::file_size(*path, error) : bytes.size();
    return error ? 0 : size;
  }
};

// Keeps the bytes of a call's files where they are.
class BorrowedInputs {
 public:
  Result<Input> Add(nb::handle source) {
    if (PyBytes_CheckExact(source.ptr())) {
      const nb::bytes& bytes = immutable_.emplace_back(nb::borrow<nb::bytes>(source));
      return Input{{static_cast<const uint8_t*>(bytes.data()), bytes.size()}, {}};
    }
    // A string is a path even if it also has the buffer protocol, as NumPy's strings do.
    if (PyObject_CheckBuffer(source.ptr()) != 0 && !nb::isinstance<nb::str>(source)) {
      if (const Borrowed& memory = locked_.emplace_back(source); memory.ok()) return Input{memory.bytes(), {}};
    }
    PyObject* path = nullptr;
    if (ParkingAtExit([&] { return PyUnicode_FSConverter(source.ptr(), static_cast<void*>(&path)); }) != 0) {
      return Input{{}, nb::steal<nb::bytes>(path).c_str()};
    }
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();  // Such as KeyboardInterrupt.
    PyErr_Clear();
    return Status(StatusCode::kInvalidArgument, std::string("a file must be contiguous bytes or a path, and this ") +
                                                    nb::inst_name(source).c_str() + " is neither");
  }

 private:
  std::vector<nb::bytes> immutable_;
  std::deque<Borrowed> locked_;
};

}  // namespace j2k::python
