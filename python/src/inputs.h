// The files of a call, which are given as bytes or as paths.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "python/src/convert.h"

namespace j2k::python {

// A file's bytes, or its path.
struct Input {
  std::span<const uint8_t> bytes;
  std::optional<std::string> path;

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

inline Result<Input> InputOf(nb::handle source, std::deque<Borrowed>& borrowed) {
  // A string is a path even if it also has the buffer protocol, as NumPy's strings do.
  if (!nb::isinstance<nb::str>(source)) {
    if (const Borrowed& memory = borrowed.emplace_back(source); memory.ok()) return Input{memory.bytes(), {}};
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

// The images that are open for one part of a batch. An open file holds its headers, and a small one all its bytes, so
// a batch of many paths is submitted in parts. It needs no GIL.
class OpenImages {
 public:
  explicit OpenImages(const Limits& limits) : limits_(limits) {}

  // A path is opened once, so that the regions of one file share its parsed tiles.
  Result<Image> Open(const Input& input) {
    if (!input.path) return input.Open(limits_);
    if (const auto known = by_path_.find(*input.path); known != by_path_.end()) return known->second;
    Result<Image> image = input.Open(limits_);
    if (image.ok()) by_path_.emplace(*input.path, *image);
    return image;
  }

  [[nodiscard]] bool full() const { return by_path_.size() >= kMostPaths; }
  void Clear() { by_path_.clear(); }

 private:
  static constexpr size_t kMostPaths = 1024;

  Limits limits_;
  std::map<std::string, Image> by_path_;
};

// Gives a request its file. Bytes are left for the library to open, on its own threads, unless an Image is needed.
Status Attach(const Result<Input>& input, bool needs_image, OpenImages& images, auto& request) {
  if (!input.ok()) return input.status();
  if (!input->path && !needs_image) {
    request.bytes = input->bytes;
    return {};
  }
  Result<Image> image = images.Open(*input);
  if (!image.ok()) return image.status();
  request.image = *std::move(image);
  return {};
}

}  // namespace j2k::python
