// The C API, from C, through the shared library.
#include <j2k/j2k.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) Check(condition, #condition, __LINE__)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(j2k_last_message(), words) != NULL)

static void Check(bool holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s is false; the last message is \"%s\"\n", line, condition, j2k_last_message());
  exit(1);
}

static bool Holds(j2k_bytes bytes, const void* data, size_t size) {
  return bytes.size == size && memcmp(bytes.data, data, size) == 0;
}

enum { kWidth = 40, kHeight = 24 };
static uint8_t pixels[kHeight][kWidth][3];

static const j2k_channel_info kChannels[] = {{.depth = 8}, {.depth = 8}, {.depth = 8}};
static const j2k_picture_info kPicture = {
    .struct_size = sizeof kPicture, .width = kWidth, .height = kHeight, .channels = kChannels, .channels_count = 3};

static j2k_ticket* Encode(const j2k_context* context, const j2k_encode_options* options) {
  const j2k_surface input = {.struct_size = sizeof input,
                             .memory = J2K_MEMORY_HOST,
                             .type = J2K_TYPE_U8,
                             .planes = &(j2k_plane){pixels, 0, kWidth, kHeight},
                             .planes_count = 1};
  const j2k_encode_request request = {
      .struct_size = sizeof request, .picture = &kPicture, .input = &input, .options = options};
  j2k_ticket* ticket;
  CHECK(j2k_submit_encode(context, &request, 1, NULL, &ticket) == J2K_OK && j2k_ticket_wait(ticket) == J2K_OK);
  return ticket;
}

static void OptionsReachTheFile(const j2k_context* context) {
  const j2k_encode_options options = {.struct_size = sizeof options,
                                      .levels = &(uint32_t){0},
                                      .mct = &(bool){false},
                                      .block = {32, 16},
                                      .tile = {16, 16},
                                      .progression = J2K_LRCP,
                                      .quality = 80,
                                      .comments = &(j2k_comment){false, {"\1\2", 2}},
                                      .comments_count = 1,
                                      .capture_density = &(j2k_pixel_density){1000, 2000},
                                      .xml = &(j2k_bytes){"<a/>", 4},
                                      .xml_count = 1,
                                      .uuids = &(j2k_uuid_box){{[15] = 9}, {"data", 4}},
                                      .uuids_count = 1,
                                      .xml_associations = &(j2k_xml_association){&(j2k_bytes){"map", 3}, 1},
                                      .xml_associations_count = 1};
  j2k_ticket* ticket = Encode(context, &options);
  j2k_image* image;
  CHECK(j2k_image_open(j2k_ticket_get_result(ticket, 0)->bytes, NULL, &image) == J2K_OK);
  const j2k_image_info* info = j2k_image_get_info(image);
  CHECK(info->format == J2K_FORMAT_JPH && info->coder == J2K_CODER_HT && info->color_space == J2K_COLOR_SRGB);
  CHECK(info->width == kWidth && info->tiles_across == 3 && info->progression == J2K_LRCP && !info->mct);
  const j2k_component_info* last = info->components[info->components_count - 1];
  CHECK(last->levels == 0 && last->block_width == 32 && last->block_height == 16 && !last->reversible);
  CHECK(info->comments_count == 1 && !info->comments[0].is_text && Holds(info->comments[0].bytes, "\1\2", 2));
  CHECK(info->capture_density->y == 2000 && info->display_density == NULL && Holds(info->xml[0], "<a/>", 4));
  CHECK(info->uuids[0].id[15] == 9 && Holds(info->uuids[0].bytes, "data", 4));
  CHECK(Holds(info->xml_associations[0].labels[0], "map", 3) && info->codestreams == 1 && info->cicp == NULL);

  const j2k_decode_options part = {
      .struct_size = sizeof part, .tile = &(uint32_t){0}, .channels = (uint32_t[]){2, 0}, .channels_count = 2};
  const j2k_picture_info* picture;
  CHECK(j2k_describe(image, &part, J2K_LAYOUT_PLANAR, &picture) == J2K_OK);
  j2k_image_destroy(image);
  CHECK(picture->width == 16 && picture->channels_count == 2 && picture->channels[1].depth == 8);
  j2k_picture_info_destroy(picture);
  j2k_ticket_destroy(ticket);
}

static void ColorsAndWarningsCrossTheApi(const j2k_context* context, j2k_bytes file) {
  const j2k_decode_request decode = {.struct_size = sizeof decode, .bytes = file};
  j2k_ticket *decoding, *encoding;
  CHECK(j2k_submit_decode(context, &decode, 1, NULL, &decoding) == J2K_OK && j2k_ticket_wait(decoding) == J2K_OK);
  const j2k_result* decoded = j2k_ticket_get_result(decoding, 0);
  j2k_picture_info picture = *decoded->picture;
  picture.color_space = J2K_COLOR_CICP;
  picture.cicp = &(j2k_cicp){9, 16, 0, true};
  const j2k_encode_options options = {.struct_size = sizeof options, .format = J2K_FORMAT_JP2};
  const j2k_encode_request request = {
      .struct_size = sizeof request, .picture = &picture, .input = decoded->surface, .options = &options};
  CHECK(j2k_submit_encode(context, &request, 1, NULL, &encoding) == J2K_OK && j2k_ticket_wait(encoding) == J2K_OK);
  const j2k_result* encoded = j2k_ticket_get_result(encoding, 0);
  CHECK(encoded->warnings_count == 1 && strstr(encoded->warnings[0], "JPX") != NULL);
  j2k_image* image;
  CHECK(j2k_image_open(encoded->bytes, NULL, &image) == J2K_OK);
  const j2k_image_info* info = j2k_image_get_info(image);
  CHECK(info->format == J2K_FORMAT_JPX && info->color_space == J2K_COLOR_CICP && info->cicp->transfer == 16);
  j2k_image_destroy(image);
  j2k_ticket_destroy(encoding);
  j2k_ticket_destroy(decoding);
}

static void ABadFileCostsOnlyItself(const j2k_context* context, j2k_bytes file) {
  j2k_image* image;
  j2k_buffer* buffer;
  CHECK(j2k_image_open(file, NULL, &image) == J2K_OK);
  CHECK(j2k_buffer_create(context, 0, 12, &buffer) == J2K_OK);
  const j2k_decode_options corner = {.struct_size = sizeof corner, .region = &(j2k_region){5, 7, 1, 1}};
  const j2k_surface floats = {.struct_size = sizeof floats,
                              .type = J2K_TYPE_F32,
                              .format = J2K_PIXELS_BGR,
                              .planes = &(j2k_plane){j2k_buffer_data(buffer), 0, 1, 1},
                              .planes_count = 1,
                              .scale = (float[]){0, 1, 2},
                              .scale_count = 3};
  const j2k_decode_request requests[] = {
      {.struct_size = sizeof requests[0], .bytes = file},
      {.struct_size = sizeof requests[0], .bytes = {file.data, 60}},
      {.struct_size = sizeof requests[0], .image = image, .options = &corner, .output = &floats}};
  const j2k_batch_options timed = {.struct_size = sizeof timed, .timings = true};
  j2k_ticket* ticket;
  CHECK(j2k_submit_decode(context, requests, 3, &timed, &ticket) == J2K_OK);
  FAILS(j2k_ticket_wait(ticket), J2K_TRUNCATED, "item 1: ");
  CHECK(j2k_ticket_poll(ticket) && j2k_ticket_get_result(ticket, 3) == NULL);
  const j2k_result* bad = j2k_ticket_get_result(ticket, 1);
  CHECK(bad->status == J2K_TRUNCATED && strlen(bad->message) > 0 && bad->surface == NULL);
  float bgr[3];
  CHECK(j2k_context_copy(context, bgr, j2k_buffer_data(buffer), sizeof bgr, NULL) == J2K_OK);
  CHECK(bgr[0] == 0 && bgr[1] == pixels[7][5][1] && bgr[2] == 2 * pixels[7][5][0]);
  const j2k_batch_report* report = j2k_ticket_get_report(ticket);
  CHECK(report->blocks > 0 && report->timings_count > 1 && strcmp(report->timings[0].stage, "parse") == 0);

  // A decoded image is encoded as it is, from wherever it lies.
  const j2k_result* good = j2k_ticket_get_result(ticket, 0);
  CHECK(good->backend == j2k_context_backend(context));
  CHECK(good->surface->memory == (good->backend == J2K_BACKEND_CUDA ? J2K_MEMORY_DEVICE : J2K_MEMORY_HOST));
  const j2k_encode_request again = {.struct_size = sizeof again, .picture = good->picture, .input = good->surface};
  j2k_ticket* encoding;
  CHECK(j2k_submit_encode(context, &again, 1, NULL, &encoding) == J2K_OK);
  CHECK(Holds(j2k_ticket_get_result(encoding, 0)->bytes, file.data, file.size));
  j2k_ticket_destroy(encoding);
  j2k_ticket_destroy(ticket);
  j2k_buffer_destroy(buffer);
  j2k_image_destroy(image);
}

static void TranscodingKeepsThePixels(const j2k_context* context, j2k_bytes file) {
  const j2k_transcode_options options = {.struct_size = sizeof options, .coder = J2K_CODER_CLASSIC};
  const j2k_transcode_request request = {.struct_size = sizeof request, .bytes = file, .options = &options};
  j2k_ticket *transcoding, *decoding;
  CHECK(j2k_submit_transcode(context, &request, 1, NULL, &transcoding) == J2K_OK);
  j2k_image* image;
  CHECK(j2k_image_open(j2k_ticket_get_result(transcoding, 0)->bytes, NULL, &image) == J2K_OK);
  CHECK(j2k_image_get_info(image)->coder == J2K_CODER_CLASSIC);
  const j2k_surface host = {.struct_size = sizeof host, .memory = J2K_MEMORY_HOST};
  const j2k_decode_request decode = {.struct_size = sizeof decode, .image = image, .output = &host};
  CHECK(j2k_submit_decode(context, &decode, 1, NULL, &decoding) == J2K_OK && j2k_ticket_wait(decoding) == J2K_OK);
  CHECK(memcmp(j2k_ticket_get_result(decoding, 0)->surface->planes[0].data, pixels, sizeof pixels) == 0);
  j2k_ticket_destroy(decoding);
  j2k_image_destroy(image);
  j2k_ticket_destroy(transcoding);
}

static void FloatsKeepTheirBits(const j2k_context* context) {
  uint32_t bits[] = {0x3F800000, 0x80000000, 0x7FA00001, 0xFF800000};
  const j2k_picture_info picture = {.struct_size = sizeof picture,
                                    .width = 2,
                                    .height = 2,
                                    .channels = &(j2k_channel_info){.depth = 32},
                                    .channels_count = 1,
                                    .is_float = &(bool){true}};
  const j2k_surface input = {.struct_size = sizeof input,
                             .memory = J2K_MEMORY_HOST,
                             .type = J2K_TYPE_F32,
                             .planes = &(j2k_plane){bits, 0, 2, 2},
                             .planes_count = 1};
  const j2k_encode_request encode = {.struct_size = sizeof encode, .picture = &picture, .input = &input};
  j2k_ticket *encoding, *decoding;
  CHECK(j2k_submit_encode(context, &encode, 1, NULL, &encoding) == J2K_OK && j2k_ticket_wait(encoding) == J2K_OK);
  const j2k_surface host = {.struct_size = sizeof host, .memory = J2K_MEMORY_HOST};
  const j2k_decode_request decode = {
      .struct_size = sizeof decode, .bytes = j2k_ticket_get_result(encoding, 0)->bytes, .output = &host};
  CHECK(j2k_submit_decode(context, &decode, 1, NULL, &decoding) == J2K_OK && j2k_ticket_wait(decoding) == J2K_OK);
  const j2k_result* result = j2k_ticket_get_result(decoding, 0);
  CHECK(result->picture->is_float != NULL && result->picture->is_float[0] && result->surface->type == J2K_TYPE_F32);
  CHECK(memcmp(result->surface->planes[0].data, bits, sizeof bits) == 0);
  j2k_ticket_destroy(decoding);
  j2k_ticket_destroy(encoding);
}

static void OlderAndNewerProgramsWork(const j2k_context* context, j2k_bytes file) {
  const struct {
    size_t struct_size;
    j2k_bytes bytes;
  } older[] = {{sizeof older[0], file}, {sizeof older[0], file}};
  j2k_ticket* ticket;
  CHECK(j2k_submit_decode(context, (const void*)older, 2, NULL, &ticket) == J2K_OK);
  CHECK(j2k_ticket_wait(ticket) == J2K_OK && j2k_ticket_get_result(ticket, 1)->picture->height == kHeight);
  j2k_ticket_destroy(ticket);

  struct {
    j2k_decode_request known;
    uint64_t added;
  } newer = {{.struct_size = sizeof newer, .bytes = file}, 0};
  CHECK(j2k_submit_decode(context, &newer.known, 1, NULL, &ticket) == J2K_OK && j2k_ticket_wait(ticket) == J2K_OK);
  j2k_ticket_destroy(ticket);
  newer.added = 1;
  FAILS(j2k_submit_decode(context, &newer.known, 1, NULL, &ticket), J2K_INVALID_ARGUMENT, "does not know");
  CHECK(ticket == NULL);
}

static void WrongCallsAreNamed(const j2k_context* context, j2k_bytes file) {
  j2k_ticket* ticket;
  j2k_image* image;
  j2k_decode_request request = {.bytes = file};
  FAILS(j2k_submit_decode(context, &request, 1, NULL, &ticket), J2K_INVALID_ARGUMENT, "struct_size");
  FAILS(j2k_submit_decode(context, NULL, 1, NULL, &ticket), J2K_INVALID_ARGUMENT, "requests is null");
  FAILS(j2k_submit_decode(NULL, &request, 1, NULL, &ticket), J2K_INVALID_ARGUMENT, "context is null");
  FAILS(j2k_submit_decode(context, &request, 1, NULL, NULL), J2K_INVALID_ARGUMENT, "null");
  request.struct_size = sizeof request;
  request.output = &(j2k_surface){.struct_size = sizeof(j2k_surface), .type = 257};
  FAILS(j2k_submit_decode(context, &request, 1, NULL, &ticket), J2K_INVALID_ARGUMENT, "type is 257");
  FAILS(j2k_image_open((j2k_bytes){NULL, 5}, NULL, &image), J2K_INVALID_ARGUMENT, "bytes is null");
  FAILS(j2k_image_open_file("no such file", NULL, &image), J2K_IO_ERROR, "no such file");
  CHECK(strcmp(j2k_status_name(J2K_NO_DEVICE), "no_device") == 0 && strcmp(j2k_status_name(256), "unknown") == 0);

  const j2k_limits tight = {.struct_size = sizeof tight, .max_samples = 10};
  const j2k_context_options options = {.struct_size = sizeof options, .backend = J2K_BACKEND_CPU, .limits = &tight};
  j2k_context* limited;
  CHECK(j2k_context_create(&options, &limited) == J2K_OK);
  request.output = NULL;
  CHECK(j2k_submit_decode(limited, &request, 1, NULL, &ticket) == J2K_OK);
  j2k_context_destroy(limited);
  FAILS(j2k_ticket_wait(ticket), J2K_LIMIT_EXCEEDED, "max_samples");
  j2k_ticket_destroy(ticket);
}

typedef struct Memory {
  uint8_t bytes[1 << 14];
  size_t size;
} Memory;

static bool WriteAt(void* user, uint64_t offset, const void* data, size_t size) {
  Memory* file = user;
  if (offset + size > sizeof file->bytes) return false;
  memcpy(file->bytes + offset, data, size);
  if (offset + size > file->size) file->size = offset + size;
  return true;
}

static bool Sink(void* user, uint64_t file_size, uint64_t offset, const void* data, size_t size) {
  return user != NULL && offset + size <= file_size && WriteAt(user, offset, data, size);
}

static bool ReadAt(void* user, uint64_t offset, void* out, size_t size) {
  memcpy(out, ((Memory*)user)->bytes + offset, size);
  return true;
}

static const j2k_surface* PixelsOf(void* user, const j2k_region* region) {
  static j2k_plane plane;
  static const j2k_surface surface = {.struct_size = sizeof surface,
                                      .memory = J2K_MEMORY_HOST,
                                      .type = J2K_TYPE_U8,
                                      .planes = &plane,
                                      .planes_count = 1};
  plane = (j2k_plane){pixels[region->y][region->x], sizeof pixels[0], region->width, region->height};
  return user != NULL ? &surface : NULL;
}

static const j2k_surface* TileOf(void* user, uint32_t tile, const j2k_region* region) {
  CHECK(tile == (*(uint32_t*)user)++);
  return PixelsOf(user, region);
}

static bool Yes(void* user) { return user == NULL; }

// Whether the image has the test's pixels with their top-left corner at `x`.
static bool HasPixels(const j2k_context* context, const j2k_image* image, uint32_t x) {
  const j2k_surface host = {.struct_size = sizeof host, .memory = J2K_MEMORY_HOST};
  const j2k_decode_options part = {.struct_size = sizeof part, .region = &(j2k_region){x, 0, kWidth, kHeight}};
  const j2k_decode_request request = {.struct_size = sizeof request, .image = image, .options = &part, .output = &host};
  j2k_ticket* ticket;
  CHECK(j2k_submit_decode(context, &request, 1, NULL, &ticket) == J2K_OK && j2k_ticket_wait(ticket) == J2K_OK);
  j2k_buffer* kept;  // It outlives the ticket.
  CHECK(j2k_buffer_share(j2k_ticket_get_result(ticket, 0)->buffer, &kept) == J2K_OK);
  j2k_ticket_destroy(ticket);
  const bool same = Holds((j2k_bytes){j2k_buffer_data(kept), j2k_buffer_size(kept)}, pixels, sizeof pixels);
  j2k_buffer_destroy(kept);
  return same;
}

static void SourcesSinksAndCancelling(const j2k_context* context, j2k_bytes file) {
  static Memory written, classic;
  written.size = classic.size = 0;
  const j2k_encode_request whole = {
      .struct_size = sizeof whole, .picture = &kPicture, .source = {PixelsOf, pixels}, .sink = {Sink, &written}};
  j2k_encode_request requests[] = {whole, whole, whole};
  requests[1].source.user = requests[2].sink.user = NULL;
  j2k_ticket* ticket;
  CHECK(j2k_submit_encode(context, requests, 3, NULL, &ticket) == J2K_OK);
  FAILS(j2k_ticket_wait(ticket), J2K_IO_ERROR, "source gave null");
  CHECK(Holds(file, written.bytes, written.size) && j2k_ticket_get_result(ticket, 2)->status == J2K_IO_ERROR);
  j2k_ticket_destroy(ticket);

  const j2k_range_reader reader = {sizeof reader, written.size, ReadAt, &written};
  j2k_image* image;
  CHECK(j2k_image_open_reader(&reader, NULL, NULL, &image) == J2K_OK);
  const j2k_transcode_options options = {.struct_size = sizeof options, .coder = J2K_CODER_CLASSIC};
  const j2k_transcode_request request = {
      .struct_size = sizeof request, .options = &options, .image = image, .sink = {Sink, &classic}};
  const j2k_batch_options stopped = {.struct_size = sizeof stopped, .cancelled = {Yes, NULL}};
  CHECK(j2k_submit_transcode(context, &request, 1, &stopped, &ticket) == J2K_OK);
  CHECK(j2k_ticket_wait(ticket) == J2K_CANCELLED && classic.size == 0);
  j2k_ticket_destroy(ticket);
  CHECK(j2k_submit_transcode(context, &request, 1, NULL, &ticket) == J2K_OK && j2k_ticket_wait(ticket) == J2K_OK);
  j2k_ticket_destroy(ticket);
  j2k_image_destroy(image);
  CHECK(j2k_image_open((j2k_bytes){classic.bytes, classic.size}, NULL, &image) == J2K_OK);
  CHECK(j2k_image_get_info(image)->coder == J2K_CODER_CLASSIC && HasPixels(context, image, 0));
  j2k_image_destroy(image);
}

static void TilesBecomeACellOfAMosaic(const j2k_context* context) {
  static Memory file;
  file.size = 0;
  const j2k_encode_options options = {.struct_size = sizeof options, .tile = {16, 16}, .plt = true, .eph = true};
  const j2k_encode_options* resolved;
  CHECK(j2k_resolve_encode_options(&options, &kPicture, &resolved) == J2K_OK);
  CHECK(resolved->coder == J2K_CODER_HT && resolved->format == J2K_FORMAT_JPH && *resolved->mct);
  uint32_t tiles = 0;
  const j2k_file_writer writer = {sizeof writer, WriteAt, NULL, &file};
  CHECK(j2k_encode_tiles(context, &kPicture, resolved, (j2k_tile_source){TileOf, &tiles}, &writer, NULL) == J2K_OK);
  CHECK(tiles == 6);
  j2k_encode_options_destroy(resolved);
  const j2k_encode_options wrong = {.struct_size = sizeof wrong, .quality = 101};
  FAILS(j2k_resolve_encode_options(&wrong, NULL, &resolved), J2K_INVALID_ARGUMENT, "quality");

  const j2k_range_reader reader = {sizeof reader, file.size, ReadAt, &file};
  const j2k_mosaic mosaic = {.struct_size = sizeof mosaic,
                             .width = 2 * kWidth,
                             .height = kHeight,
                             .cell_width = kWidth,
                             .cell_height = kHeight,
                             .first_extents = (uint64_t[]){0, 0, 1},  // The first cell is missing.
                             .first_extents_count = 3,
                             .extents = &(j2k_file_extent){0, file.size},
                             .extents_count = 1};
  j2k_image* image;
  CHECK(j2k_image_open_reader(&reader, &mosaic, NULL, &image) == J2K_OK);
  CHECK(HasPixels(context, image, kWidth) && !HasPixels(context, image, 0));
  const j2k_codestream_info* info;
  CHECK(j2k_inspect_codestream(image, &info) == J2K_OK);
  CHECK(info->plt && info->eph && !info->sop && !info->tlm && strcmp(info->profile, "none") == 0);
  j2k_codestream_info_destroy(info);
  j2k_image_destroy(image);
}

static void SurfacesArePackedAndConverted(const j2k_context* context, j2k_bytes file) {
  j2k_image* image;
  const j2k_picture_info* picture = NULL;
  CHECK(j2k_image_open(file, NULL, &image) == J2K_OK && j2k_describe(image, NULL, 0, &picture) == J2K_OK);
  j2k_surface kind = {.struct_size = sizeof kind, .type = J2K_TYPE_U8};
  size_t size;
  j2k_buffer* buffer;
  CHECK(j2k_packed_size(&kind, picture, &size) == J2K_OK && size == sizeof pixels);
  CHECK(j2k_buffer_create(context, 0, 2 * size, &buffer) == J2K_OK);
  const j2k_surface *second, *bgr;
  CHECK(j2k_packed_at(&kind, picture, j2k_buffer_data(buffer), 1, &second) == J2K_OK);
  CHECK(second->planes[0].data == (uint8_t*)j2k_buffer_data(buffer) + size);
  CHECK(j2k_context_copy(context, second->planes[0].data, pixels, size, NULL) == J2K_OK);
  kind.format = J2K_PIXELS_BGR;
  kind.buffer = buffer;
  CHECK(j2k_convert(context, picture, second, &kind, NULL, &bgr) == J2K_OK);
  uint8_t start[6];
  CHECK(bgr->planes[0].data == j2k_buffer_data(buffer));
  CHECK(j2k_context_copy(context, start, bgr->planes[0].data, sizeof start, NULL) == J2K_OK);
  CHECK(start[3] == pixels[0][1][2] && start[5] == pixels[0][1][0] && start[3] != start[5]);
  const j2k_memory_usage usage = j2k_context_memory_usage(context);
  CHECK(usage.device.current + usage.host.current >= 2 * size);
  j2k_context_use_on_any_stream(context, buffer);
  CHECK(j2k_context_wait_for_device(context) == J2K_OK);
  j2k_surface_destroy(bgr);
  j2k_surface_destroy(second);
  j2k_buffer_destroy(buffer);
  j2k_picture_info_destroy(picture);
  j2k_image_destroy(image);
}

// The stand-in driver runs no compiled function, so this looks only at what reaches the library.
static void PixelFunctionsAreChecked(const j2k_context* context, j2k_bytes file) {
  const char* source =
      "struct Parameters { float k; };\n"
      "__device__ float4 Pixel(float4 in, const Parameters& p) { in.x *= p.k; return in; }";
  j2k_pixel_function* function;
  const j2k_status status = j2k_pixel_function_compile(context, source, &function);
  if (status == J2K_UNSUPPORTED) {
    printf("Skipping pixel functions: %s\n", j2k_last_message());
    return;
  }
  CHECK(status == J2K_OK);
  const j2k_surface output = {.struct_size = sizeof output, .function = function, .parameters = {"abc", 3}};
  const j2k_decode_request request = {.struct_size = sizeof request, .bytes = file, .output = &output};
  j2k_ticket* ticket;
  CHECK(j2k_submit_decode(context, &request, 1, NULL, &ticket) == J2K_OK);
  j2k_pixel_function_destroy(function);
  FAILS(j2k_ticket_wait(ticket), J2K_INVALID_ARGUMENT, "3");
  j2k_ticket_destroy(ticket);
}

static void BlocksComeBack(const j2k_context* context) {
  int32_t coefficients[16], decoded[16];
  for (int i = 0; i < 16; ++i) coefficients[i] = i * i - 99;
  j2k_buffer* buffer;
  CHECK(j2k_buffer_create(context, 0, sizeof decoded, &buffer) == J2K_OK);
  void* place = j2k_buffer_data(buffer);
  CHECK(j2k_context_copy(context, place, coefficients, sizeof decoded, NULL) == J2K_OK);
  const j2k_block blocks[] = {
      {.coefficients = {place, 0, 4, 4}, .magnitude_bits = 9, .coder = J2K_CODER_CLASSIC, .subband = J2K_SUBBAND_HH},
      {.coefficients = {place, 0, 4, 4}, .magnitude_bits = 99}};
  const j2k_block_results *encoded, *results;
  CHECK(j2k_encode_blocks(context, blocks, 2, 0, NULL, &encoded) == J2K_OK);
  CHECK(encoded->statuses[0] == J2K_OK && encoded->statuses[1] != J2K_OK && strlen(encoded->messages[1]) > 0);
  memset(decoded, 0, sizeof decoded);
  CHECK(j2k_context_copy(context, place, decoded, sizeof decoded, NULL) == J2K_OK);
  CHECK(j2k_decode_blocks(context, encoded->payload, encoded->blocks, 1, NULL, &results) == J2K_OK);
  CHECK(results->statuses[0] == J2K_OK && j2k_context_copy(context, decoded, place, sizeof decoded, NULL) == J2K_OK);
  CHECK(memcmp(decoded, coefficients, sizeof decoded) == 0);
  j2k_block_results_destroy(results);
  j2k_block_results_destroy(encoded);
  j2k_buffer_destroy(buffer);
}

// It lends one buffer of another context at a time.
typedef struct Lender {
  const j2k_context* context;
  j2k_buffer* lent;
} Lender;

static void* Lend(void* user, size_t size, j2k_stream stream) {
  (void)stream;
  Lender* lender = user;
  if (lender->lent != NULL || j2k_buffer_create(lender->context, 0, size, &lender->lent) != J2K_OK) return NULL;
  return j2k_buffer_data(lender->lent);
}

static void TakeBack(void* user, void* data, size_t size, j2k_stream stream) {
  (void)stream;
  Lender* lender = user;
  CHECK(data == j2k_buffer_data(lender->lent) && size == j2k_buffer_size(lender->lent));
  j2k_buffer_destroy(lender->lent);
  lender->lent = NULL;
}

static void AnAllocatorIsUsed(const j2k_context* other) {
  Lender lender = {other, NULL};
  j2k_context_options options = {
      .struct_size = sizeof options, .backend = J2K_BACKEND_CUDA, .device_allocator = {Lend, NULL, &lender}};
  j2k_context* context;
  FAILS(j2k_context_create(&options, &context), J2K_INVALID_ARGUMENT, "device_allocator lacks");
  options.device_allocator.deallocate = TakeBack;
  j2k_buffer* buffer = NULL;
  CHECK(j2k_context_create(&options, &context) == J2K_OK && j2k_buffer_create(context, 0, 1000, &buffer) == J2K_OK);
  CHECK(lender.lent != NULL && j2k_buffer_data(buffer) == j2k_buffer_data(lender.lent));
  j2k_buffer_destroy(buffer);
  j2k_context_destroy(context);
  CHECK(lender.lent == NULL);
}

static void ResidentRegionsAreStacked(const j2k_context* context, j2k_bytes file) {
  j2k_image* image;
  j2k_image* resident;
  CHECK(j2k_image_open(file, NULL, &image) == J2K_OK);
  CHECK(j2k_image_make_resident(image, context, &resident) == J2K_OK);
  CHECK(j2k_image_resident_bytes(image) == 0 && j2k_image_resident_bytes(resident) >= file.size);
  j2k_image_destroy(image);

  uint8_t rows[3][4][3];
  const j2k_image* images[] = {resident};
  const j2k_stack_region regions[] = {{0, {1, 2, 4, 1}}, {0, {0, 0, 0, 0}}, {0, {3, 5, 4, 1}}};
  const j2k_plane plane = {.data = rows, .width = 4, .height = 1};
  const j2k_surface output = {
      .struct_size = sizeof output, .memory = J2K_MEMORY_HOST, .planes = &plane, .planes_count = 1};
  const j2k_stack_options stack = {.struct_size = sizeof stack, .output = &output};
  j2k_ticket* ticket;
  FAILS(j2k_submit_stack(context, NULL, 1, regions, 3, &stack, NULL, &ticket), J2K_INVALID_ARGUMENT, "is null");
  CHECK(j2k_submit_stack(context, images, 1, regions, 3, &stack, NULL, &ticket) == J2K_OK);
  j2k_image_destroy(resident);
  FAILS(j2k_ticket_wait(ticket), J2K_INVALID_ARGUMENT, "item 1: the picture has");
  CHECK(j2k_ticket_get_result(ticket, 2)->status == J2K_OK);
  CHECK(memcmp(rows[0], pixels[2][1], sizeof rows[0]) == 0 && memcmp(rows[2], pixels[5][3], sizeof rows[2]) == 0);
  j2k_ticket_destroy(ticket);
}

static void TheBackendsAreReported(void) {
  const j2k_backend_info* info;
  CHECK(j2k_inspect_backend(J2K_BACKEND_CUDA, &info) == J2K_OK);
  CHECK(info->built_in == J2K_HAVE_CUDA && info->usable == J2K_HAVE_CUDA);
  CHECK(J2K_HAVE_CUDA ? strstr(info->build, "sm_") != NULL : strstr(info->reason, "toolkit") != NULL);
  j2k_backend_info_destroy(info);
  FAILS(j2k_inspect_backend(J2K_BACKEND_AUTO, &info), J2K_INVALID_ARGUMENT, "CUDA or the CPU");
}

int main(void) {
  TheBackendsAreReported();
  for (size_t i = 0; i < (size_t)kHeight * kWidth * 3; ++i) ((uint8_t*)pixels)[i] = (uint8_t)(i * i / 7);
  for (j2k_backend backend = J2K_HAVE_CUDA ? J2K_BACKEND_CUDA : J2K_BACKEND_CPU; backend <= J2K_BACKEND_CPU;
       ++backend) {
    const j2k_context_options options = {.struct_size = sizeof options, .backend = backend};
    j2k_context* context;
    CHECK(j2k_context_create(&options, &context) == J2K_OK);
    printf("device: %s\n", j2k_context_device_name(context));
    j2k_ticket* ticket = Encode(context, NULL);
    const j2k_bytes file = j2k_ticket_get_result(ticket, 0)->bytes;
    OptionsReachTheFile(context);
    OlderAndNewerProgramsWork(context, file);
    WrongCallsAreNamed(context, file);
    ABadFileCostsOnlyItself(context, file);
    ColorsAndWarningsCrossTheApi(context, file);
    TranscodingKeepsThePixels(context, file);
    SourcesSinksAndCancelling(context, file);
    TilesBecomeACellOfAMosaic(context);
    SurfacesArePackedAndConverted(context, file);
    PixelFunctionsAreChecked(context, file);
    BlocksComeBack(context);
    ResidentRegionsAreStacked(context, file);
    if (backend == J2K_BACKEND_CUDA) AnAllocatorIsUsed(context);
    FloatsKeepTheirBits(context);
    j2k_ticket_destroy(ticket);
    j2k_context_trim(context);
    j2k_context_destroy(context);
  }
  puts("All tests passed");
}
