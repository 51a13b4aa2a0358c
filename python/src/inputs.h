// The files of a call, which are given as bytes, paths or file objects.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "python/src/reader.h"

namespace j2k::python {

// A file's bytes, its path, or its reader.
struct Input {
  std::span<const uint8_t> bytes;
  std::optional<std::string> path;
  std::shared_ptr<RangeReader> reader{};
  bool whole = true;  // Whether the request needs all of the file.

  [[nodiscard]] Result<Image> Open(const Limits& limits) const {
    if (reader) return Image::Open(reader, limits);
    return path ? Image::OpenFile(*path, limits) : Image::Open(bytes, limits);
  }

  // The file's size in bytes, or 0 if that cannot be found.
  [[nodiscard]] uint64_t Size() const {
    if (reader) return reader->Size();
    std::error_code error;
    const uint64_t size = path ? std::filesystem::file_size(*path, error) : bytes.size();
    return error ? 0 : size;
  }
};

// Keeps the bytes of a call's files where they are.
class BorrowedInputs {
 public:
  BorrowedInputs() = default;
  BorrowedInputs(const BorrowedInputs&) = delete;
  BorrowedInputs& operator=(const BorrowedInputs&) = delete;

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
    if (nb::hasattr(source, "read") || nb::hasattr(source, "fetch")) {
      if (!objects_.contains(source.ptr()))
        objects_.emplace(source.ptr(), FileObject{nb::borrow(source), Lend(source)});
      return objects_.at(source.ptr()).input;
    }
    return Status(StatusCode::kInvalidArgument,
                  std::string("a file must be contiguous bytes, a path or a file object, and this ") +
                      nb::inst_name(source).c_str() + " is none of them");
  }

 private:
  struct FileObject {
    nb::object object;
    Result<Input> input;
  };

  Result<Input> Lend(nb::handle file) {
    const nb::object opened = CallPython(Import("j2k._readers").attr("of_file"), nb::make_tuple(file));
    if (nb::isinstance<nb::bytes>(opened)) return Add(opened);
    if (nb::hasattr(opened, "message")) {
      const bool unreadable = Loaded<std::string>(opened.attr("code"), "code") == Name(StatusCode::kIoError);
      return Status(unreadable ? StatusCode::kIoError : StatusCode::kInvalidArgument,
                    Loaded<std::string>(opened.attr("message"), "message"));
    }
    return Input{{}, {}, readers_.emplace_back(opened).ranges()};
  }

  std::deque<LentReader> readers_;
  std::map<PyObject*, FileObject> objects_;  // A file object that is given several times is opened once.
  std::vector<nb::bytes> immutable_;
  std::deque<Borrowed> locked_;
};

}  // namespace j2k::python
