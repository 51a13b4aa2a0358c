#include "tests/support/environment.h"

#include <unistd.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "tests/support/catch_core.h"
#include "tests/support/skip.h"

namespace j2k::test {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<Backend> TestBackends() {
  const std::string only = Variable("J2K_TEST_BACKEND");
  if (only == "cuda") return {Backend::kCuda};
  if (only == "cpu" || J2K_HAVE_CUDA == 0) return {Backend::kCpu};
  return {Backend::kCpu, Backend::kCuda};
}

Context& TestContext(Backend backend) {
  static std::map<Backend, Context> contexts;
  if (!contexts.contains(backend)) {
    const Result<Context> context = Context::Create({.backend = backend});
    if (!context.ok()) FAIL(context.status().message() << " (ctest supplies a stand-in driver)");
    contexts.emplace(backend, *context);
  }
  return contexts.at(backend);
}

std::filesystem::path DataFolder(const std::string& name) {
  const std::filesystem::path data = Variable("J2K_TEST_DATA");
  if (data.empty()) J2K_SKIP("J2K_TEST_DATA is not set");
  if (!is_directory(data)) FAIL("J2K_TEST_DATA names " << data << ", which is not a folder");
  if (!is_directory(data / name)) J2K_SKIP("J2K_TEST_DATA has no " + name + "/");
  return data / name;
}

std::optional<std::filesystem::path> PeerTool(const std::string& name) {
  const std::string peers = Variable("J2K_PEERS");
  std::istringstream folders((peers.empty() ? "" : peers + "/bin:") + Variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  if (Variable("J2K_TEST_NO_SKIPS") == "1") FAIL(name << " is not installed, and J2K_TEST_NO_SKIPS is set");
  return std::nullopt;
}

std::filesystem::path BuiltTool(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

ScopedVariable::ScopedVariable(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* previous = std::getenv(name_.c_str())) previous_ = previous;
  setenv(name_.c_str(), value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (previous_) {
    setenv(name_.c_str(), previous_->c_str(), 1);
  } else {
    unsetenv(name_.c_str());
  }
}

}  // namespace j2k::test
