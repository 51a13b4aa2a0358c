// Slides, DICOM files, MXF reels and files of several codestreams. Link j2k::formats.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "j2k/j2k.hpp"

namespace j2k {

enum class ContainerFormat : uint8_t {
  kJpeg2000,  // JP2, JPH, JPX or bare. Each codestream is a frame.
  kTiff,
  kDicom,
  kMxf,
};

// How the frames of a reel belong together. Each field, and each eye, is a frame of its own.
enum class FramePairing : uint8_t { kNone, kFields, kStereo };

// What a container may ask for. One past a limit fails with kLimitExceeded before it has cost time or memory.
struct ContainerLimits {
  uint32_t max_nesting = 32;
  uint64_t max_frames = uint64_t{1} << 22;
  uint64_t max_cells = uint64_t{1} << 24;  // The tiles of all levels and frames.
  uint32_t max_files = 1U << 16;           // Those of a folder that are looked at.
  Limits codestream{};
};

struct LevelInfo {
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t tile_width = 0;
  uint32_t tile_height = 0;
  double factor = 1;  // So many full-resolution pixels lie along one of its own.
};

struct ContainerInfo {
  ContainerFormat format = ContainerFormat::kJpeg2000;
  std::vector<LevelInfo> levels;  // The largest first.
  uint64_t frames = 1;            // Frames, slices, or pages of one size.
  FramePairing pairing = FramePairing::kNone;
  std::optional<double> frame_rate;
  std::optional<PixelDensity> microns_per_pixel;
  std::optional<Cicp> cicp;  // It is reported, and not applied.
  std::vector<uint8_t> icc_profile;
  // What else the file says, such as "dicom.rescale_slope". The values are the file's own bytes, or decimal numbers.
  std::map<std::string, std::string> properties;
  std::vector<std::string> warnings;
};

// In full-resolution pixels from the top-left corner. What lies outside the picture is padded.
using SignedRegion = PaddedRegion;

struct ReadRequest {
  uint32_t level = 0;
  uint64_t frame = 0;
  // It takes the place of the options' own, which is otherwise read in the same way. At a smaller level, its corner and
  // its size are each divided by the level's factor.
  std::optional<SignedRegion> region{};
  DecodeOptions options{};
  Surface output{};
};

// Whether this is a sound TIFF or DICOM file that has no JPEG 2000 picture, as most such files have none. A search of a
// folder can pass over these, and still report every other file that Container::Open refuses.
J2K_API bool HoldsNoJpeg2000(const std::string& path) noexcept;

// The pictures of a container that are made resident. An empty list means all.
struct ResidentOptions {
  std::vector<uint32_t> levels{};
  std::vector<uint64_t> frames{};
};

struct ContainerRegion {
  uint32_t container = 0;  // Its place among the call's containers.
  // With a size to resample to, this is the largest level to read. The smallest that has enough pixels is taken.
  uint32_t level = 0;
  uint64_t frame = 0;
  std::optional<SignedRegion> region{};  // As in ReadRequest.
};

// A file with its index read, recognised by its content. Copies share it, and any threads may use it at once.
class J2K_API Container {
 public:
  // `path` may be a folder of DICOM files: a slide's levels, or a series, whose slices are the frames.
  static Result<Container> OpenFile(const std::string& path, const ContainerLimits& limits = {}) noexcept;
  static Result<Container> Open(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits = {}) noexcept;
  // `bytes` are borrowed, as by Image::Open.
  static Result<Container> Open(std::span<const uint8_t> bytes, const ContainerLimits& limits = {}) noexcept;

  [[nodiscard]] const ContainerInfo& info() const noexcept;
  [[nodiscard]] Result<Image> ImageOf(uint32_t level = 0, uint64_t frame = 0) const noexcept;

  // Gives the requests for Context::Submit, so that any reads of any containers can be one batch. It opens the frames
  // on the context's threads. A read that cannot be made has a status in place of its request.
  [[nodiscard]] Result<std::vector<Result<DecodeRequest>>> Prepare(const Context& context,
                                                                   std::span<const ReadRequest> reads) const noexcept;
  // Decodes one, and waits for it.
  Result<DecodedImage> Read(const Context& context, const ReadRequest& read,
                            const BatchOptions& options = {}) const noexcept;

  // Gives a container like this one, in which those pictures share a store as by Context::MakeResident. Any others are
  // still read from the file.
  [[nodiscard]] Result<Container> MakeResident(const Context& context,
                                               const ResidentOptions& options = {}) const noexcept;
  // The size of that store, or 0.
  [[nodiscard]] uint64_t resident_bytes() const noexcept;

  // As Context::SubmitStack, for regions of containers.
  static Result<StackTicket> SubmitStack(const Context& context, std::span<const Container> containers,
                                         std::span<const ContainerRegion> regions, const StackOptions& stack,
                                         const BatchOptions& options = {}) noexcept;

  // Writes the same kind of file with its codestreams in that coder, and all else kept. It takes one TIFF or DICOM
  // file, and memory that does not grow with it. It gives the warnings. Some bytes that the sink has had are written
  // again later, and after a failure they are not a file.
  Result<std::vector<std::string>> Transcode(const Context& context, Coder coder, const ByteSink& sink,
                                             const BatchOptions& options = {}) const noexcept;

 private:
  struct State;
  explicit Container(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace j2k
