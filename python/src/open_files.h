// Gives the requests of a batch their files. None of it needs the GIL.
#pragma once

#include <map>
#include <vector>

#include "python/src/inputs.h"

namespace j2k::python {

// The files that are open for one part of a batch. They hold memory, so a batch of many paths is submitted in parts.
//
// A small file that is needed whole is read with its neighbours, on the context's threads. Any other path is opened as
// an Image, and so is one that could not be read that way, which then gives the usual error or needs less memory.
class OpenFiles {
 public:
  OpenFiles(const Context& context, std::span<const Result<Input>> inputs, const Limits& limits)
      : context_(context), inputs_(inputs), limits_(limits), most_bytes_(context.host_budget() / kPartsInBudget) {}

  // Requests must come in order. Bytes are left for the library to open, on its own threads, unless an Image is needed.
  Status Attach(size_t index, bool needs_image, auto& request) {
    if (!inputs_[index].ok()) return inputs_[index].status();
    const Input& input = *inputs_[index];
    const std::span<const uint8_t> bytes = input.path && input.whole ? ReadWhole(index) : input.bytes;
    const bool in_memory = !(input.path || input.reader) || !bytes.empty();
    if (in_memory && !needs_image) {
      request.bytes = bytes;
      return {};
    }
    Result<Image> image = in_memory ? Image::Open(bytes, limits_) : OpenOnce(input);
    if (!image.ok()) return image.status();
    request.image = *std::move(image);
    return {};
  }

  [[nodiscard]] bool full() const {
    return images_.size() >= kMostImages || read_bytes_ > std::min(most_bytes_, kMostReadBytes);
  }

  // Starts the next part. The result must be kept until the batch of this one is done.
  std::vector<Buffer> EndPart() {
    images_.clear();
    read_bytes_ = 0;
    return std::exchange(read_, {});
  }

 private:
  static constexpr size_t kMostImages = 1024;
  static constexpr size_t kPartsInBudget = 16;
  static constexpr size_t kMostReadBytes = size_t{128} << 20;
  static constexpr size_t kInputsInRound = 512;
  static constexpr size_t kLargestReadFile = size_t{512} << 10;

  // Gives no bytes if the file has not been read.
  std::span<const uint8_t> ReadWhole(size_t index) {
    if (index >= round_end_) ReadRound(index);
    if (next_in_round_ == round_.size()) return {};
    const Buffer& bytes = read_.emplace_back(std::move(round_[next_in_round_++].bytes));
    read_bytes_ += bytes.size();
    return {bytes.data(), bytes.size()};
  }

  void ReadRound(size_t first) {
    round_end_ = std::min(first + kInputsInRound, inputs_.size());
    paths_.resize(round_end_ - first);
    size_t count = 0;
    for (const Result<Input>& input : inputs_.subspan(first, round_end_ - first)) {
      if (input.ok() && input->path && input->whole) paths_[count++] = *input->path;
    }
    Result<std::vector<FileBytes>> files =
        context_.ReadFiles(std::span(paths_).first(count), std::min(kLargestReadFile, most_bytes_ / count));
    round_ = files.ok() ? *std::move(files) : std::vector<FileBytes>();
    next_in_round_ = 0;
  }

  // The regions of one file so share its parsed tiles.
  Result<Image> OpenOnce(const Input& input) {
    const std::pair key(input.path, input.reader.get());
    if (const auto known = images_.find(key); known != images_.end()) return known->second;
    Result<Image> image = input.Open(limits_);
    if (image.ok()) images_.emplace(key, *image);
    return image;
  }

  const Context& context_;
  std::span<const Result<Input>> inputs_;
  Limits limits_;
  size_t most_bytes_;  // Of a part, and of a round.

  std::vector<std::string> paths_;  // A round's paths, whose memory the next one reuses.
  std::vector<FileBytes> round_;
  size_t next_in_round_ = 0;
  size_t round_end_ = 0;  // The first input that no round has covered.

  std::vector<Buffer> read_;
  size_t read_bytes_ = 0;
  std::map<std::pair<std::optional<std::string>, const RangeReader*>, Image> images_;
};

}  // namespace j2k::python
