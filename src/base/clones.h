#pragma once

// Compiles a scalar function a second time for newer processors, with their fused multiply-add and bit instructions.
// Without it, each fused multiply-add would be a call.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define J2K_CLONED [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define J2K_CLONED
#endif
