#include "src/batch/surfaces.h"

#include "src/batch/access.h"
#include "src/pixels/conversion.h"

namespace j2k {
namespace {

Status CheckMemory(const Plane& plane, size_t bytes, const Surface& surface, const Engine& engine, Locator& locator) {
  const auto* first = static_cast<const uint8_t*>(plane.data);
  if (const Buffer& buffer = surface.buffer; buffer.data() != nullptr) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(first) - reinterpret_cast<uintptr_t>(buffer.data());
    if (SaturatingAdd(offset, bytes) > buffer.size())
      return InvalidArgument("a plane reaches outside the surface's buffer");
  }
  if (engine.executor().traits().backend == Backend::kCpu) return {};
  for (const uint8_t* address : {first, first + bytes - 1}) {
    J2K_ASSIGN(const MemoryRange range,
               surface.memory == Memory::kHost ? locator.LocateForHost(address) : locator.Locate(address));
    if (range.other_device) return InvalidArgument("a plane lies on another device than the context's");
    if (surface.memory == Memory::kHost && !range.host_readable)
      return InvalidArgument("a plane is said to be in host memory, but lies on the device");
    if (surface.memory != Memory::kHost && range.memory != surface.memory) {
      return InvalidArgument("a plane is said to be in ", surface.memory == Memory::kDevice ? "device" : "pinned",
                             " memory, but does not lie wholly in it");
    }
  }
  return {};
}

// `plane` has the picture's size, and no padding.
Status Adopt(const Plane& given, Plane& plane, const Surface& surface, const Engine& engine, Locator& locator) {
  if (plane.width == 0 || plane.height == 0) return {};
  const size_t sample = SizeOf(surface.type);
  const size_t row_bytes = plane.pitch;
  if (given.data == nullptr) return InvalidArgument("a plane has no data");
  if (given.width < plane.width || given.height < plane.height) {
    return InvalidArgument("a plane of ", given.width, " x ", given.height, " is too small for ", plane.width, " x ",
                           plane.height, " pixels");
  }
  plane.data = given.data;
  plane.pitch = given.pitch != 0 ? given.pitch : row_bytes / plane.width * given.width;
  if (plane.pitch < row_bytes)
    return InvalidArgument("a pitch of ", plane.pitch, " bytes is too small for rows of ", row_bytes);
  if (plane.pitch % sample != 0 || reinterpret_cast<uintptr_t>(plane.data) % sample != 0) {
    return InvalidArgument("a plane's address and pitch must be multiples of its sample size, ", sample);
  }
  const uint64_t bytes = SaturatingAdd(SaturatingMultiply(plane.pitch, plane.height - 1), row_bytes);
  if (bytes > PTRDIFF_MAX / 2) return InvalidArgument("a pitch of ", plane.pitch, " bytes is too large");
  return CheckMemory(plane, bytes, surface, engine, locator);
}

}  // namespace

Result<MemoryRange> Locator::Locate(const void* address) {
  if (last_.Contains(address)) return last_;
  J2K_ASSIGN(const MemoryRange range, executor_.Locate(address));
  if (range.memory != Memory::kHost) last_ = range;
  return range;
}

Result<MemoryRange> Locator::LocateForHost(const void* address) {
  const uintptr_t granule_end = reinterpret_cast<uintptr_t>(address) | (kDeviceGranule - 1);
  uintptr_t& remembered = plain_granules_[granule_end / kDeviceGranule % plain_granules_.size()];
  if (remembered == granule_end && !last_.Contains(address)) return MemoryRange();
  J2K_ASSIGN(const MemoryRange range, Locate(address));
  if (range.memory == Memory::kHost) remembered = granule_end;
  return range;
}

Result<uintptr_t> Locator::LocateInput(Bytes bytes) {
  if (bytes.empty()) return 0;
  J2K_ASSIGN(const MemoryRange range, LocateForHost(bytes.data()));
  if (!range.host_readable)
    return InvalidArgument("the compressed bytes lie in device memory, and are read on the host");
  return range.memory == Memory::kPinned && range.Contains(&bytes.back()) ? range.begin : 0;
}

Result<uintptr_t> Locator::LocateOnDevice(Bytes bytes) {
  if (bytes.empty()) return 0;
  J2K_ASSIGN(const MemoryRange range, LocateForHost(bytes.data()));
  if (range.host_readable) return 0;
  J2K_ASSIGN(const MemoryRange last, Locate(&bytes.back()));
  if (range.other_device) return InvalidArgument("the compressed bytes lie on another device than the context's");
  if (last.host_readable || last.other_device)
    return InvalidArgument("the compressed bytes lie only partly in device memory");
  return range.begin;
}

Result<Surface> ResolveSurface(const Surface& wanted, const PictureInfo& picture, const Engine& engine,
                               Locator& locator) {
  J2K_ASSIGN(Surface surface, ResolveKind(wanted, picture, engine));
  J2K_TRY(PlaceAsWanted(wanted, surface, engine, locator));
  return surface;
}

Result<Surface> ResolveKind(const Surface& wanted, const PictureInfo& picture, const Engine& engine) {
  J2K_ASSIGN(Surface surface, ResolveFormat(wanted, picture));
  if (wanted.function && PixelProgram::Of(wanted.function)->engine.lock().get() != &engine) {
    return engine.executor().traits().backend == Backend::kCpu
               ? NoFunctionsOnCpu()
               : InvalidArgument("the surface's pixel function belongs to another context");
  }
  const Allocation* allocation = Access::AllocationOf(wanted.buffer);
  J2K_ASSIGN(
      surface.memory,
      engine.Resolve(wanted.memory == Memory::kAuto && allocation != nullptr ? allocation->memory() : wanted.memory));
  return surface;
}

Status PlaceAsWanted(const Surface& wanted, Surface& surface, const Engine& engine, Locator& locator) {
  const Allocation* allocation = Access::AllocationOf(wanted.buffer);
  if (allocation != nullptr && allocation->pools() != &engine.executor().pools()) {
    return InvalidArgument("the surface's buffer belongs to another context");
  }
  if (wanted.planes.empty() && allocation == nullptr) return {};
  if (wanted.planes.empty()) {
    if (PackedSize(surface) > wanted.buffer.size()) {
      return InvalidArgument("a buffer of ", wanted.buffer.size(), " bytes is too small for a picture of ",
                             PackedSize(surface));
    }
    PlaceIn(wanted.buffer, surface);
  } else if (wanted.planes.size() != surface.planes.size()) {
    return InvalidArgument("the surface has ", wanted.planes.size(), " planes, and the picture needs ",
                           surface.planes.size());
  } else {
    surface.buffer = wanted.buffer;
  }
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    const Plane given = (wanted.planes.empty() ? surface : wanted).planes[p];
    J2K_TRY(Adopt(given, surface.planes[p], surface, engine, locator));
  }
  return {};
}

size_t PackedSize(const Surface& surface) {
  size_t size = 0;
  for (const Plane& plane : surface.planes) size += plane.pitch * plane.height;
  return size;
}

void PlaceAt(uintptr_t address, Surface& surface) {
  for (Plane& plane : surface.planes)
    plane.data = reinterpret_cast<void*>(std::exchange(address, address + plane.pitch * plane.height));
}

void PlaceIn(Buffer buffer, Surface& surface) {
  PlaceAt(reinterpret_cast<uintptr_t>(buffer.data()), surface);
  surface.buffer = std::move(buffer);
}

Status CheckInput(const Surface& input, const PictureInfo& picture) {
  if (input.type == SampleType::kAuto && picture.type == SampleType::kAuto && !Converts(input, picture))
    return InvalidArgument("the input surface has no sample type");
  if (input.planes.empty() && input.buffer.data() == nullptr)
    return InvalidArgument("the input surface has neither planes nor a buffer");
  return {};
}

}  // namespace j2k
