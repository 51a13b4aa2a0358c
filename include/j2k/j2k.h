// The C API of j2k (C99): a thin layer over the C++ one, whose headers say what each option means.
//
// Structs that start with `struct_size` grow at their end, so a program need not be compiled again for a newer library.
// Zero such a struct, set `struct_size` to its sizeof, and then set what you need: zero, and a null pointer, always
// mean the default. Where zero is also a real choice, the field is a pointer. The other structs never change.
// If you copy a struct that the library has filled in, set the copy's `struct_size` to its sizeof too.
//
// No function prints or aborts. Unless a declaration says otherwise, arguments are not needed after the call, a handle
// must not be null, and any threads may use one at once. What a function returns by pointer belongs to the handle that
// it was given, and lasts as long. Each destroy function accepts null.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define J2K_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// Errors

typedef uint32_t j2k_status;
enum {
  J2K_OK,
  J2K_INVALID_ARGUMENT,
  J2K_TRUNCATED,
  J2K_MALFORMED,
  J2K_UNSUPPORTED,
  J2K_LIMIT_EXCEEDED,
  J2K_OUT_OF_MEMORY,
  J2K_NO_DEVICE,
  J2K_DEVICE_ERROR,
  J2K_IO_ERROR,
  J2K_INTERNAL,
  J2K_CANCELLED,
};

// The loaded library's, as "major.minor.patch".
J2K_API const char* j2k_version(void);
// Such as "truncated".
J2K_API const char* j2k_status_name(j2k_status status);
// Explains the last failure that a function returned on this thread. It lasts until the next one.
J2K_API const char* j2k_last_message(void);

// Choices. Each may gain values.

typedef uint32_t j2k_backend;
enum { J2K_BACKEND_AUTO, J2K_BACKEND_CUDA, J2K_BACKEND_CPU };
typedef uint32_t j2k_memory;
enum { J2K_MEMORY_DEVICE = 1, J2K_MEMORY_HOST, J2K_MEMORY_PINNED };
typedef uint32_t j2k_sample_type;
enum {
  J2K_TYPE_AUTO,
  J2K_TYPE_U8,
  J2K_TYPE_U16,
  J2K_TYPE_I16,
  J2K_TYPE_I32,
  J2K_TYPE_F32,
  J2K_TYPE_F16,
  J2K_TYPE_BF16,
  J2K_TYPE_U32
};
typedef uint32_t j2k_layout;
enum { J2K_LAYOUT_INTERLEAVED, J2K_LAYOUT_PLANAR };
typedef uint32_t j2k_pixel_format;
enum {
  J2K_PIXELS_CHANNELS,
  J2K_PIXELS_GRAY,
  J2K_PIXELS_RGB,
  J2K_PIXELS_BGR,
  J2K_PIXELS_RGBA,
  J2K_PIXELS_BGRA,
  J2K_PIXELS_RGBX,
  J2K_PIXELS_BGRX,
  J2K_PIXELS_YUV444,
  J2K_PIXELS_YUV422,
  J2K_PIXELS_YUV420,
  J2K_PIXELS_NV12,
  J2K_PIXELS_P010,
};
typedef uint32_t j2k_ycbcr_matrix;
enum { J2K_MATRIX_BT601 = 1, J2K_MATRIX_BT709, J2K_MATRIX_BT2020 };
typedef uint32_t j2k_ycbcr_range;
enum { J2K_RANGE_LIMITED, J2K_RANGE_FULL };
typedef uint32_t j2k_color_space;
enum {
  J2K_COLOR_UNSPECIFIED = 1,
  J2K_COLOR_GRAY,
  J2K_COLOR_SRGB,
  J2K_COLOR_SYCC,
  J2K_COLOR_CMYK,
  J2K_COLOR_LAB,
  J2K_COLOR_ICC,
  J2K_COLOR_OTHER,
  J2K_COLOR_CICP,
  J2K_COLOR_XYZ,
};
typedef uint32_t j2k_channel_role;
enum { J2K_ROLE_COLOR = 1, J2K_ROLE_ALPHA, J2K_ROLE_PREMULTIPLIED_ALPHA, J2K_ROLE_UNSPECIFIED, J2K_ROLE_OTHER };
typedef uint32_t j2k_file_format;
enum { J2K_FORMAT_CODESTREAM = 1, J2K_FORMAT_JP2, J2K_FORMAT_JPH, J2K_FORMAT_JPX };
typedef uint32_t j2k_coder;
enum { J2K_CODER_CLASSIC = 1, J2K_CODER_HT, J2K_CODER_MIXED };
typedef uint32_t j2k_progression;
enum { J2K_LRCP = 1, J2K_RLCP, J2K_RPCL, J2K_PCRL, J2K_CPRL };
typedef uint32_t j2k_tile_parts;
enum { J2K_TILE_PARTS_ONE, J2K_TILE_PARTS_BY_RESOLUTION, J2K_TILE_PARTS_BY_COMPONENT };
typedef uint32_t j2k_preset;
enum { J2K_PRESET_NONE, J2K_PRESET_DICOM_LOSSLESS_RPCL, J2K_PRESET_DCI_2K, J2K_PRESET_DCI_4K, J2K_PRESET_ARCHIVE };
typedef uint32_t j2k_subband;
enum { J2K_SUBBAND_LL, J2K_SUBBAND_HL, J2K_SUBBAND_LH, J2K_SUBBAND_HH };

// Values

typedef struct j2k_bytes {
  const void* data;
  size_t size;
} j2k_bytes;

typedef struct j2k_size {
  uint32_t width, height;
} j2k_size;

typedef struct j2k_region {
  uint32_t x, y, width, height;
} j2k_region;

typedef struct j2k_padded_region {
  int64_t x, y;
  uint32_t width, height;
} j2k_padded_region;

typedef struct j2k_pixel_density {
  double x, y;  // Pixels per metre.
} j2k_pixel_density;

typedef struct j2k_ycbcr {
  j2k_ycbcr_matrix matrix;
  j2k_ycbcr_range range;
} j2k_ycbcr;

// The code points of ITU-T H.273.
typedef struct j2k_cicp {
  uint16_t primaries, transfer, matrix;
  bool full_range;  // It has no default.
} j2k_cicp;

typedef struct j2k_lab_encoding {
  uint32_t range[3], offset[3];
  uint32_t illuminant;
} j2k_lab_encoding;

typedef struct j2k_xml_association {
  const j2k_bytes* labels;
  size_t labels_count;
} j2k_xml_association;

typedef struct j2k_comment {
  bool is_text;  // ISO 8859-15, or else binary. It has no default.
  j2k_bytes bytes;
} j2k_comment;

typedef struct j2k_uuid_box {
  uint8_t id[16];
  j2k_bytes bytes;
} j2k_uuid_box;

typedef struct j2k_block_style {
  bool bypass, reset, terminate_all, causal, predictable, segmentation_symbols;
} j2k_block_style;

typedef struct j2k_plane {
  void* data;
  size_t pitch;  // In bytes; 0 means no padding.
  uint32_t width, height;
} j2k_plane;

// These lie in arrays, so anything new about channels will be a list of its own in j2k_picture_info.
typedef struct j2k_channel_info {
  uint32_t width, height;  // Encoding does not need these.
  uint32_t depth;
  bool is_signed;
  j2k_channel_role role;
  uint32_t dx, dy;
} j2k_channel_info;

typedef struct j2k_stage_time {
  const char* stage;  // Such as "wavelet".
  double milliseconds;
} j2k_stage_time;

// Contexts

typedef struct j2k_context j2k_context;
typedef struct j2k_buffer j2k_buffer;
typedef struct j2k_pixel_function j2k_pixel_function;
// A cudaStream_t or CUstream of the device's primary context. Null is the default stream.
typedef struct CUstream_st* j2k_stream;

typedef struct j2k_limits {
  size_t struct_size;
  uint64_t max_samples;
  uint64_t max_tile_components;
  uint64_t max_blocks;
  uint64_t max_precincts;
  uint64_t max_packets;
  uint32_t max_box_depth;
  uint32_t max_components;
  uint32_t max_tiles;
  uint64_t max_work;
  uint64_t max_expansion;
} j2k_limits;

// A caller's source of device or pinned memory, by the rules of j2k::Allocator. `user` must outlive the context, its
// tickets and its buffers.
typedef struct j2k_allocator {
  void* (*allocate)(void* user, size_t size, j2k_stream stream);  // Gives null if there is no memory left.
  void (*deallocate)(void* user, void* data, size_t size, j2k_stream stream);
  void* user;
} j2k_allocator;

typedef struct j2k_context_options {
  size_t struct_size;
  j2k_backend backend;
  uint32_t threads;
  const int* device;
  size_t device_budget;
  size_t host_budget;
  const j2k_limits* limits;
  j2k_allocator device_allocator;
  j2k_allocator pinned_allocator;
} j2k_context_options;

typedef struct j2k_pool_usage {
  size_t current, peak;
} j2k_pool_usage;

typedef struct j2k_memory_usage {
  j2k_pool_usage device, pinned, host;
} j2k_memory_usage;

typedef struct j2k_backend_info {
  size_t struct_size;
  bool built_in;
  bool usable;
  const char* build;
  const char* device;
  const char* reason;  // Why it is not usable.
} j2k_backend_info;

// Tells whether the CUDA or the CPU backend is built in, and can be used on this machine. The caller destroys the
// answer.
J2K_API j2k_status j2k_inspect_backend(j2k_backend backend, const j2k_backend_info** info);
J2K_API void j2k_backend_info_destroy(const j2k_backend_info* info);

// One GPU, or the CPU, with its pools and threads. Keep it. Tickets and buffers may outlive it.
J2K_API j2k_status j2k_context_create(const j2k_context_options* options, j2k_context** context);
J2K_API void j2k_context_destroy(j2k_context* context);
J2K_API j2k_backend j2k_context_backend(const j2k_context* context);
J2K_API const char* j2k_context_device_name(const j2k_context* context);
// Copies between any two kinds of memory, after the work on `stream`, and waits for the copy.
J2K_API j2k_status j2k_context_copy(const j2k_context* context, void* to, const void* from, size_t size,
                                    j2k_stream stream);
// Gives the pools' idle memory back to the system.
J2K_API void j2k_context_trim(const j2k_context* context);
J2K_API j2k_memory_usage j2k_context_memory_usage(const j2k_context* context);
// Lets the buffer be destroyed while work on any stream still uses it.
J2K_API void j2k_context_use_on_any_stream(const j2k_context* context, const j2k_buffer* buffer);
// Waits for the work that any stream of the device has now, and leaves graph captures intact.
J2K_API j2k_status j2k_context_wait_for_device(const j2k_context* context);

// Memory from the pools; by default, where the context works. Work on it must have finished when it is destroyed.
J2K_API j2k_status j2k_buffer_create(const j2k_context* context, j2k_memory memory, size_t size, j2k_buffer** buffer);
// Gives another handle to the same memory, which lasts until the last handle is destroyed.
J2K_API j2k_status j2k_buffer_share(const j2k_buffer* buffer, j2k_buffer** shared);
J2K_API void j2k_buffer_destroy(j2k_buffer* buffer);
J2K_API void* j2k_buffer_data(const j2k_buffer* buffer);
J2K_API size_t j2k_buffer_size(const j2k_buffer* buffer);

// Compiles CUDA C++ for a surface's `function`, as j2k::Context::Compile does. The code runs with the program's rights,
// so never take it from a file or a user that you do not trust.
J2K_API j2k_status j2k_pixel_function_compile(const j2k_context* context, const char* source,
                                              j2k_pixel_function** function);
J2K_API void j2k_pixel_function_destroy(j2k_pixel_function* function);

// Pictures and surfaces

typedef struct j2k_picture_info {
  size_t struct_size;
  uint32_t width, height;
  j2k_color_space color_space;
  j2k_sample_type type;  // What J2K_TYPE_AUTO stands for.
  const j2k_channel_info* channels;
  size_t channels_count;
  const j2k_ycbcr* ycbcr;
  const j2k_cicp* cicp;
  const j2k_lab_encoding* lab;
  const bool* is_float;  // Null if no channel is floating-point, and else a flag for each channel.
} j2k_picture_info;

// A picture's place in memory. To have a decode allocate it, give no planes.
typedef struct j2k_surface {
  size_t struct_size;
  j2k_memory memory;  // By default, where the context works: the device's with CUDA.
  j2k_sample_type type;
  j2k_layout layout;
  j2k_pixel_format format;
  const j2k_plane* planes;
  size_t planes_count;
  uint32_t depth;
  j2k_ycbcr ycbcr;
  const float* alpha;
  const float* scale;
  size_t scale_count;
  const float* offset;
  size_t offset_count;
  const j2k_buffer* buffer;  // In place of planes: the picture is packed into it. The library never sets it.
  const j2k_pixel_function* function;
  j2k_bytes parameters;
} j2k_surface;

// The bytes that the picture takes in that kind of surface, with no padding.
J2K_API j2k_status j2k_packed_size(const j2k_surface* surface, const j2k_picture_info* picture, size_t* size);
// Gives that surface with planes for picture number `index` of those that lie packed one after another from `data`.
J2K_API j2k_status j2k_packed_at(const j2k_surface* surface, const j2k_picture_info* picture, void* data, size_t index,
                                 const j2k_surface** placed);
// For a surface from j2k_packed_at or j2k_convert. It frees the pixels only if j2k_convert allocated them.
J2K_API void j2k_surface_destroy(const j2k_surface* surface);

typedef struct j2k_decode_options {
  size_t struct_size;
  const j2k_region* region;
  const uint32_t* tile;
  uint32_t reduce;
  uint32_t layers;
  const uint32_t* channels;
  size_t channels_count;
  bool raw_components;
  bool skip_mct;
  bool upsample;
  bool allow_truncated;
  j2k_color_space color_space;
  const bool* is_signed;
  const j2k_ycbcr* ycbcr;
  const j2k_padded_region* padded_region;
} j2k_decode_options;

// Inspecting files. None of this needs a context or a GPU.

typedef struct j2k_image j2k_image;

typedef struct j2k_component_info {
  size_t struct_size;
  uint32_t width, height;
  uint32_t depth;
  bool is_signed;
  bool reversible;
  uint32_t dx, dy;
  uint32_t levels;
  uint32_t block_width, block_height;
  bool is_float;
} j2k_component_info;

typedef struct j2k_image_info {
  size_t struct_size;
  j2k_file_format format;
  uint32_t width, height;
  uint32_t x0, y0;
  uint32_t tile_width, tile_height;
  uint32_t tile_x0, tile_y0;
  uint32_t tiles_across, tiles_down;
  j2k_coder coder;
  j2k_progression progression;
  uint32_t layers;
  j2k_color_space color_space;
  bool mct;
  bool has_palette;
  const j2k_component_info* const* components;
  size_t components_count;
  j2k_bytes icc_profile;
  const j2k_pixel_density* capture_density;  // Null if the file has none.
  const j2k_pixel_density* display_density;
  const j2k_bytes* xml;
  size_t xml_count;
  const j2k_uuid_box* uuids;
  size_t uuids_count;
  const j2k_comment* comments;
  size_t comments_count;
  const char* const* warnings;
  size_t warnings_count;
  const j2k_xml_association* xml_associations;
  size_t xml_associations_count;
  const j2k_lab_encoding* lab;  // This and the next two are null if the file does not say.
  const j2k_cicp* cicp;
  const j2k_ycbcr* ycbcr;
  uint32_t codestreams;
} j2k_image_info;

typedef struct j2k_codestream_info {
  size_t struct_size;
  uint16_t capabilities;
  const char* profile;
  const j2k_size* precincts;
  size_t precincts_count;
  j2k_block_style block_style;
  bool tlm, plt, sop, eph;
} j2k_codestream_info;

// A file that is fetched in pieces. `user` must outlive what is opened on it, and every batch that reads it.
typedef struct j2k_range_reader {
  size_t struct_size;
  uint64_t size;
  // Fills all of `out` from `offset`, or gives false. The library may call it from several threads at once.
  bool (*read)(void* user, uint64_t offset, void* out, size_t size);
  void* user;
} j2k_range_reader;

typedef struct j2k_file_extent {
  uint64_t offset, size;
} j2k_file_extent;

// A picture that is stored as a grid of codestreams, at byte ranges of one file.
typedef struct j2k_mosaic {
  size_t struct_size;
  uint32_t width, height;
  uint32_t cell_width, cell_height;
  uint32_t planes;
  float fill;
  const uint64_t* first_extents;  // One for each cell, and one more.
  size_t first_extents_count;
  const j2k_file_extent* extents;
  size_t extents_count;
  j2k_color_space color_space;
  bool ycbcr_unless_mct;
  const j2k_ycbcr* ycbcr;
  const bool* is_signed;
  j2k_bytes icc_profile;
  const j2k_cicp* cicp;
  uint32_t blank_components, blank_depth;
} j2k_mosaic;

// `bytes` are borrowed, and must outlive the image and every batch that decodes it.
J2K_API j2k_status j2k_image_open(j2k_bytes bytes, const j2k_limits* limits, j2k_image** image);
// Reads the file in ranges, as they are needed. If it changes meanwhile, the requests that read it fail.
J2K_API j2k_status j2k_image_open_file(const char* path, const j2k_limits* limits, j2k_image** image);
// `mosaic` is null for a plain JPEG 2000 file.
J2K_API j2k_status j2k_image_open_reader(const j2k_range_reader* reader, const j2k_mosaic* mosaic,
                                         const j2k_limits* limits, j2k_image** image);
// Gives an image like that one, whose bytes and index of blocks lie in the memory where the context works, within its
// budget. It needs neither the original nor its file, and the caller destroys it.
J2K_API j2k_status j2k_image_make_resident(const j2k_image* image, const j2k_context* context, j2k_image** resident);
// The bytes that such an image takes there, or 0 for any other.
J2K_API uint64_t j2k_image_resident_bytes(const j2k_image* image);
J2K_API void j2k_image_destroy(j2k_image* image);
J2K_API const j2k_image_info* j2k_image_get_info(const j2k_image* image);

// Reads the profile, the precincts, the block style and the markers for packets. The caller destroys the answer.
J2K_API j2k_status j2k_inspect_codestream(const j2k_image* image, const j2k_codestream_info** info);
J2K_API void j2k_codestream_info_destroy(const j2k_codestream_info* info);

// Works out the picture that a decode would give, to size a surface for it. The caller destroys it.
J2K_API j2k_status j2k_describe(const j2k_image* image, const j2k_decode_options* options, j2k_layout layout,
                                const j2k_picture_info** picture);
J2K_API void j2k_picture_info_destroy(const j2k_picture_info* picture);

// Batches

typedef struct j2k_ticket j2k_ticket;

// The next three are callbacks. Each gets its `user`, which must last until the batch is done, and runs on the thread
// that submits the batch or waits for it.

typedef struct j2k_cancel_test {
  bool (*ask)(void* user);  // It is asked before each wave, and gives true to cancel the rest of the batch.
  void* user;
} j2k_cancel_test;

typedef struct j2k_pixel_source {
  // Gives the pixels of a region, or null to fail. The surface and its pixels must last until the next call.
  const j2k_surface* (*get)(void* user, const j2k_region* region);
  void* user;
} j2k_pixel_source;

typedef struct j2k_file_sink {
  // Takes a part of a file of `file_size` bytes, or gives false. Each byte comes once, in any order.
  bool (*write)(void* user, uint64_t file_size, uint64_t offset, const void* data, size_t size);
  void* user;
} j2k_file_sink;

typedef struct j2k_batch_options {
  size_t struct_size;
  // Device surfaces are read or written after the work already on this stream, and before any that is queued later.
  j2k_stream stream;
  bool timings;
  j2k_cancel_test cancelled;
  const bool* allow_cpu;
} j2k_batch_options;

typedef struct j2k_decode_request {
  size_t struct_size;
  j2k_bytes bytes;         // The file, in host or device memory. It is borrowed until the batch is done.
  const j2k_image* image;  // In place of `bytes`.
  const j2k_decode_options* options;
  const j2k_surface* output;  // Its planes' memory is borrowed until the batch is done.
} j2k_decode_request;

typedef struct j2k_encode_options {
  size_t struct_size;
  j2k_file_format format;
  j2k_preset preset;
  j2k_coder coder;
  uint32_t frame_rate;
  // At most one of these five; with none, the file is lossless.
  double quality;
  double step;
  uint64_t bytes;
  double bits_per_pixel;
  double psnr;
  const bool* visual_weighting;
  const bool* mct;
  const uint32_t* levels;
  j2k_size block;
  j2k_block_style block_style;
  bool refinement;
  uint32_t layers;
  const double* layer_bits_per_pixel;
  size_t layer_bits_per_pixel_count;
  j2k_size tile;
  uint32_t x0, y0;
  uint32_t tile_x0, tile_y0;
  const j2k_size* precincts;
  size_t precincts_count;
  j2k_progression progression;
  j2k_tile_parts tile_parts;
  bool tlm, plt, sop, eph;
  const j2k_comment* comments;
  size_t comments_count;
  j2k_bytes icc_profile;
  const j2k_pixel_density* capture_density;
  const j2k_pixel_density* display_density;
  const j2k_bytes* xml;
  size_t xml_count;
  const j2k_uuid_box* uuids;
  size_t uuids_count;
  const j2k_xml_association* xml_associations;
  size_t xml_associations_count;
  const bool* auto_tile;
  const bool* auto_tlm;
} j2k_encode_options;

// Checks the options, and gives those that a file would get. `picture` may be null. The caller destroys the answer.
J2K_API j2k_status j2k_resolve_encode_options(const j2k_encode_options* options, const j2k_picture_info* picture,
                                              const j2k_encode_options** resolved);
J2K_API void j2k_encode_options_destroy(const j2k_encode_options* options);

typedef struct j2k_encode_request {
  size_t struct_size;
  const j2k_picture_info* picture;  // A decoded image's `picture` and `surface` will do as they are.
  const j2k_surface* input;         // Its planes' memory is borrowed until the batch is done.
  const j2k_encode_options* options;
  j2k_memory memory;        // Of the file. By default, the host's.
  j2k_pixel_source source;  // In place of `input`.
  j2k_file_sink sink;       // In place of the result's `bytes`.
} j2k_encode_request;

typedef struct j2k_transcode_options {
  size_t struct_size;
  j2k_coder coder;
  j2k_file_format format;
  j2k_progression progression;
  const bool* tlm;
  const bool* plt;
} j2k_transcode_options;

typedef struct j2k_transcode_request {
  size_t struct_size;
  j2k_bytes bytes;  // The file, borrowed until the batch is done.
  const j2k_transcode_options* options;
  j2k_memory memory;       // Of the file. By default, the host's.
  const j2k_image* image;  // In place of `bytes`.
  j2k_file_sink sink;      // In place of the result's `bytes`.
} j2k_transcode_request;

// Each starts a batch, and returns once its work is queued; on the CPU, once it is done. They fail only if the call is
// wrong or the batch cannot start: a bad file costs only its own result.
J2K_API j2k_status j2k_submit_decode(const j2k_context* context, const j2k_decode_request* requests, size_t count,
                                     const j2k_batch_options* options, j2k_ticket** ticket);
J2K_API j2k_status j2k_submit_encode(const j2k_context* context, const j2k_encode_request* requests, size_t count,
                                     const j2k_batch_options* options, j2k_ticket** ticket);
J2K_API j2k_status j2k_submit_transcode(const j2k_context* context, const j2k_transcode_request* requests, size_t count,
                                        const j2k_batch_options* options, j2k_ticket** ticket);

typedef struct j2k_stack_region {
  uint32_t image;            // Its place among the call's images.
  j2k_padded_region region;  // With neither a width nor a height, the whole picture.
} j2k_stack_region;

typedef struct j2k_stack_options {
  size_t struct_size;
  const j2k_decode_options* decoding;  // It names no region or tile.
  const j2k_size* size;                // Each region is resampled to it, with antialiasing.
  const j2k_surface* output;           // The place of the first picture. It has planes or a buffer.
  size_t step;  // The bytes from one picture to the next. By default, those of all its planes' rows.
} j2k_stack_options;

// Starts decoding many regions of these images into one stack of pictures, with a result for each region.
J2K_API j2k_status j2k_submit_stack(const j2k_context* context, const j2k_image* const* images, size_t images_count,
                                    const j2k_stack_region* regions, size_t count, const j2k_stack_options* stack,
                                    const j2k_batch_options* options, j2k_ticket** ticket);

// What became of one request.
typedef struct j2k_result {
  size_t struct_size;
  j2k_status status;
  j2k_backend backend;
  const char* message;  // Empty on success.
  const char* const* warnings;
  size_t warnings_count;
  // Of a decode that succeeded and is no part of a stack; else null.
  const j2k_picture_info* picture;
  const j2k_surface* surface;
  bool partial;
  // Of an encode or a transcode.
  j2k_memory memory;
  j2k_bytes bytes;
  uint32_t merged_layers;
  // The memory that the library allocated for the pixels or the file, or null. Share it to keep it after the ticket.
  const j2k_buffer* buffer;
} j2k_result;

typedef struct j2k_batch_report {
  size_t struct_size;
  const j2k_stage_time* timings;  // The stages that ran, in order, if the batch asked for them.
  size_t timings_count;
  uint64_t waves;
  uint64_t launches;
  uint64_t blocks;
  uint64_t bytes_uploaded;
  uint64_t bytes_read_back;
  uint64_t pool_hits;
  uint64_t pool_misses;
  uint64_t tiles_on_host;
  uint64_t tiles_on_device;
  uint64_t tiles_from_templates;
} j2k_batch_report;

// One thread at a time may use a ticket.

// Moves the batch along without waiting, and tells whether j2k_ticket_wait would return at once.
J2K_API bool j2k_ticket_poll(j2k_ticket* ticket);
// Waits for the batch, and gives the first failure among its results.
J2K_API j2k_status j2k_ticket_wait(j2k_ticket* ticket);
// These wait too. They give null for an index past the batch, or if there is no memory left to hold the answer.
J2K_API const j2k_result* j2k_ticket_get_result(j2k_ticket* ticket, size_t index);
J2K_API const j2k_batch_report* j2k_ticket_get_report(j2k_ticket* ticket);
// Waits, and frees the pixels and files that the library allocated. Work on them must have finished, unless it is on
// the batch's stream and they are a decode's pixels.
J2K_API void j2k_ticket_destroy(j2k_ticket* ticket);

// Calls that wait for their work

// Converts a picture between two surfaces in the memory where the context works. The caller destroys `converted`.
J2K_API j2k_status j2k_convert(const j2k_context* context, const j2k_picture_info* picture, const j2k_surface* from,
                               const j2k_surface* to, const j2k_batch_options* options, const j2k_surface** converted);

typedef struct j2k_tile_source {
  // Gives the pixels of one tile, or null to fail. The surface and its pixels must last until the next call.
  const j2k_surface* (*get)(void* user, uint32_t tile, const j2k_region* region);
  void* user;
} j2k_tile_source;

// The callbacks run on the calling thread, and their arguments last only for the call.
typedef struct j2k_file_writer {
  size_t struct_size;
  // Writes all of the bytes at `offset`, or gives false. Some bytes that it has had are written again at the end.
  bool (*write)(void* user, uint64_t offset, const void* data, size_t size);
  void (*warn)(void* user, const char* warning);  // It may be null.
  void* user;
} j2k_file_writer;

// Encodes a picture of any size, one tile at a time, as j2k::Context::EncodeTiles does.
J2K_API j2k_status j2k_encode_tiles(const j2k_context* context, const j2k_picture_info* picture,
                                    const j2k_encode_options* encoding, j2k_tile_source source,
                                    const j2k_file_writer* writer, const j2k_batch_options* options);

// A code-block on its own, as in blocks.hpp.
typedef struct j2k_block {
  j2k_plane coefficients;
  float step;  // With 0, the coefficients are int32_t, and else float.
  uint32_t magnitude_bits;
  j2k_coder coder;
  j2k_subband subband;
  j2k_block_style block_style;
  uint32_t zero_planes;
  uint32_t passes;
  uint64_t offset;
  const uint32_t* segments;
  size_t segments_count;
} j2k_block;

// Each list has an entry for each block.
typedef struct j2k_block_results {
  size_t struct_size;
  j2k_bytes payload;        // Empty after a decode.
  const j2k_block* blocks;  // After an encode, they have all that j2k_decode_blocks needs.
  size_t blocks_count;
  const j2k_status* statuses;
  size_t statuses_count;
  const char* const* messages;
  size_t messages_count;
} j2k_block_results;

// These fail only if the call is wrong: a bad block costs only its own status. The caller destroys the results.
J2K_API j2k_status j2k_decode_blocks(const j2k_context* context, j2k_bytes payload, const j2k_block* blocks,
                                     size_t count, const j2k_batch_options* options, const j2k_block_results** results);
// `memory` is that of the payload; by default, the host's.
J2K_API j2k_status j2k_encode_blocks(const j2k_context* context, const j2k_block* blocks, size_t count,
                                     j2k_memory memory, const j2k_batch_options* options,
                                     const j2k_block_results** results);
J2K_API void j2k_block_results_destroy(const j2k_block_results* results);

#ifdef __cplusplus
}  // extern "C"
#endif
