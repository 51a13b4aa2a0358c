// Decodes many files at full speed: in batches, with the next ones submitted before the first is waited for.
#include <deque>
#include <iostream>
#include <j2k/j2k.hpp>
#include <vector>

namespace {

constexpr size_t kBatchSize = 256;
constexpr size_t kBatchesInFlight = 4;

// Gives the number of pictures that were decoded.
size_t Consume(j2k::DecodeTicket& ticket) {
  size_t decoded = 0;
  for (const j2k::DecodedImage& image : ticket.Wait()) {
    if (image.status.ok()) {
      ++decoded;  // The pixels are in image.surface.
    } else {
      std::cerr << image.status.message() << '\n';
    }
  }
  return decoded;
}

}  // namespace

int main(int argc, char** argv) {
  const auto context = j2k::Context::Create();
  if (!context.ok()) {
    std::cerr << context.status().message() << '\n';
    return 1;
  }
  const std::span paths(argv + 1, argv + argc);
  std::deque<j2k::DecodeTicket> in_flight;
  size_t decoded = 0;
  for (size_t next = 0; next < paths.size() || !in_flight.empty();) {
    if (next == paths.size() || in_flight.size() == kBatchesInFlight) {
      decoded += Consume(in_flight.front());
      in_flight.pop_front();
      continue;
    }
    std::vector<j2k::DecodeRequest> requests;
    for (; next < paths.size() && requests.size() < kBatchSize; ++next) {
      const auto file = j2k::Image::OpenFile(paths[next]);
      if (file.ok()) {
        requests.push_back({.image = *file});
      } else {
        std::cerr << file.status().message() << '\n';
      }
    }
    auto ticket = context->Submit(requests);
    if (ticket.ok()) {
      in_flight.push_back(*std::move(ticket));
    } else {
      std::cerr << ticket.status().message() << '\n';
    }
  }
  std::cout << "decoded " << decoded << " of " << paths.size() << " files\n";
  return decoded == paths.size() ? 0 : 1;
}
