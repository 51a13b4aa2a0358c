// The decode rows.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure.h"
#include "bench/outputs.h"
#include "bench/rows.h"
#include "bench/workload.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

// What a row changes from the standard decode: pinned files, whole pictures, device output, all files in each batch.
struct Variant {
  std::string name{};
  bool pageable_input = false;
  Memory output = Memory::kAuto;
  uint32_t reduce = 0;
  bool region = false;  // 512 x 512 at the centre.
  bool kept_images = false;
  bool resident = false;
  size_t files = SIZE_MAX;
  const Conversion* conversion = nullptr;
};

// From pinned memory to the device, in GB/s.
double MeasureBus(const Context& context);

class DecodeBench {
 public:
  // `owner` holds the files and the pixels. Each row decodes in a new context, whose peaks are its working memory.
  DecodeBench(const Context& owner, const Workload& workload, Method method, std::optional<double> bus_gb_per_s);

  // Those that apply to this workload, without the standard one.
  [[nodiscard]] std::vector<Variant> Variants() const;

  // Fills in our side of the row.
  void Measure(const Variant& variant, bool timings, Row& row) const;

 private:
  // `requests_of(outputs)` gives a batch's requests.
  template <class Request>
  void MeasureWith(const Context& context, std::span<const Item> items, const Variant& variant, bool timings,
                   const std::function<std::vector<Request>(const Outputs&)>& requests_of, Row& row) const;
  [[nodiscard]] std::vector<Item> ItemsFor(const Variant& variant, std::vector<uint8_t>& pageable) const;

  Context owner_;
  Method method_;
  std::optional<double> bus_gb_per_s_;
  Buffer pinned_;
  std::vector<Item> items_;
};

}  // namespace j2k::bench
