#include "src/gpu/fatbins.h"

// Tools that take a binary apart find the kernels by the section's name.
#define J2K_EMBED(name)                                                \
  asm(".pushsection .nv_fatbin, \"a\"\n.balign 8\nj2k_fatbin_" #name   \
      ":\n"                                                            \
      ".incbin \"" J2K_FATBIN_DIR "/" #name ".fatbin\"\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char j2k_fatbin_##name[];

J2K_EMBED(classic)
J2K_EMBED(classic_encode)
J2K_EMBED(ht)
J2K_EMBED(ht_encode)
J2K_EMBED(analysis)
J2K_EMBED(synthesis)
J2K_EMBED(store)
J2K_EMBED(convert)

asm(".pushsection .rodata\nj2k_convert_source:\n.incbin \"" J2K_FATBIN_DIR "/convert.txt\"\n.byte 0\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char j2k_convert_source[];

namespace j2k::gpu {

std::array<const void*, 8> Fatbins() {
  return {j2k_fatbin_classic,  j2k_fatbin_classic_encode, j2k_fatbin_ht,    j2k_fatbin_ht_encode,
          j2k_fatbin_analysis, j2k_fatbin_synthesis,      j2k_fatbin_store, j2k_fatbin_convert};
}

const char* ConvertSource() { return j2k_convert_source; }

}  // namespace j2k::gpu
