#include "j2k/formats.hpp"
#include "src/formats/readers.h"
#include "tests/support/catch.h"

namespace j2k::test {
namespace {

TEST_CASE("a range outside a container is refused", "[container]") {
  const std::vector<uint8_t> bytes(10, 7);
  const auto reader = formats::ReaderOfBytes(bytes);
  std::vector<uint8_t> out(4);
  CHECK(formats::ReadRange(*reader, 6, out).ok());
  CHECK(formats::ReadRange(*reader, 7, out).code() == StatusCode::kTruncated);
  CHECK(formats::ReadRange(*reader, UINT64_MAX - 1, out).code() == StatusCode::kTruncated);
}

}  // namespace
}  // namespace j2k::test
