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

static j2k_ticket* Encode(const j2k_context* context, const j2k_encode_options* options) {
  const j2k_channel_info channels[] = {{.depth = 8}, {.depth = 8}, {.depth = 8}};
  const j2k_picture_info picture = {
      .struct_size = sizeof picture, .width = kWidth, .height = kHeight, .channels = channels, .channels_count = 3};
  const j2k_surface input = {.struct_size = sizeof input,
                             .memory = J2K_MEMORY_HOST,
                             .type = J2K_TYPE_U8,
                             .planes = &(j2k_plane){pixels, 0, kWidth, kHeight},
                             .planes_count = 1};
  const j2k_encode_request request = {sizeof request, &picture, &input, options, 0};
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
  const j2k_encode_request request = {sizeof request, &picture, decoded->surface, &options, 0};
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

int main(void) {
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
    j2k_ticket_destroy(ticket);
    j2k_context_trim(context);
    j2k_context_destroy(context);
  }
  puts("All tests passed");
}
