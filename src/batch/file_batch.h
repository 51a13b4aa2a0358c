// What encoding and transcoding have in common as batches: each request ends in a file, whole or split.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "src/batch/course.h"
#include "src/encode/file_template.h"
#include "src/encode/whole_file.h"

namespace j2k {

// Gives a SplitFile its memory, and takes its bytes to the request's sink or to a Buffer.
class FileOutput final : public SplitHost {
 public:
  FileOutput(Engine& engine, const WholeFile& file, Stream stream, uint64_t most_samples)
      : engine_(engine), file_(file), stream_(stream), most_samples_(most_samples) {}

  [[nodiscard]] bool write_failed() const { return write_failed_; }

  [[nodiscard]] PieceCost RoomForPiece() override;
  [[nodiscard]] uint64_t MostSamples() const override { return most_samples_; }
  [[nodiscard]] uint64_t SpareHostBytes() override { return engine_.executor().pools().Spare(Memory::kHost); }
  [[nodiscard]] bool MustStage(Memory memory) const override { return engine_.MustStage(memory); }
  Result<SharedAllocation> Acquire(const MemoryRequest& request) override {
    return engine_.scheduler().Acquire(request);
  }
  Status OpenOutput(uint64_t size) override;
  Status WriteOutput(uint64_t offset, Bytes bytes) override;

 private:
  Engine& engine_;
  const WholeFile& file_;
  Stream stream_;
  uint64_t most_samples_;
  uint64_t size_ = 0;
  bool write_failed_ = false;
};

// T is the result, with `memory`, `bytes` and `warnings`. File is the operation's kind of WholeFile.
template <class T, class File>
class FileBatch : public Batch<T> {
 public:
  ~FileBatch() override { this->Wait(); }

 protected:
  FileBatch(std::shared_ptr<Engine> engine, size_t count, Stage opening, std::span<const Stage> timed_stages)
      : Batch<T>(std::move(engine), count, opening, timed_stages), files_(count) {}

  // Gives the request's file, ready to be opened. Its result then has the memory that the file is made in.
  Result<File*> Prepare(uint32_t index, Memory memory, const FileSink& sink) {
    T& result = this->results()[index];
    J2K_ASSIGN(result.memory, this->engine().Resolve(sink ? Memory::kHost : memory));
    File& file = files_[index];
    file.request->index = index;
    file.destination = {.bytes = &result.bytes, .sink = sink, .warnings = &result.warnings};
    return &file;
  }

  // Whether the batch should use a shape that has these packets.
  [[nodiscard]] bool Suits(const PacketTemplate& packets) {
    return this->shapes().forced() || (this->shapes().Repays(packets.blocks()) &&
                                       packets.SuitsDevice(files_.size(), this->engine().threads().threads()));
  }

  [[nodiscard]] File& FileOf(uint32_t index) { return files_[index]; }

 private:
  // A file that is split runs alone, after the others and after smaller ones, so it takes no memory from them.
  void Dispatch(std::span<const uint32_t> requests) final {
    std::vector<Piece*> pieces;
    pieces.reserve(requests.size());
    for (const uint32_t i : requests) {
      if (this->results()[i].status.ok() && !files_[i].is_split()) pieces.push_back(&files_[i]);
    }
    this->Run(pieces);
    std::vector<uint32_t> split;
    for (const uint32_t i : requests) {
      if (!this->results()[i].status.ok()) {
        Withhold(i);
      } else if (files_[i].is_split()) {
        split.push_back(i);
      }
    }
    std::ranges::stable_sort(split, {}, [&](uint32_t i) { return files_[i].cost.samples; });
    for (const uint32_t i : split) {
      this->Fail(*files_[i].request, Guarded([&] { return RunSplit(files_[i]); }));
      files_[i].Close();
      if (!this->results()[i].status.ok()) Withhold(i);
    }
  }

  // A file that runs out of memory holds as little as it can while it waits for the other threads' calls.
  Status RunSplit(File& whole) {
    this->Drain();
    FileOutput output(this->engine(), whole, this->caller().options.stream, this->most_samples());
    std::unique_ptr<SplitFile> file;
    Status status = RunPieces(whole, output, file);
    if (status.code() != StatusCode::kOutOfMemory || output.write_failed()) return status;
    if (file != nullptr && !file->Pause()) file.reset();
    return this->GoAlone() ? RunPieces(whole, output, file) : status;
  }

  Status RunPieces(File& whole, FileOutput& output, std::unique_ptr<SplitFile>& file) {
    if (file == nullptr) {
      J2K_ASSIGN(file, whole.MakeSplitFile(output));
    }
    while (this->results()[whole.request->index].status.ok()) {
      J2K_ASSIGN(const bool has_piece, file->Advance());
      if (!has_piece) break;
      Status status = this->RunAlone(*file);
      if (!status.ok() && !(status.code() == StatusCode::kOutOfMemory && file->Shrink())) return status;
    }
    return {};
  }

  void Withhold(size_t index) noexcept final {
    this->results()[index].bytes = {};
    files_[index].Close();
  }

  std::vector<File> files_;
};

}  // namespace j2k
