// What a test can use on this machine: executors, test data and other programs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "j2k/context.hpp"

namespace j2k::test {

// kCpu, and kCuda if it was built. J2K_TEST_BACKEND=cpu or cuda narrows that to one.
std::vector<Backend> TestBackends();

// A context with default options that the whole suite shares. Fails the test if there can be none.
Context& TestContext(Backend backend);

// That part of J2K_TEST_DATA, such as "conformance". Skips the test if it is absent.
std::filesystem::path DataFolder(const std::string& name);

// A program of another codec, from J2K_PEERS/bin or else PATH. With J2K_TEST_NO_SKIPS=1, a missing one fails the test.
std::optional<std::filesystem::path> PeerTool(const std::string& name);

// One of the project's own programs, such as "j2k-cli". They lie beside the suites, wherever those have been copied.
std::filesystem::path BuiltTool(const std::string& name);

// Sets a variable of this process while it lives.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

}  // namespace j2k::test
