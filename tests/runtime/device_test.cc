// Choosing a device, and what is said when there is none.
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// Not a test: the library looks for the driver once, so tests of that start a new process, which runs this.
TEST_CASE("probe", "[.]") {
  for (const Backend backend : {Backend::kCuda, Backend::kAuto}) {
    const Result<Context> context = Context::Create({.backend = backend});
    std::cout << (backend == Backend::kCuda ? "cuda: " : "auto: ");
    if (context.ok()) {
      std::cout << (context->backend() == Backend::kCuda ? "runs on " + context->device_name() : "runs on the CPU");
    } else {
      std::cout << "[" << Name(context.status().code()) << "] " << context.status().message();
    }
    std::cout << '\n';
  }
}

std::string Probe(const std::string& variable) {
  const CommandResult result = RunCommand({std::filesystem::read_symlink("/proc/self/exe"), "probe"}, {variable});
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);
  return result.out;
}

void CheckNoDevice(const std::string& probed, const std::string& cause) {
  CHECK_THAT(probed, HasSubstring(std::string("cuda: [") + Name(StatusCode::kNoDevice) + "]"));
  CHECK_THAT(probed, HasSubstring(cause));
  CHECK_THAT(probed, HasSubstring("auto: runs on the CPU"));
}

Result<Context> CreateOn(std::optional<int> device) { return Context::Create({.device = device}); }

TEST_CASE("with no driver, CUDA is an error that says so and auto is the CPU") {
  const Standin driver;
  const std::string probed = Probe("LD_LIBRARY_PATH=");
  if (probed.find("libcuda") == std::string::npos && std::filesystem::exists("/proc/driver/nvidia")) {
    J2K_SKIP("this machine has a real driver");
  }
  CheckNoDevice(probed, "libcuda.so.1");
}

TEST_CASE("with an old driver, CUDA is an error that gives its version and auto is the CPU") {
  const Standin driver;
  CheckNoDevice(Probe("J2K_STANDIN_DRIVER_VERSION=11040"), "11.4");
}

TEST_CASE("with no device, CUDA is an error that says so and auto is the CPU") {
  const Standin driver;
  CheckNoDevice(Probe("J2K_STANDIN_DEVICES=0"), "no CUDA device");
}

TEST_CASE("a failure while the driver is first loaded is a clean error") {
  const Standin driver;
  const int call = GENERATE(range(2, 5));  // The library can do without the first, which asks for the version.
  CHECK_THAT(Probe("J2K_STANDIN_FAIL_CALL=" + std::to_string(call)), HasSubstring("cuda: ["));
}

TEST_CASE("a wrong device number is an error that names it, even with auto") {
  const int number = GENERATE(97, -3);
  const Result<Context> by_option = CreateOn(number);
  REQUIRE_FALSE(by_option.ok());
  CHECK_THAT(by_option.status().message(), HasSubstring(std::to_string(number)));

  const ScopedVariable variable("J2K_DEVICE", std::to_string(number));
  const Result<Context> by_variable = CreateOn(std::nullopt);
  REQUIRE_FALSE(by_variable.ok());
  CHECK_THAT(by_variable.status().message(), HasSubstring(std::to_string(number)));
}

TEST_CASE("a J2K_DEVICE that is not a number is an error") {
  const ScopedVariable variable("J2K_DEVICE", GENERATE("gpu", "0x", "0,1", "99999999999999999999"));
  const Result<Context> context = Context::Create({.backend = Backend::kCuda});
  CHECK(context.status().code() == StatusCode::kInvalidArgument);
  CHECK_THAT(context.status().message(), HasSubstring("J2K_DEVICE"));
}

TEST_CASE("the option picks the device, and else J2K_DEVICE does") {
  const Standin driver;
  standin::Settings settings = driver.defaults();
  settings.device_count = 3;
  driver.Configure(settings);
  const ScopedVariable variable("J2K_DEVICE", "2");
  CHECK(Require(CreateOn(std::nullopt)).device_name() == "stand-in device 2");
  const Context context = Require(CreateOn(1));
  CHECK(context.device_name() == "stand-in device 1");
  RequireDecodes(context, MakeMixed(2));

  SECTION("and memory of another device is refused") {
    const forge::Stream file = forge::Make({.width = 8, .height = 8});
    const Buffer foreign = Require(Require(CreateOn(0)).Allocate(Memory::kDevice, 64));
    const Surface surface = {.planes = {{.data = foreign.data(), .width = 8, .height = 8}}};
    CHECK(context.Decode({.bytes = file.bytes, .output = surface}).status().code() == StatusCode::kInvalidArgument);
  }
}

TEST_CASE("the default device follows the stream, J2K_DEVICE and the current context, in that order") {
  const Standin driver;
  standin::Settings settings = driver.defaults();
  settings.device_count = 3;
  driver.Configure(settings);
  const ScopedVariable unset("J2K_DEVICE", "");
  CHECK(Require(DefaultDevice()) == 0);
  std::optional<ScopedVariable> variable(std::in_place, "J2K_DEVICE", "1");
  const CallerStream stream;
  variable.reset();
  CHECK(Require(DefaultDevice()) == 1);
  CHECK(Require(CreateOn(std::nullopt)).device() == 1);
  variable.emplace("J2K_DEVICE", "2");
  CHECK(Require(DefaultDevice()) == 2);
  CHECK(Require(DefaultDevice(stream.get())) == 1);

  const Status status = DecodeAndCompare(Require(CreateOn(0)), MakeMixed(1), Memory::kAuto, {.stream = stream.get()});
  CHECK(status.code() == StatusCode::kInvalidArgument);
  CHECK_THAT(status.message(), HasSubstring("the stream belongs to device 1"));
}

TEST_CASE("on a card that the build has no code for, CUDA is an error that says so and auto is the CPU") {
  const Standin driver;
  standin::Settings settings = driver.defaults();
  settings.runs_the_build = false;
  driver.Configure(settings);
  const ScopedVariable unset("J2K_DEVICE", "");
  const Status status = Context::Create({.backend = Backend::kCuda}).status();
  CHECK(status.code() == StatusCode::kNoDevice);
  CHECK_THAT(status.message(), HasSubstring("J2K_CUDA_ARCHITECTURES"));
  CHECK(Require(Context::Create()).backend() == Backend::kCpu);
}

TEST_CASE("a module is loaded when it is first needed, and only then") {
  const Standin driver;
  const uint64_t before = driver.Inspect().live.modules;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  CHECK(driver.Inspect().live.modules - before == 1);
  const auto modules_after = [&](Coder coder) {
    RequireDecodes(context, std::vector{MakeRgb(coder, 8, 8)});
    return driver.Inspect().live.modules;
  };
  const uint64_t for_ht = modules_after(Coder::kHt);
  CHECK(modules_after(Coder::kHt) == for_ht);
  CHECK(modules_after(Coder::kClassic) == for_ht + 1);
}

TEST_CASE("compressed bytes that lie on the device are refused by all but decoding") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const Buffer buffer = Require(context.Allocate(Memory::kDevice, 256));
  const std::span<const uint8_t> bytes(buffer.data(), buffer.size());
  for (const Status& status :
       {context.Transcode({.bytes = bytes}).status(), DecodeBlocks(context, bytes, {}).status()}) {
    CHECK(status.code() == StatusCode::kInvalidArgument);
    CHECK(status.message().find("device memory") != std::string::npos);
  }
}

TEST_CASE("a context refuses to work after a fork, and goes on in the parent") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<forge::Stream> files = MakeMixed(4);
  std::optional<Context> context = Require(Context::Create({.backend = backend, .threads = 3}));
  RequireDecodes(*context, files);

  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(60);  // Turns a hang into a failure.
    const bool refused = DecodeAndCompare(*context, files).message().find("fork") != std::string::npos;
    context.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  RequireDecodes(*context, files);
}

}  // namespace
}  // namespace j2k::test
