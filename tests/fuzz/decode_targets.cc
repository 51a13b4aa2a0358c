// Fuzzing the parsers and both decoders.
#include <algorithm>
#include <cstring>

#include "tests/forge/forge.h"
#include "tests/fuzz/targets.h"
#include "tests/support/environment.h"
#include "tests/support/memory_reader.h"

namespace j2k::fuzz {
namespace {

using test::MemoryReader;

// A request, with its file in memory of its exact size.
struct Trial {
  explicit Trial(Input input) {
    const size_t size = input.size() - std::min(input.size(), kKnobBytes);
    file.assign(input.begin(), input.begin() + static_cast<ptrdiff_t>(size));
    Knobs knobs(input.subspan(size));
    DecodeOptions& options = request.options;
    const uint32_t flags = knobs.Byte();
    options.allow_truncated = (flags & 1) != 0;
    options.raw_components = (flags & 2) != 0;
    options.skip_mct = (flags & 4) != 0;
    options.upsample = (flags & 8) != 0;
    request.output = {.memory = Memory::kHost, .layout = (flags & 16) != 0 ? Layout::kInterleaved : Layout::kPlanar};
    if ((flags & 32) != 0) options.is_signed = (flags & 64) != 0;
    through_reader = (flags & 128) != 0;
    options.reduce = knobs.Wild(3);
    options.layers = knobs.Wild(4);
    const uint32_t part = knobs.Below(4);
    if (part == 2) options.tile = knobs.Wild(6);
    if (part == 3) options.region = Region{knobs.Wild(24), knobs.Wild(24), knobs.Wild(24) + 1, knobs.Wild(24) + 1};
    if (knobs.OneIn(4)) options.color_space = static_cast<ColorSpace>(knobs.Below(8));
    for (uint32_t count = knobs.Pick({0, 0, 0, 1, 3}); count > 0; --count) options.channels.push_back(knobs.Below(4));
    request.output.type = knobs.Pick({SampleType::kAuto, SampleType::kAuto, SampleType::kI16, SampleType::kI32});
    if (knobs.OneIn(4)) transcoding = {.coder = knobs.Pick({Coder::kHt, Coder::kClassic}), .plt = knobs.OneIn(2)};
    if (knobs.OneIn(3)) ChooseConversion(knobs);
    request.bytes = file;
  }

  void ChooseConversion(Knobs& knobs) {
    Surface& surface = request.output;
    surface.type = static_cast<SampleType>(knobs.Below(10));
    surface.format = static_cast<PixelFormat>(knobs.Below(14));
    surface.depth = knobs.Pick({0, 0, 8, 8, 1, 10, 16, 17});
    const uint32_t flags = knobs.Byte();
    surface.ycbcr = {static_cast<YcbcrMatrix>(flags & 3), static_cast<YcbcrRange>(flags >> 2 & 1)};
    if (flags >= 0xE0) request.options.ycbcr = surface.ycbcr;
    if ((flags & 0x18) == 0x18) surface.scale = {0.25F}, surface.offset = {1, -2, 3};
  }

  // See docs/reliability.md.
  [[nodiscard]] bool MayHaveDeepRoi() const {
    for (size_t i = 0; i + 6 < file.size(); ++i) {
      if (file[i] == 0xFF && file[i + 1] == 0x5E && file[i + 6] > 30) return true;
    }
    return false;
  }

  std::vector<uint8_t> file;
  DecodeRequest request;
  std::optional<TranscodeOptions> transcoding;
  bool through_reader = false;
};

template <class T>
bool Within(const Buffer& a, const Buffer& b, int64_t tolerance) {
  const auto samples = [](const Buffer& s) { return std::span(reinterpret_cast<T*>(s.data()), s.size() / sizeof(T)); };
  return std::ranges::equal(samples(a), samples(b), [&](int64_t x, int64_t y) { return std::abs(x - y) <= tolerance; });
}

bool SamePixels(const DecodedImage& a, const DecodedImage& b, int64_t tolerance) {
  const auto within = a.surface.type == SampleType::kI32 || a.surface.type == SampleType::kU32 ? Within<int32_t>
                      : a.surface.type == SampleType::kI16                                     ? Within<int16_t>
                      : a.surface.type == SampleType::kU16                                     ? Within<uint16_t>
                                                                                               : Within<uint8_t>;
  return within(a.surface.buffer, b.surface.buffer, tolerance);
}

void Transcode(const Trial& trial, const Context& context) {
  const Result<TranscodedImage> moved = context.Transcode({trial.file, *trial.transcoding});
  ExpectClean(moved.status());
  if (!moved.ok()) return;
  const auto decode = [](Input file) {
    return ContextOf(Backend::kCpu)
        .Decode({.bytes = file, .options = {.raw_components = true}, .output = {.layout = Layout::kPlanar}});
  };
  const Result<DecodedImage> before = decode(trial.file);
  if (!before.ok() || trial.MayHaveDeepRoi()) return;
  const Result<DecodedImage> after = decode({moved->bytes.data(), moved->bytes.size()});
  if (after.status().code() == StatusCode::kLimitExceeded) return;
  Expect(after.ok() && SamePixels(*before, *after, 0), "transcoding keeps the pixels", after.status());
}

const Context* CreateContext(Backend backend) {
  Result<Context> context =
      Context::Create({.backend = backend, .threads = 1, .host_budget = size_t{256} << 20, .limits = kLimits});
  Expect(context.ok(), "there is a context", context.status());
  return new Context(*std::move(context));  // The driver may be gone before static objects are.
}

const Context* CreateForRoute(const char* route) {
  const test::ScopedVariable variable("J2K_ROUTE", route);
  return CreateContext(Backend::kCuda);
}

// The host and the device read the same packet headers into a template's index. `planned` has had no template.
void CompareWithTemplates(const Trial& trial, const DecodedImage& planned) {
  static const std::array kContexts = {CreateForRoute("host"), CreateForRoute("device")};
  for (const Context* context : kContexts) {
    const Result<DecodedImage> image = context->Decode(trial.request);
    Expect(image.status().message() == planned.status.message(), "the routes refuse alike", image.status());
    if (!image.ok()) continue;
    Expect(std::ranges::is_permutation(image->warnings, planned.warnings), "the routes warn alike");
    Expect(image->work == planned.work && SamePixels(*image, planned, 0), "the routes give the same pixels");
  }
  if (trial.transcoding) Transcode(trial, *kContexts[1]);
}

}  // namespace

const Context& ContextOf(Backend backend) {
  static std::array<const Context*, 2> contexts{};
  const Context*& context = contexts[backend == Backend::kCpu ? 0 : 1];
  if (context == nullptr) context = backend == Backend::kCpu ? CreateContext(backend) : CreateForRoute("planned");
  return *context;
}

void Headers(Input input) {
  const Trial trial(input);
  const Result<Image> image = Image::Open(trial.file);
  const Result<Image> fetched = Image::Open(std::make_shared<MemoryReader>(trial.file));
  ExpectClean(image.status());
  Expect(image.status().code() == fetched.status().code(), "a reader opens what memory does", fetched.status());
  if (!image.ok()) return;
  const Result<PictureInfo> picture = Describe(*image, trial.request.options, trial.request.output.layout);
  ExpectClean(picture.status());
  Expect(!picture.ok() || !picture->channels.empty(), "a picture has channels");
}

void DecodeOnCpu(Input input) {
  Trial trial(input);
  const Context& context = ContextOf(Backend::kCpu);
  const Result<DecodedImage> direct = context.Decode(trial.request);
  ExpectClean(direct.status());
  if (trial.transcoding) Transcode(trial, context);
  if (!trial.through_reader) return;
  Result<Image> image = Image::Open(std::make_shared<MemoryReader>(trial.file), kLimits);
  ExpectClean(image.status());
  if (!image.ok()) return;
  trial.request.bytes = {};
  trial.request.image = *image;
  const Result<DecodedImage> fetched = context.Decode(trial.request);
  ExpectClean(fetched.status());
  if (!direct.ok() || !fetched.ok() || !fetched->warnings.empty() || fetched->partial) return;
  Expect(SamePixels(*direct, *fetched, 0), "a reader gives the pixels that memory does");
}

void DecodeWithCuda(Input input) {
  static const forge::Stream kGood = forge::Make({.width = 5, .height = 4, .coding = {.levels = 0}});
  const Trial trial(input);
  const Result<DecodedImage> plain = ContextOf(Backend::kCpu).Decode(trial.request);
  const std::array requests = {trial.request, DecodeRequest{.bytes = kGood.bytes, .output = {.memory = Memory::kHost}}};
  Result<DecodeTicket> ticket = ContextOf(Backend::kCuda).Submit(requests);
  Expect(ticket.ok(), "a batch starts", ticket.status());
  const DecodedImage& image = ticket->Wait()[0];
  const DecodedImage& good = ticket->Wait()[1];
  Expect(good.status.ok() && std::ranges::equal(std::span(good.surface.buffer.data(), good.surface.buffer.size()),
                                                kGood.picture[0].samples),
         "a neighbour is exact", good.status);
  ExpectClean(image.status);
  Expect(image.status.ok() == plain.ok(), "the executors refuse the same", plain.ok() ? image.status : plain.status());
  if (trial.transcoding) Transcode(trial, ContextOf(Backend::kCuda));
  CompareWithTemplates(trial, image);
  Expect(!plain.ok() || trial.MayHaveDeepRoi() || SamePixels(*plain, image, 1), "the executors give the same pixels");
}

}  // namespace j2k::fuzz
