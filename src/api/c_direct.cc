// The functions of j2k.h that take no ticket, and give a struct that the caller destroys.
#include "src/api/c_handles.h"

namespace j2k::c {
namespace {

// The C view of a C++ value, with all that it points to.
template <class C, class T>
struct Owned : C {
  std::pmr::monotonic_buffer_resource arena;
  T value;
};

template <class C, class T>
Result<const C*> Own(Result<T> value) {
  J2K_TRY(value.status());
  auto owned = std::make_unique<Owned<C, T>>();
  owned->value = *std::move(value);
  Writer(owned->arena)("", owned->value, static_cast<C&>(*owned));
  return owned.release();
}

template <class T, class C>
void Disown(const C* view) {
  delete static_cast<const Owned<C, T>*>(view);
}

struct BlockResults {
  Buffer payload{};
  std::vector<Block> blocks{};
  std::vector<StatusCode> statuses{};
  std::vector<std::string> messages{};
};

J2K_FIELDS(BlockResults, J2K_ONE(payload), J2K_LIST(blocks), J2K_LIST(statuses), J2K_LIST(messages))

// Reads the blocks, and has `code` fill in the results and give the statuses.
j2k_status CodeBlocks(const j2k_context* context, const j2k_block* blocks, size_t count,
                      const j2k_batch_options* options, const j2k_block_results** out, const auto& code) {
  return Create(out, [&]() -> Result<const j2k_block_results*> {
    if (context == nullptr) return InvalidArgument("the context is null");
    Reader read;
    BlockResults results;
    BatchOptions batch;
    read("blocks", results.blocks, blocks, count);
    read("the batch's options", batch, options);
    J2K_TRY(read.status());
    J2K_ASSIGN(const std::vector<Status> statuses, code(results, batch));
    for (const Status& status : statuses) {
      results.statuses.push_back(status.code());
      results.messages.push_back(status.message());
    }
    return Own<j2k_block_results>(Result(std::move(results)));
  });
}

}  // namespace
}  // namespace j2k::c

using j2k::InvalidArgument;
using j2k::Result;
using j2k::Status;
using j2k::c::Create;
using j2k::c::Disown;
using j2k::c::Own;
using j2k::c::Read;
using j2k::c::Run;

j2k_status j2k_inspect_backend(j2k_backend backend, const j2k_backend_info** info) {
  return Create(info, [&]() -> Result<const j2k_backend_info*> {
    J2K_ASSIGN(const auto known, Read<j2k::Backend>("backend", backend));
    return Own<j2k_backend_info>(j2k::InspectBackend(known));
  });
}
void j2k_backend_info_destroy(const j2k_backend_info* info) { Disown<j2k::BackendInfo>(info); }

j2k_status j2k_inspect_codestream(const j2k_image* image, const j2k_codestream_info** info) {
  return Create(info, [&]() -> Result<const j2k_codestream_info*> {
    if (image == nullptr) return InvalidArgument("the image is null");
    return Own<j2k_codestream_info>(j2k::InspectCodestream(image->image));
  });
}
void j2k_codestream_info_destroy(const j2k_codestream_info* info) { Disown<j2k::CodestreamInfo>(info); }

j2k_status j2k_describe(const j2k_image* image, const j2k_decode_options* options, j2k_layout layout,
                        const j2k_picture_info** picture) {
  return Create(picture, [&]() -> Result<const j2k_picture_info*> {
    if (image == nullptr) return InvalidArgument("the image is null");
    J2K_ASSIGN(const auto known, Read<j2k::DecodeOptions>("options", options));
    J2K_ASSIGN(const auto order, Read<j2k::Layout>("layout", layout));
    return Own<j2k_picture_info>(j2k::Describe(image->image, known, order));
  });
}
void j2k_picture_info_destroy(const j2k_picture_info* picture) { Disown<j2k::PictureInfo>(picture); }

j2k_status j2k_packed_size(const j2k_surface* surface, const j2k_picture_info* picture, size_t* size) {
  return Run([&]() -> Status {
    if (size == nullptr) return InvalidArgument("the pointer for the result is null");
    J2K_ASSIGN(const auto kind, Read<j2k::Surface>("the surface", surface));
    J2K_ASSIGN(const auto known, Read<j2k::PictureInfo>("the picture", picture));
    J2K_ASSIGN(*size, j2k::PackedSize(kind, known));
    return {};
  });
}

j2k_status j2k_packed_at(const j2k_surface* surface, const j2k_picture_info* picture, void* data, size_t index,
                         const j2k_surface** placed) {
  return Create(placed, [&]() -> Result<const j2k_surface*> {
    J2K_ASSIGN(const auto kind, Read<j2k::Surface>("the surface", surface));
    J2K_ASSIGN(const auto known, Read<j2k::PictureInfo>("the picture", picture));
    return Own<j2k_surface>(j2k::PackedAt(kind, known, data, index));
  });
}

j2k_status j2k_convert(const j2k_context* context, const j2k_picture_info* picture, const j2k_surface* from,
                       const j2k_surface* to, const j2k_batch_options* options, const j2k_surface** converted) {
  return Create(converted, [&]() -> Result<const j2k_surface*> {
    if (context == nullptr) return InvalidArgument("the context is null");
    J2K_ASSIGN(const auto known, Read<j2k::PictureInfo>("the picture", picture));
    J2K_ASSIGN(const auto input, Read<j2k::Surface>("from", from));
    J2K_ASSIGN(const auto output, Read<j2k::Surface>("to", to));
    J2K_ASSIGN(const auto batch, Read<j2k::BatchOptions>("the batch's options", options));
    return Own<j2k_surface>(context->context.Convert(known, input, output, batch));
  });
}
void j2k_surface_destroy(const j2k_surface* surface) { Disown<j2k::Surface>(surface); }

j2k_status j2k_resolve_encode_options(const j2k_encode_options* options, const j2k_picture_info* picture,
                                      const j2k_encode_options** resolved) {
  return Create(resolved, [&]() -> Result<const j2k_encode_options*> {
    J2K_ASSIGN(const auto given, Read<j2k::EncodeOptions>("options", options));
    J2K_ASSIGN(const auto known, Read<j2k::PictureInfo>("the picture", picture));
    return Own<j2k_encode_options>(picture != nullptr ? j2k::ResolveEncodeOptions(given, known)
                                                      : j2k::ResolveEncodeOptions(given));
  });
}
void j2k_encode_options_destroy(const j2k_encode_options* options) { Disown<j2k::EncodeOptions>(options); }

j2k_status j2k_encode_tiles(const j2k_context* context, const j2k_picture_info* picture,
                            const j2k_encode_options* encoding, j2k_tile_source source, const j2k_file_writer* writer,
                            const j2k_batch_options* options) {
  return Run([&]() -> Status {
    if (context == nullptr) return InvalidArgument("the context is null");
    if (source.get == nullptr) return InvalidArgument("the source's function is null");
    J2K_ASSIGN(const auto known, Read<j2k::PictureInfo>("the picture", picture));
    J2K_ASSIGN(const auto given, Read<j2k::EncodeOptions>("options", encoding));
    J2K_ASSIGN(const auto batch, Read<j2k::BatchOptions>("the batch's options", options));
    J2K_ASSIGN(const j2k::c::WriterFromC file, j2k::c::WriterOf(writer));
    const auto tiles = [&](uint32_t tile, const j2k::Region& region) {
      const j2k_region own = {region.x, region.y, region.width, region.height};
      return j2k::c::SurfaceFromSource(source.get(source.user, tile, &own));
    };
    std::vector<std::string> warnings;
    J2K_TRY(context->context.EncodeTiles(known, given, tiles, file.Sink(), batch, &warnings));
    file.Tell(warnings);
    return {};
  });
}

j2k_status j2k_decode_blocks(const j2k_context* context, j2k_bytes payload, const j2k_block* blocks, size_t count,
                             const j2k_batch_options* options, const j2k_block_results** results) {
  const auto decode = [&](j2k::c::BlockResults& made, const j2k::BatchOptions& batch) -> Result<std::vector<Status>> {
    J2K_ASSIGN(const auto bytes, Read<std::span<const uint8_t>>("the payload", payload));
    return j2k::DecodeBlocks(context->context, bytes, made.blocks, batch);
  };
  return j2k::c::CodeBlocks(context, blocks, count, options, results, decode);
}

j2k_status j2k_encode_blocks(const j2k_context* context, const j2k_block* blocks, size_t count, j2k_memory memory,
                             const j2k_batch_options* options, const j2k_block_results** results) {
  const auto encode = [&](j2k::c::BlockResults& made, const j2k::BatchOptions& batch) -> Result<std::vector<Status>> {
    J2K_ASSIGN(const auto kind, Read<j2k::Memory>("memory", memory != 0 ? memory : j2k_memory{J2K_MEMORY_HOST}));
    J2K_ASSIGN(j2k::EncodedBlocks encoded, j2k::EncodeBlocks(context->context, made.blocks, kind, batch));
    made.payload = std::move(encoded.payload);
    return std::move(encoded.statuses);
  };
  return j2k::c::CodeBlocks(context, blocks, count, options, results, encode);
}
void j2k_block_results_destroy(const j2k_block_results* results) { Disown<j2k::c::BlockResults>(results); }
