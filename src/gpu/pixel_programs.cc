#include "src/gpu/pixel_programs.h"

#include <algorithm>

#include "cuda/kernels.h"
#include "src/gpu/nvrtc.h"

namespace j2k::gpu {
namespace {

constexpr size_t kFirstNumber = kPlainConversion + 1;

struct Definition {
  const char* name;
  const char* text;
};

Definition DefinitionOf(WaveletKind kind) {
#define J2K_MATCH(unused, name, ...)    \
  if (kind == WaveletKind{__VA_ARGS__}) \
    return {#name, "J2K_DEFINE_CONVERTING(CallersFunction, " #name ", " #__VA_ARGS__ ")"};
  J2K_CONVERTING_KERNELS(J2K_MATCH, _)
#undef J2K_MATCH
  return {"ConvertPixels", "J2K_DEFINE_CONVERT_PASS(CallersFunction)"};
}

}  // namespace

PixelPrograms::~PixelPrograms() {
  if (modules_.empty()) return;
  const Device::Scope scope(device_);
  for (CUmodule module : modules_) device_.driver().cuModuleUnload(module);
}

Result<PixelProgram> PixelPrograms::Compile(std::string_view source) {
  const std::scoped_lock lock(mutex_);
  const size_t index = std::ranges::find(programs_, source, &Program::source) - programs_.begin();
  if (kFirstNumber + index > UINT16_MAX) return Unsupported("more than ", index, " pixel functions in one context");
  if (index == programs_.size()) {
    Program program{std::string(source), 0, {}};
    J2K_TRY(Build(program, {}).status());
    programs_.push_back(std::move(program));
  }
  return PixelProgram{{}, static_cast<uint16_t>(kFirstNumber + index), programs_[index].parameter_bytes};
}

Result<CUfunction> PixelPrograms::Find(WaveletKey key) {
  const std::scoped_lock lock(mutex_);
  return Build(programs_[key.program - kFirstNumber], key.kind);
}

Result<CUfunction> PixelPrograms::Build(Program& program, WaveletKind kind) {
  const auto [name, text] = DefinitionOf(kind);
  if (const auto found = program.kernels.find(name); found != program.kernels.end()) return found->second;
  J2K_ASSIGN(const int architecture, device_.Architecture());
  J2K_ASSIGN(const CompiledKernel compiled, CompilePixelFunction(program.source, text, architecture));
  program.parameter_bytes = compiled.parameter_bytes;
  modules_.reserve(modules_.size() + 1);
  CUmodule module = nullptr;
  J2K_CUDA_TRY(device_, "loading a pixel function", cuModuleLoadData(&module, compiled.image.c_str()));
  modules_.push_back(module);
  J2K_ASSIGN(CUfunction function, device_.FindKernel(module, name));
  return program.kernels[name] = function;
}

}  // namespace j2k::gpu
