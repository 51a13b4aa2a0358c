#include "src/gpu/nvrtc.h"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "src/base/errors.h"
#include "src/gpu/fatbins.h"

namespace j2k::gpu {
namespace {

// As in nvrtc.h, which not every toolkit installs.
using Program = struct Opaque*;
constexpr int kCompileError = 6;

#define J2K_NVRTC_FUNCTIONS(X)                                                                           \
  X(GetErrorString, const char*(int))                                                                    \
  X(GetNumSupportedArchs, int(int*))                                                                     \
  X(GetSupportedArchs, int(int*))                                                                        \
  X(CreateProgram, int(Program*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(DestroyProgram, int(Program*))                                                                       \
  X(AddNameExpression, int(Program, const char*))                                                        \
  X(CompileProgram, int(Program, int, const char* const*))                                               \
  X(GetLoweredName, int(Program, const char*, const char**))                                             \
  X(GetProgramLogSize, int(Program, size_t*))                                                            \
  X(GetProgramLog, int(Program, char*))                                                                  \
  X(GetCUBINSize, int(Program, size_t*))                                                                 \
  X(GetCUBIN, int(Program, char*))                                                                       \
  X(GetPTXSize, int(Program, size_t*))                                                                   \
  X(GetPTX, int(Program, char*))

struct Nvrtc {
#define J2K_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  J2K_NVRTC_FUNCTIONS(J2K_DECLARE)
#undef J2K_DECLARE

  [[nodiscard]] Status Check(int result) const {
    return result == 0 ? Status() : Failure(StatusCode::kDeviceError, "NVRTC failed: ", GetErrorString(result));
  }

  Result<std::string> Fetch(Program program, int (*size_of)(Program, size_t*), int (*get)(Program, char*)) const {
    size_t size = 0;
    J2K_TRY(Check(size_of(program, &size)));
    std::string bytes(size, '\0');
    J2K_TRY(Check(get(program, bytes.data())));
    return bytes;
  }
};

// The library stays open, so opening it again costs little.
Result<Nvrtc> OpenNvrtc() {
  const char* named = std::getenv("J2K_NVRTC_LIBRARY");
  const std::string name =
      named != nullptr && *named != '\0' ? named : absl::StrCat("libnvrtc.so.", CUDA_VERSION / 1000);
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    return Unsupported("a pixel function needs NVRTC, which cannot be opened (", dlerror(),
                       "); install it, or name it in J2K_NVRTC_LIBRARY");
  }
  Nvrtc nvrtc;
#define J2K_FIND(function, ...)                                                                   \
  nvrtc.function = reinterpret_cast<decltype(Nvrtc::function)>(dlsym(handle, "nvrtc" #function)); \
  if (nvrtc.function == nullptr) return Unsupported(name, " is not NVRTC 12 or later: it lacks nvrtc" #function);
  J2K_NVRTC_FUNCTIONS(J2K_FIND)
#undef J2K_FIND
  return nvrtc;
}

// The newest that NVRTC knows and the card can run.
Result<int> NearestArchitecture(const Nvrtc& nvrtc, int architecture) {
  int count = 0;
  J2K_TRY(nvrtc.Check(nvrtc.GetNumSupportedArchs(&count)));
  std::vector<int> known(count);
  J2K_TRY(nvrtc.Check(nvrtc.GetSupportedArchs(known.data())));
  std::erase_if(known, [&](int a) { return a > architecture; });
  if (known.empty()) return Unsupported("this NVRTC cannot compile for the card's sm_", architecture);
  return std::ranges::max(known);
}

// The size of Parameters is read from the mangled name of this kernel.
constexpr const char* kSizeExpression = "j2k::kernels::Size<__is_empty(Parameters) ? 0 : sizeof(Parameters)>";
constexpr const char* kBeforeSize = "SizeILm";

constexpr const char* kBeforeSource = "\n#line 1 \"pixel function\"\n";
constexpr const char* kAfterSource = R"(

#line 1 "the library's call of Pixel"
namespace j2k::kernels {
static_assert(alignof(::Parameters) <= 16, "Parameters may be aligned to at most 16 bytes");
template <unsigned long kBytes> __global__ void Size() {}
struct CallersFunction {
  static constexpr bool kApplies = true;
  static J2K_DEVICE void Apply(float (&v)[4], const uint8_t* parameters) {
    const float4 out = ::Pixel(make_float4(v[0], v[1], v[2], v[3]), *reinterpret_cast<const ::Parameters*>(parameters));
    v[0] = out.x, v[1] = out.y, v[2] = out.z, v[3] = out.w;
  }
};
)";

}  // namespace

Result<CompiledKernel> CompilePixelFunction(std::string_view source, std::string_view definition, int architecture) {
  if (source.find('\0') != std::string_view::npos) return InvalidArgument("a pixel function's source has a null byte");
  J2K_ASSIGN(const Nvrtc nvrtc, OpenNvrtc());
  J2K_ASSIGN(const int nearest, NearestArchitecture(nvrtc, architecture));
  const std::string text =
      absl::StrCat(ConvertSource(), kBeforeSource, std::string(source), kAfterSource, std::string(definition), "\n}\n");
  Program program = nullptr;
  J2K_TRY(nvrtc.Check(nvrtc.CreateProgram(&program, text.c_str(), "j2k", 0, nullptr, nullptr)));
  const absl::Cleanup destroy = [&] { nvrtc.DestroyProgram(&program); };
  J2K_TRY(nvrtc.Check(nvrtc.AddNameExpression(program, kSizeExpression)));

  // Without fusing of its own, the wavelet rounds as in the kernels that nvcc has built.
  const bool native = nearest == architecture;
  const std::string target = absl::StrCat("--gpu-architecture=", native ? "sm_" : "compute_", nearest);
  const std::array options = {target.c_str(), "--std=c++20", "--fmad=false", "--device-as-default-execution-space"};
  const int result = nvrtc.CompileProgram(program, options.size(), options.data());
  if (result != 0) {
    J2K_ASSIGN(std::string log, nvrtc.Fetch(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog));
    log.resize(std::strlen(log.c_str()));
    absl::StripTrailingAsciiWhitespace(&log);
    if (result == kCompileError) return InvalidArgument("the pixel function does not compile:\n", log);
    return At(nvrtc.Check(result), log);
  }

  CompiledKernel kernel;
  J2K_ASSIGN(kernel.image, native ? nvrtc.Fetch(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN)
                                  : nvrtc.Fetch(program, nvrtc.GetPTXSize, nvrtc.GetPTX));
  const char* name = nullptr;
  J2K_TRY(nvrtc.Check(nvrtc.GetLoweredName(program, kSizeExpression, &name)));
  const char* size = std::strstr(name, kBeforeSize);
  if (size == nullptr) return Failure(StatusCode::kInternal, "NVRTC gave the unexpected name ", name);
  kernel.parameter_bytes = std::strtoull(size + std::strlen(kBeforeSize), nullptr, 10);
  return kernel;
}

}  // namespace j2k::gpu
