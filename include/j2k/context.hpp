// The object that does the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "j2k/decode.hpp"
#include "j2k/encode.hpp"
#include "j2k/image.hpp"
#include "j2k/stack.hpp"
#include "j2k/status.hpp"
#include "j2k/surface.hpp"
#include "j2k/transcode.hpp"

struct CUstream_st;

namespace j2k {

// A cudaStream_t or CUstream of the device's primary context. Null is the default stream. A call refuses a stream that
// is capturing a CUDA graph, and leaves the capture intact. Captures on other streams go on undisturbed.
using Stream = CUstream_st*;

// One thread for each core that the process may use, by its affinity mask and the CPU quotas of its control groups.
J2K_API uint32_t DefaultThreads() noexcept;
// Three quarters of the host's memory, or of the least limit among the process's control groups, in bytes.
J2K_API size_t DefaultHostBudget() noexcept;
// The number of the GPU that `stream` belongs to. For a default stream, it is the J2K_DEVICE environment variable, else
// the device of the thread's current CUDA context, else 0. It may start the CUDA driver.
J2K_API Result<int> DefaultDevice(Stream stream = nullptr) noexcept;

// A caller's source of device or pinned memory, such as RMM, PyTorch's allocator or cudaMallocAsync. The pools draw on
// it in place of the driver, within their budgets, and keep what they get until they are trimmed or need the room.
//
// A context makes one call at a time, from any thread, with its CUDA context current; a call must not use that context.
// `stream` is the library's own, and the same in every call. The allocator lives until the last Buffer has gone.
class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  // Memory aligned to 256 bytes, for use after the work that is on `stream`. With none left, gives null or throws.
  virtual void* Allocate(size_t size, Stream stream) = 0;
  // Takes back what Allocate() gave. Nothing uses it after the work that is on `stream`.
  virtual void Free(void* data, size_t size, Stream stream) noexcept = 0;
};

struct ContextOptions {
  // With kAuto, a context that gets a GPU still runs a small batch on the CPU if that is faster; see `allow_cpu`.
  Backend backend = Backend::kAuto;
  // Unset means DefaultDevice(). With kAuto, naming a device here or in J2K_DEVICE means CUDA.
  std::optional<int> device{};
  // Host threads, the caller's included. 0 means DefaultThreads(), or as many of those as the system will start.
  uint32_t threads = 0;
  // The most that the pools may hold, in bytes: working memory, and the outputs and Buffers that the library
  // allocates. Work that needs more is cut into waves. 0 means three quarters of the device's memory, and
  // DefaultHostBudget().
  size_t device_budget = 0;
  size_t host_budget = 0;  // Pinned and plain together, with the tables that parsing makes.
  Limits limits{};         // For requests given as bytes; an Image has its own.

  // Unset: the driver. The CPU uses neither.
  std::shared_ptr<Allocator> device_allocator{};
  std::shared_ptr<Allocator> pinned_allocator{};
};

struct BatchOptions {
  // Device surfaces are read or written after the work already on this stream, and before any that is queued on it
  // later. It does not order host or pinned memory, which must be ready at the call.
  Stream stream = nullptr;
  bool timings = false;  // Fills BatchReport::timings, which only a Ticket has.
  // The submitting thread asks this before each wave. Once it gives true, the requests that are not yet under way in
  // full fail with kCancelled.
  std::function<bool()> cancelled{};
  // Whether a CUDA context may run this batch on the CPU, if it is small enough to be faster there and all of its files
  // and surfaces are in host or pinned memory. Each result's `backend` tells. Unset: only if the context was made with
  // kAuto and no device was named. A lossy file's samples may differ by 1 between the two executors.
  std::optional<bool> allow_cpu{};
};

// Bytes that a pool holds, in use or idle.
struct PoolUsage {
  size_t current = 0;
  size_t peak = 0;
};

struct MemoryUsage {
  PoolUsage device;
  PoolUsage pinned;
  PoolUsage host;
};

// One file from Context::ReadFiles.
struct FileBytes {
  Status status;
  Buffer bytes;  // Neighbours share an allocation, which lives as long as any of them.
};

// One device (or the CPU), with its kernels, memory pools and threads. Creating one takes a few tenths of a second on
// a GPU, so keep it. Any number of threads may use it at once, and copies share it. It works in the device's primary
// CUDA context, as the CUDA runtime, PyTorch and CuPy do, and leaves the thread's current context as it found it.
class J2K_API Context {
 public:
  static Result<Context> Create(const ContextOptions& options = {}) noexcept;

  [[nodiscard]] Backend backend() const noexcept;  // kCuda or kCpu.
  [[nodiscard]] const std::string& device_name() const noexcept;
  // What the options came to. A CPU context has no device, and a device budget of 0.
  [[nodiscard]] std::optional<int> device() const noexcept;
  [[nodiscard]] uint32_t threads() const noexcept;
  [[nodiscard]] size_t device_budget() const noexcept;
  [[nodiscard]] size_t host_budget() const noexcept;

  // Starts a batch of any mix of files. It returns once they are parsed and their work is queued; on the CPU, once they
  // are decoded. Submit the next batches before waiting on this one, and they overlap. A file that fails costs only
  // its own result. `requests` itself is not needed after the call; the memory that it points to is.
  Result<DecodeTicket> Submit(std::span<const DecodeRequest> requests, const BatchOptions& options = {}) const noexcept;

  // Decodes one file, and waits for it.
  Result<DecodedImage> Decode(const DecodeRequest& request, const BatchOptions& options = {}) const noexcept;

  // Starts decoding many regions of these images, resident or not, into one stack of pictures. It is a batch like any
  // other, with a result for each region; one of an image that has failed gets that failure. The call fails only if
  // its own arguments are wrong, and needs none of them afterwards but the stack's memory.
  Result<StackTicket> SubmitStack(std::span<const Result<Image>> images, std::span<const StackRegion> regions,
                                  const StackOptions& stack, const BatchOptions& options = {}) const noexcept;

  // Gives an image like that one, whose bytes and index of blocks lie in the memory where the context works. They count
  // against its budget until the last copy of the image, and the last batch that reads it, have gone. The original and
  // its file are not needed any more.
  Result<Image> MakeResident(const Image& image) const noexcept;
  // The same for `count` images, which share one store. `open` is called twice for each, on any thread, so that they
  // need not all be open at once. One that cannot be opened keeps its failure. The call fails, and keeps nothing, if
  // they do not all fit or a file cannot be read.
  Result<std::vector<Result<Image>>> MakeResident(size_t count,
                                                  const std::function<Result<Image>(size_t)>& open) const noexcept;

  // Starts encoding a batch, and returns once its block coding is queued; on the CPU, once it is encoded. Headers are
  // written when the ticket is polled or waited for. A picture that is too large for one wave is encoded in parts
  // before the call returns, and gives the same file.
  Result<EncodeTicket> Submit(std::span<const EncodeRequest> requests, const BatchOptions& options = {}) const noexcept;

  // Encodes one picture, and waits for it.
  Result<EncodedImage> Encode(const EncodeRequest& request, const BatchOptions& options = {}) const noexcept;

  // Encodes a picture of any size, one tile at a time, row by row. It takes every option but a size or a PSNR, and
  // adds no tiles of its own. `warnings`, if given, gets what EncodedImage::warnings would hold.
  Status EncodeTiles(const PictureInfo& picture, const EncodeOptions& encoding, const TileSource& source,
                     const ByteSink& sink, const BatchOptions& options = {},
                     std::vector<std::string>* warnings = nullptr) const noexcept;

  // Starts transcoding a batch, and returns once its block coding is queued; on the CPU, once it is transcoded. Headers
  // are written when the ticket is polled or waited for. A file that is too large for one wave is transcoded in parts
  // before the call returns. Nothing is ordered with `options.stream`.
  Result<TranscodeTicket> Submit(std::span<const TranscodeRequest> requests,
                                 const BatchOptions& options = {}) const noexcept;

  // Transcodes one file, and waits for it.
  Result<TranscodedImage> Transcode(const TranscodeRequest& request, const BatchOptions& options = {}) const noexcept;

  // Converts a picture from one surface to another, and waits for it. Both lie in the memory where the context works,
  // and must not overlap. `picture` and `from` are as in an EncodeRequest; `to` and the result, as in a decode.
  Result<Surface> Convert(const PictureInfo& picture, const Surface& from, const Surface& to,
                          const BatchOptions& options = {}) const noexcept;

  // Compiles CUDA C++ for Surface::function, with NVRTC; the same source is compiled only once. It includes no header,
  // and defines
  //
  //   struct Parameters { ... };
  //   __device__ float4 Pixel(float4 in, const Parameters& p) { ... }
  //
  // `in` has the picture's channels, at most four, as the file's values; the rest are 0. The result has as many, or for
  // another format grey or R, G, B and alpha, at the surface's depth. The code runs with the application's rights:
  // never take it from a file or a user that you do not trust. A mistake in it gives kInvalidArgument with the
  // compiler's log; a CPU context, or a machine without NVRTC, gives kUnsupported.
  Result<PixelFunction> Compile(std::string_view source) const noexcept;

  // Uninitialised memory from the pools, aligned to 256 bytes.
  Result<Buffer> Allocate(Memory memory, size_t size) const noexcept;

  // Reads whole files on the context's threads, side by side into pinned memory, from which a batch that has them as
  // its `bytes`, in this order, uploads them with no further copy. A file fails alone: with kIoError as in
  // Image::OpenFile, with kLimitExceeded if it has more than `largest` bytes, or with kOutOfMemory if it would leave
  // less than half of the host budget free.
  Result<std::vector<FileBytes>> ReadFiles(std::span<const std::string> paths,
                                           uint64_t largest = UINT64_MAX) const noexcept;

  // Calls body(0) to body(count - 1) on the context's threads, the caller's among them, and waits for them. If one
  // throws, the call fails, and the rest may not run.
  Status ForEach(size_t count, const std::function<void(size_t)>& body) const noexcept;

  // Copies between any two of host, pinned and device memory, after the work on `stream`, and waits for the copy.
  Status Copy(void* to, const void* from, size_t size, Stream stream = nullptr) const noexcept;

  // Lets `buffer` be dropped while work on any stream still uses it, as when it is handed to another library. The pools
  // then reuse or free its memory only after they have waited for the whole device.
  void UseOnAnyStream(const Buffer& buffer) const noexcept;
  // Waits for the work that any stream of the device has now. Unlike cudaDeviceSynchronize, it leaves captures intact.
  Status WaitForDevice() const noexcept;

  [[nodiscard]] MemoryUsage memory_usage() const noexcept;
  // Gives the pools' idle memory back to the system, after any work that may still be using it.
  void Trim() const noexcept;

 private:
  friend struct Access;
  explicit Context(std::shared_ptr<class Engine> engine) : engine_(std::move(engine)) {}
  std::shared_ptr<class Engine> engine_;
};

}  // namespace j2k
