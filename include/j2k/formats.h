// Slides, DICOM files and MXF reels for C99: a thin layer over formats.hpp, by the rules of j2k.h. Link j2k::formats.
#pragma once

#include "j2k/j2k.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct j2k_container j2k_container;

typedef uint32_t j2k_container_format;
enum { J2K_CONTAINER_JPEG2000 = 1, J2K_CONTAINER_TIFF, J2K_CONTAINER_DICOM, J2K_CONTAINER_MXF };
typedef uint32_t j2k_frame_pairing;
enum { J2K_PAIRING_NONE, J2K_PAIRING_FIELDS, J2K_PAIRING_STEREO };

// Opening

typedef struct j2k_container_limits {
  size_t struct_size;
  uint32_t max_nesting;
  uint32_t max_files;
  uint64_t max_frames;
  uint64_t max_cells;
  const j2k_limits* codestream;
} j2k_container_limits;

// `path` may be a folder of DICOM files.
J2K_API j2k_status j2k_container_open_file(const char* path, const j2k_container_limits* limits,
                                           j2k_container** container);
// `bytes` are borrowed, and must outlive the container, its images and every batch that reads it.
J2K_API j2k_status j2k_container_open(j2k_bytes bytes, const j2k_container_limits* limits, j2k_container** container);
J2K_API j2k_status j2k_container_open_reader(const j2k_range_reader* reader, const j2k_container_limits* limits,
                                             j2k_container** container);
// Its images and batches may outlive it.
J2K_API void j2k_container_destroy(j2k_container* container);

// Inspecting

typedef struct j2k_level_info {
  uint32_t width, height;
  uint32_t tile_width, tile_height;
  double factor;  // So many full-resolution pixels lie along one of its own.
} j2k_level_info;

// Both are the file's own bytes, and untrusted. A zero follows each, but may also lie within it.
typedef struct j2k_property {
  j2k_bytes name, value;
} j2k_property;

typedef struct j2k_container_info {
  size_t struct_size;
  j2k_container_format format;
  j2k_frame_pairing pairing;
  const j2k_level_info* levels;  // The largest comes first.
  size_t levels_count;
  uint64_t frames;
  const double* frame_rate;  // This and the next two are null if the file does not say.
  const j2k_pixel_density* microns_per_pixel;
  const j2k_cicp* cicp;
  j2k_bytes icc_profile;
  const j2k_property* properties;  // In the order of their names.
  size_t properties_count;
  const char* const* warnings;
  size_t warnings_count;
} j2k_container_info;

J2K_API const j2k_container_info* j2k_container_get_info(const j2k_container* container);
// One level of one frame as an image, in its own pixels. The caller destroys it.
J2K_API j2k_status j2k_container_open_image(const j2k_container* container, uint32_t level, uint64_t frame,
                                            j2k_image** image);

// Reading

typedef struct j2k_read_request {
  size_t struct_size;
  const j2k_container* container;
  uint32_t level;
  uint64_t frame;
  const j2k_padded_region* region;  // In full-resolution pixels. What lies outside the picture is padded.
  const j2k_decode_options* options;
  const j2k_surface* output;  // Its planes' memory is borrowed until the batch is done.
} j2k_read_request;

// Starts any reads of any containers as one batch of decodes. A read that cannot be made costs only its own result.
J2K_API j2k_status j2k_submit_read(const j2k_context* context, const j2k_read_request* requests, size_t count,
                                   const j2k_batch_options* options, j2k_ticket** ticket);

// Empty lists mean all.
typedef struct j2k_resident_options {
  size_t struct_size;
  const uint32_t* levels;
  size_t levels_count;
  const uint64_t* frames;
  size_t frames_count;
} j2k_resident_options;

// Gives a container like that one, in which those pictures are resident as by j2k_image_make_resident. Any others are
// still read from the file. The caller destroys it.
J2K_API j2k_status j2k_container_make_resident(const j2k_container* container, const j2k_context* context,
                                               const j2k_resident_options* options, j2k_container** resident);
J2K_API uint64_t j2k_container_resident_bytes(const j2k_container* container);

typedef struct j2k_container_region {
  uint32_t container;  // Its place among the call's containers.
  uint32_t level;      // With a size to resample to, the largest to read.
  uint64_t frame;
  j2k_padded_region region;  // In full-resolution pixels. With neither a width nor a height, the whole picture.
} j2k_container_region;

// As j2k_submit_stack, for regions of containers.
J2K_API j2k_status j2k_submit_container_stack(const j2k_context* context, const j2k_container* const* containers,
                                              size_t containers_count, const j2k_container_region* regions,
                                              size_t count, const j2k_stack_options* stack,
                                              const j2k_batch_options* options, j2k_ticket** ticket);

// Writing

// Writes a TIFF or DICOM file again with its codestreams in that coder, by default HT, and all else kept.
J2K_API j2k_status j2k_container_transcode(const j2k_container* container, const j2k_context* context, j2k_coder coder,
                                           const j2k_file_writer* writer);

#ifdef __cplusplus
}  // extern "C"
#endif
