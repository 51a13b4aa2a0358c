#include "src/gpu/fatbins.h"

// Tools that take a binary apart find the kernels by the section's name.
#define J2K_EMBED(name)                                                \
  asm(".pushsection .nv_fatbin, \"a\"\n.balign 8\nj2k_fatbin_" #name   \
      ":\n"                                                            \
      ".incbin \"" J2K_FATBIN_DIR "/" #name ".fatbin\"\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char j2k_fatbin_##name[];

J2K_KERNEL_FILES(J2K_EMBED)

asm(".pushsection .rodata\nj2k_convert_source:\n.incbin \"" J2K_FATBIN_DIR "/convert.txt\"\n.byte 0\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char j2k_convert_source[];

namespace j2k::gpu {

#define J2K_ADDRESS(file) j2k_fatbin_##file,
std::array<const void*, static_cast<size_t>(KernelFile::kCount)> Fatbins() { return {J2K_KERNEL_FILES(J2K_ADDRESS)}; }

const char* FatbinTargets() { return J2K_FATBIN_TARGETS; }

const char* ConvertSource() { return j2k_convert_source; }

}  // namespace j2k::gpu
