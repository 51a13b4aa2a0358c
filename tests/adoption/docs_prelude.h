// What the manual's blocks of code take as given; see compile-docs.
#pragma once

#ifdef __cplusplus
#include <j2k/j2k.hpp>

extern j2k::Result<j2k::Context> context;
extern j2k::Stream stream;
extern j2k::DecodeRequest request;
extern std::vector<j2k::DecodeRequest> requests;
extern j2k::PictureInfo picture;
extern std::span<const uint8_t> jp2, jph, bytes_of_the_struct;
extern size_t count;
extern void* pixels;
extern size_t pitch;
j2k::Result<j2k::Surface> ReadPixels(const j2k::Region& region);
j2k::Status WriteAt(uint64_t offset, std::span<const uint8_t> bytes);
#endif
