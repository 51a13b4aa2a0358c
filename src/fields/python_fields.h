// What Python adds to fields.h and words.h: a request's keywords, and the place of an array.
#pragma once

#include <string_view>

#include "src/fields/fields.h"
#include "src/fields/words.h"

namespace j2k::python {

// Pictures of one shape in the caller's memory, as j2k/_arrays.py finds them. Steps are in bytes.
struct Placement {
  uintptr_t address = 0;
  Memory memory = Memory::kHost;
  SampleType type = SampleType::kAuto;
  Layout layout = Layout::kInterleaved;
  uint32_t pictures = 0;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t channels = 0;
  size_t picture_step = 0;
  size_t plane_step = 0;
  size_t pitch = 0;
};

J2K_FIELDS(Placement, J2K_ONE(address), J2K_ONE(memory), J2K_ONE(type), J2K_ONE(layout), J2K_ONE(pictures),
           J2K_ONE(width), J2K_ONE(height), J2K_ONE(channels), J2K_ONE(picture_step), J2K_ONE(plane_step),
           J2K_ONE(pitch))

// A request's keywords are its options, and what it says of its surface.
void VisitFields(DecodeRequest& self, const auto& visit) {
  VisitFields(self.options, [&](const char* name, auto& field) {
    // An array's channels have one size, so they are always upsampled.
    if (std::string_view(name) != "upsample") visit(std::string_view(name) == "ycbcr" ? "coded_ycbcr" : name, field);
  });
  visit("dtype", self.output.type);
  visit("layout", self.output.layout);
  visit("pixel_format", self.output.format);
  visit("ycbcr", self.output.ycbcr);
  visit("rescale", self.output.depth);
  visit("alpha", self.output.alpha);
  visit("scale", self.output.scale);
  visit("offset", self.output.offset);
  visit("function", self.output.function);
  visit("parameters", self.output.parameters);
}

void VisitFields(EncodeRequest& self, const auto& visit) {
  VisitFields(self.options, visit);
  visit("pixel_format", self.input.format);
  visit("ycbcr", self.input.ycbcr);
  visit("scale", self.input.scale);
  visit("offset", self.input.offset);
}

}  // namespace j2k::python
