// The C API: encodes a picture without loss, decodes it again, and compares. It uses the GPU if there is one.
#include <j2k/j2k.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kWidth = 64, kHeight = 48 };

static void Check(j2k_status status) {
  if (status == J2K_OK) return;
  fprintf(stderr, "%s\n", j2k_last_message());
  exit(1);
}

int main(void) {
  static uint16_t pixels[kWidth * kHeight];
  for (int i = 0; i < kWidth * kHeight; ++i) pixels[i] = (uint16_t)i;

  j2k_context* context;
  Check(j2k_context_create(NULL, &context));

  const j2k_picture_info picture = {.struct_size = sizeof picture,
                                    .width = kWidth,
                                    .height = kHeight,
                                    .channels = &(j2k_channel_info){.depth = 12},
                                    .channels_count = 1};
  const j2k_surface input = {.struct_size = sizeof input,
                             .memory = J2K_MEMORY_HOST,
                             .type = J2K_TYPE_U16,
                             .planes = &(j2k_plane){.data = pixels, .width = kWidth, .height = kHeight},
                             .planes_count = 1};
  const j2k_encode_request encode = {.struct_size = sizeof encode, .picture = &picture, .input = &input};
  j2k_ticket* encoding;
  Check(j2k_submit_encode(context, &encode, 1, NULL, &encoding));
  Check(j2k_ticket_wait(encoding));
  const j2k_bytes file = j2k_ticket_get_result(encoding, 0)->bytes;

  const j2k_surface output = {.struct_size = sizeof output, .memory = J2K_MEMORY_HOST};  // The library allocates it.
  const j2k_decode_request decode = {.struct_size = sizeof decode, .bytes = file, .output = &output};
  j2k_ticket* decoding;
  Check(j2k_submit_decode(context, &decode, 1, NULL, &decoding));
  Check(j2k_ticket_wait(decoding));
  const bool same = memcmp(j2k_ticket_get_result(decoding, 0)->surface->planes[0].data, pixels, sizeof pixels) == 0;
  printf("%zu bytes became %zu on %s, and came back %s\n", sizeof pixels, file.size, j2k_context_device_name(context),
         same ? "the same" : "different");

  j2k_ticket_destroy(decoding);
  j2k_ticket_destroy(encoding);
  j2k_context_destroy(context);
  return same ? 0 : 1;
}
