// What the manual's blocks of code take as given; see compile-docs.
#pragma once

#ifdef __cplusplus
#include <j2k/j2k.hpp>

extern j2k::Result<j2k::Context> context;
extern j2k::Stream stream;
extern size_t count;
extern void* pixels;
extern size_t pitch;
#endif
