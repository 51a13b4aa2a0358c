// Decoding files that lie in device memory.
#include "tests/encode/job.h"
#include "tests/runtime/cuda_fixture.h"
#include "tests/templates/routes.h"

namespace j2k::test {
namespace {

Buffer OnDevice(const Context& context, const Bytes& file) {
  Buffer buffer = Require(context.Allocate(Memory::kDevice, file.size()));
  RequireOk(context.Copy(buffer.data(), file.data(), file.size()));
  return buffer;
}

TEST_CASE("the encoder's output on the device is decoded with only its headers read back", "[sanitize]") {
  const Context& context = RouteContext("");
  Spec spec = Rgb(160, 120);
  spec.texture = forge::Texture::kNoise;
  const Job job(spec, {.coder = GENERATE(Coder::kHt, Coder::kClassic)});
  const EncodedImage file = Require(context.Encode(job.request(Memory::kDevice)));
  const std::vector<DecodeRequest> requests = {{.bytes = {file.bytes.data(), file.bytes.size()}}};
  DecodeTicket ticket = Require(context.Submit(requests));
  RequireOk(ticket.Wait()[0].status);
  CHECK(ReadPixels(context, ticket.Wait()[0]) == job.pixels);
  CHECK(ticket.Report().tiles_on_device == 1);
  CHECK(ticket.Report().bytes_uploaded < file.bytes.size() / 8);

  // The first file of a shape has had its header read once more.
  const BatchReport again = Require(context.Submit(requests)).Report();
  CHECK(again.bytes_read_back < 1500);
  CHECK(again.bytes_read_back > 100);
}

TEST_CASE("any file gives the same on the device as on the host") {
  const Context& context = RouteContext("");
  std::vector<Bytes> files;
  for (uint32_t seed = 0; seed < Seeds(20); ++seed) {
    files.push_back(forge::Make(forge::RandomSpec(seed)).bytes);
    files.push_back(forge::MakeFile(TemplateSpec(seed)).bytes);
    files.push_back(files.back());
    files.back()[files.back().size() * 2 / 3] ^= 0x55;
  }
  std::vector<DecodeRequest> requests = RequestsForBytes(files);
  for (size_t i = 0; i < requests.size(); i += 7) requests[i].options.region = Region{0, 0, 1, 1};
  DecodeTicket expected = Require(RouteContext("planned").Submit(requests));
  std::vector<Buffer> copies;
  for (size_t i = 0; i < files.size(); ++i)
    requests[i].bytes = {copies.emplace_back(OnDevice(context, files[i])).data(), files[i].size()};
  DecodeTicket ticket = Require(context.Submit(requests));
  for (size_t i = 0; i < files.size(); ++i) {
    CAPTURE(i);
    CheckAlike(context, ticket.Wait()[i], RouteContext("planned"), expected.Wait()[i]);
  }
  CHECK(ticket.Report().tiles_on_device > 0);
  CHECK(ticket.Report().tiles_on_host > 0);
}

TEST_CASE("a file on the device is read after the work on the caller's stream") {
  const Context& context = RouteContext("");
  const forge::Stream file = MakeRgb(Coder::kHt, 60, 40);
  const Buffer written = OnDevice(context, file.bytes);
  const Buffer late = OnDevice(context, Bytes(file.bytes.size()));
  const CallerStream stream;
  REQUIRE(J2K_CU(cuMemcpyAsync)(DeviceAddress(late.data()), DeviceAddress(written.data()), file.bytes.size(),
                                stream.get()) == CUDA_SUCCESS);
  const DecodedImage image =
      Require(context.Decode({.bytes = {late.data(), file.bytes.size()}}, {.stream = stream.get()}));
  CHECK(Require(Fetch(context, image)) == file.picture);
}

}  // namespace
}  // namespace j2k::test
