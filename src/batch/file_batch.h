// What encoding and transcoding have in common as batches: each request ends in a file, whole or split.
#pragma once

#include <span>
#include <vector>

#include "src/batch/course.h"
#include "src/encode/whole_file.h"

namespace j2k {

// Gives a SplitFile its memory, and takes its bytes to the request's sink or to a Buffer.
class FileOutput final : public SplitHost {
 public:
  FileOutput(Engine& engine, const WholeFile& file, Stream stream) : engine_(engine), file_(file), stream_(stream) {}

  [[nodiscard]] PieceCost RoomForPiece() override;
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
  uint64_t size_ = 0;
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

 private:
  // A file that is split runs alone, after the others, so it takes no memory from them.
  void Dispatch(std::span<const uint32_t> requests) final {
    std::vector<Piece*> pieces;
    pieces.reserve(requests.size());
    for (const uint32_t i : requests) {
      if (this->results()[i].status.ok() && !files_[i].is_split()) pieces.push_back(&files_[i]);
    }
    this->Run(pieces);
    for (const uint32_t i : requests) {
      if (!files_[i].is_split() || !this->results()[i].status.ok()) continue;
      this->Fail(*files_[i].request, Guarded([&] { return RunSplit(files_[i]); }));
      files_[i].Close();
      if (!this->results()[i].status.ok()) Withhold(i);
    }
  }

  Status RunSplit(File& whole) {
    this->Drain();
    FileOutput output(this->engine(), whole, this->caller().options.stream);
    J2K_ASSIGN(const std::unique_ptr<SplitFile> file, whole.MakeSplitFile(output));
    while (this->results()[whole.request->index].status.ok()) {
      J2K_ASSIGN(const bool has_piece, file->Advance());
      if (!has_piece) break;
      // The wave uses the file, and so is waited for whatever happens.
      Piece* const piece = file.get();
      const Status status = Guarded([&] {
        this->Run({&piece, 1});
        return Status();
      });
      this->Drain();
      J2K_TRY(status);
    }
    return {};
  }

  void Withhold(size_t index) noexcept final { this->results()[index].bytes = {}; }

  std::vector<File> files_;
};

}  // namespace j2k
