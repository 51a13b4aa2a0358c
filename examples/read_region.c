// Opens a slide, a DICOM file, an MXF reel or a JPEG 2000 file, and reads the middle of its first frame.
#include <j2k/formats.h>
#include <stdio.h>

static j2k_status ReadMiddle(const j2k_context* context, const j2k_container* container) {
  const j2k_container_info* info = j2k_container_get_info(container);
  for (size_t i = 0; i < info->levels_count; ++i) {
    printf("level %zu: %u x %u\n", i, info->levels[i].width, info->levels[i].height);
  }

  // If the picture is smaller than the region, the rest is padded.
  const int64_t width = info->levels[0].width;
  const int64_t height = info->levels[0].height;
  const j2k_padded_region region = {width / 2 - 128, height / 2 - 128, 256, 256};
  const j2k_read_request read = {.struct_size = sizeof read, .container = container, .region = &region};
  j2k_ticket* ticket = NULL;
  j2k_status status = j2k_submit_read(context, &read, 1, NULL, &ticket);
  if (status == J2K_OK) status = j2k_ticket_wait(ticket);
  if (status == J2K_OK) {
    const j2k_picture_info* picture = j2k_ticket_get_result(ticket, 0)->picture;
    printf("read %u x %u pixels of %zu channels\n", picture->width, picture->height, picture->channels_count);
  }
  j2k_ticket_destroy(ticket);  // This frees the pixels.
  return status;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s FILE\n", argv[0]);
    return 2;
  }
  j2k_container* container = NULL;
  j2k_context* context = NULL;
  j2k_status status = j2k_container_open_file(argv[1], NULL, &container);
  if (status == J2K_OK) status = j2k_context_create(NULL, &context);
  if (status == J2K_OK) status = ReadMiddle(context, container);
  if (status != J2K_OK) fprintf(stderr, "%s\n", j2k_last_message());
  j2k_context_destroy(context);
  j2k_container_destroy(container);
  return status == J2K_OK ? 0 : 1;
}
