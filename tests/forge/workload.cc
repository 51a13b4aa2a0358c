// Makes a benchmark workload of HT streams with refinement passes, which the open encoders do not write.
#include <algorithm>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>

#include "tests/forge/forge.h"
#include "tests/forge/picture_files.h"
#include "tests/support/files.h"

namespace j2k::forge {
namespace {

constexpr uint32_t kDefaultCount = 16;

// Turning the picture by a distance that is no multiple of a block makes every block of every stream different.
void Roll(Picture& picture) {
  for (Raster& raster : picture) {
    const size_t distance = (37 * size_t{raster.width} + 53) % raster.samples.size();
    std::rotate(raster.samples.begin(), raster.samples.begin() + static_cast<ptrdiff_t>(distance),
                raster.samples.end());
  }
}

// As rate control leaves them, a third of the blocks end in each kind of pass.
void WriteWorkload(const std::filesystem::path& source, const std::filesystem::path& folder, uint32_t count) {
  auto [components, picture] = LoadPicture(source);
  Spec spec = {.width = picture[0].width,
               .height = picture[0].height,
               .components = components,
               .coding = {.levels = 5, .reversible = false, .style = style::kHt, .mct = components.size() >= 3},
               .quantization = {.step = (1U << components[0].depth) / 256.0},
               .passes = {.min_dropped = 1, .max_dropped = 3}};
  std::filesystem::create_directories(folder);
  for (spec.seed = 0; spec.seed < count; ++spec.seed) {
    const std::filesystem::path path = folder / (std::to_string(spec.seed) + ".j2c");
    Census census;
    const Bytes bytes = WriteCodestream(spec, picture, &census);
    test::WriteFile(path, bytes);
    std::cout << path.string() << ": " << bytes.size() << " bytes, " << census.refined_ht_blocks << " of "
              << census.ht_blocks << " blocks refined\n";
    Roll(picture);
  }
}

}  // namespace
}  // namespace j2k::forge

int main(int argc, char** argv) {
  const std::string count = argc == 4 ? argv[3] : std::to_string(j2k::forge::kDefaultCount);
  const bool is_count = !count.empty() && count.size() <= 4 && count.find_first_not_of("0123456789") == count.npos;
  if (argc < 3 || argc > 4 || !is_count) {
    std::cerr << "usage: j2k-forge-workload PICTURE FOLDER [COUNT]\n"
              << "Writes COUNT (default " << j2k::forge::kDefaultCount
              << ") distinct HT streams with refinement passes, from a PGM, PPM or TIFF picture.\n";
    return 2;
  }
  try {
    j2k::forge::WriteWorkload(argv[1], argv[2], std::stoul(count));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "j2k-forge-workload: " << error.what() << "\n";
    return 1;
  }
}
