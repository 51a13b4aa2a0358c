// Encoding through templates, with the packets written by the device.
#include "tests/encode/random_jobs.h"
#include "tests/templates/routes.h"

namespace j2k::test {
namespace {

TEST_CASE("seeded pictures give the same files on all routes", "[sanitize]") {
  std::vector<Job> jobs = RandomJobs(1, Seeds(30));
  for (Job& job : RandomClassicJobs(100, Seeds(20))) {
    if (jobs.size() % 4 != 0) {
      job.options.layers.reset();
      job.options.block_style.bypass = job.options.block_style.terminate_all = false;
    }
    jobs.push_back(std::move(job));
  }
  const RouteSummary summary = CompareRoutes(RequestsFor(jobs, GENERATE(Memory::kHost, Memory::kDevice)));
  CHECK(summary.failed == 0);
  CHECK(summary.report.tiles_on_device > summary.report.tiles_on_host);
}

TEST_CASE("floats and deep samples are encoded, decoded and transcoded alike on all routes") {
  const std::vector<Job> jobs = RandomDeepJobs(1, Seeds(12));
  const RouteSummary encoded = CompareRoutes(RequestsFor(jobs));
  CHECK(encoded.failed == 0);
  CHECK(encoded.report.tiles_on_device > 0);
  const std::vector<Bytes> files = EncodeAll(TestContext(Backend::kCpu), RequestsFor(jobs)).files;
  const RouteSummary decoded = CompareRoutes(RequestsForBytes(files));
  CHECK(decoded.failed == 0);
  CHECK(decoded.report.tiles_from_templates > 0);
  std::vector<TranscodeRequest> requests;
  requests.reserve(files.size());
  for (const Bytes& file : files) requests.push_back({file});
  CHECK(CompareRoutes(requests).failed == 0);
}

TEST_CASE("every way to choose the steps gives the same file on all routes") {
  Spec deep = {.width = 70, .height = 60, .components = {{.depth = 16}}};
  forge::Picture faint = forge::MakePicture(deep);
  for (int32_t& sample : faint[0].samples) sample /= 64;
  const std::vector<EncodeOptions> choices = {
      {.step = 0.02},
      {.quality = 80},
      {.bytes = 2000, .tlm = true},
      {.format = FileFormat::kCodestream, .step = 0.01, .refinement = true, .plt = true, .sop = true, .eph = true},
      {.coder = Coder::kClassic, .quality = 60},
      {.coder = Coder::kClassic, .step = 0.02, .comments = {{true, "a comment"}}, .xml = {"<a/>"}}};
  std::vector<Job> jobs;
  for (const EncodeOptions& options : choices) {
    jobs.emplace_back(Rgb(90, 70), options);
    jobs.emplace_back(Rgb(90, 70, 2), options);
    jobs.emplace_back(deep, faint, options);
  }
  const RouteSummary summary = CompareRoutes(RequestsFor(jobs));
  CHECK(summary.failed == 0);
  CHECK(summary.report.tiles_on_device == jobs.size());
}

TEST_CASE("a picture that fails in a wave with templates costs only itself") {
  const Spec spec = {.components = {{.depth = 12}}};
  forge::Picture beyond = forge::MakePicture(spec);
  beyond[0].samples[7] = 5000;
  std::vector<Job> jobs;
  for (const EncodeOptions& options : {EncodeOptions{}, EncodeOptions{.quality = 90}}) {
    jobs.emplace_back(spec, options);
    jobs.emplace_back(spec, beyond, options);
    jobs.emplace_back(spec, options);
  }
  std::vector<EncodeRequest> requests = RequestsFor(jobs);
  requests.push_back(requests[0]);
  requests.back().input.planes[0].height = 3;
  CHECK(CompareRoutes(requests).failed == 3);
}

TEST_CASE("a surface that converts is read through a template") {
  const Job job(Rgb(50, 38), {}, {.layout = Layout::kInterleaved});
  std::vector<EncodeRequest> requests(2, job.request());
  requests[0].input.format = PixelFormat::kBgr;
  requests[1].picture.channels.assign(3, {.depth = 5});
  requests[1].input.depth = 8;
  const RouteSummary summary = CompareRoutes(requests);
  CHECK(summary.failed == 0);
  CHECK(summary.report.tiles_on_device == 2);
}

}  // namespace
}  // namespace j2k::test
