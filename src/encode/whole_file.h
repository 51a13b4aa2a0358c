// A request that ends in a file, as the one piece that it is while it fits a wave.
#pragma once

#include <memory>

#include "j2k/encode.hpp"
#include "src/encode/split_file.h"

namespace j2k {

// Gives what a caller's function returns, or a failure for what it throws.
template <class Callback, class... Arguments>
auto CallBack(const Callback& callback, const Arguments&... arguments) -> decltype(callback(arguments...)) {
  try {
    return callback(arguments...);
  } catch (const std::exception& error) {
    return Failure(StatusCode::kIoError, "the source or the sink threw: ", error.what());
  }
}

// Where a request's results go.
struct FileDestination {
  Buffer* bytes = nullptr;  // Used unless there is a sink.
  FileSink sink;
  Warnings* warnings = nullptr;
};

class WholeFile : public CodingPiece {
 public:
  WholeFile() { request = &state_; }
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile() override = default;

  // Whether it is to run as the SplitFile that MakeSplitFile gives, once the batch's other pieces have.
  [[nodiscard]] bool is_split() const { return split_; }
  [[nodiscard]] virtual Result<std::unique_ptr<SplitFile>> MakeSplitFile(SplitHost& host) = 0;
  // Lets go of all that it holds.
  virtual void Close() = 0;

  bool Split(SplitReason reason, OwnedPieces& smaller) final;
  Result<bool> Pack(const CodedBlocks& coded, std::span<BandCoding> bands, Assembly& assembly) final;
  Status Deliver(Buffer bytes) final;

  FileDestination destination;

 protected:
  // The coder that Plan made.
  [[nodiscard]] virtual FileCoder& coder() = 0;

  // A file that the caller may keep gets memory of its own where that costs no call to the driver.
  void SetKind(Memory output, Coder block_coder, bool wide) {
    kind = {.output = output,
            .classic = block_coder == Coder::kClassic,
            .apart = output == Memory::kHost && !destination.sink,
            .wide = wide};
  }

  bool splits_cheaply_ = false;
  bool split_ = false;

 private:
  RequestState state_;
};

}  // namespace j2k
