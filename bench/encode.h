// The encode rows: from pixels where the executor works to bare codestreams in pinned memory.
#pragma once

#include <optional>
#include <vector>

#include "bench/measure.h"
#include "bench/rows.h"
#include "bench/sources.h"
#include "bench/workload.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

class EncodeBench {
 public:
  // `owner` holds the pixels, in `input`. A lossy workload gets the step that matches `bits_per_sample`, or without
  // that the size of its files.
  EncodeBench(const Context& owner, const Workload& workload, Memory input, std::optional<double> bits_per_sample,
              Method method);

  // Fills in our side of the row. It encodes in a new context, whose peaks are its working memory and its output.
  void Measure(bool timings, std::optional<double> bus_gb_per_s, Row& row) const;

 private:
  [[nodiscard]] double BitsPerSample(EncodeTicket& ticket) const;
  void FindStep(const Context& context);
  // Gives the PSNR of the files of a batch. Throws NoReference, or another error if they are wrong.
  [[nodiscard]] double Verify(std::span<const Bytes> files) const;
  void VerifyAll(std::span<const std::vector<Buffer>> batches, OwnFigures& figures, Row& row) const;

  Backend backend_;
  Method method_;
  Sources sources_;
  double target_bits_;
  std::optional<double> step_;
  std::vector<EncodeRequest> requests_;
};

}  // namespace j2k::bench
