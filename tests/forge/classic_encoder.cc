#include "tests/forge/classic_encoder.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "src/tables/classic_contexts.h"
#include "tests/forge/bit_writers.h"
#include "tests/forge/mq_encoder.h"

namespace j2k::forge {
namespace {

// Turns the passes' decisions into codeword segments.
class SegmentWriter {
 public:
  explicit SegmentWriter(uint8_t block_style) : style_(block_style) { ResetContexts(); }

  [[nodiscard]] bool raw() const { return IsRawPass(style_, pass()); }

  void Put(int context, uint32_t symbol) {
    if (raw()) {
      raw_.Put(symbol);
    } else {
      mq_.Encode(contexts_[context], symbol);
    }
  }

  void PutUniform(uint32_t value, int bits) {
    while (bits-- > 0) Put(kUniformContext, value >> bits & 1);
  }

  void EndPass(bool is_last) {
    if (is_last || StartsSegment(style_, pass() + 1)) {
      EndSegment();
    } else {
      open_cuts_.push_back(raw() ? raw_.bytes().size() : mq_.sufficient_length());
    }
    if ((style_ & style::kReset) != 0) ResetContexts();
  }

  CodedPasses Take() { return std::move(coded_); }

 private:
  [[nodiscard]] uint32_t pass() const { return static_cast<uint32_t>(coded_.ends.size() + open_cuts_.size()); }
  [[nodiscard]] bool predictable() const { return (style_ & style::kPredictable) != 0; }

  void ResetContexts() {
    for (int i = 0; i < kClassicContexts; ++i) contexts_[i] = {static_cast<uint8_t>(InitialMqState(i)), 0};
  }

  // D.6: the padding alternates, starting with 0. A final FF is implied, unless the termination must be predictable.
  std::vector<uint8_t> FinishRaw() {
    HighBitFirstWriter writer = std::exchange(raw_, {});
    if (predictable() && writer.ends_in_ff()) writer.Put(0b0101010, 7);
    writer.Put(0x55U >> (8 - writer.free_bits()), writer.free_bits());
    std::vector<uint8_t> bytes = writer.bytes();
    if (writer.ends_in_ff()) bytes.pop_back();
    return bytes;
  }

  std::vector<uint8_t> FinishMq() {
    return predictable() ? std::exchange(mq_, {}).FinishPredictably() : std::exchange(mq_, {}).Finish();
  }

  void EndSegment() {
    const std::vector<uint8_t> segment = raw() ? FinishRaw() : FinishMq();
    for (size_t cut : std::exchange(open_cuts_, {})) {
      cut = std::min(cut, segment.size());
      if (cut > 0 && segment[cut - 1] == 0xFF) --cut;
      coded_.ends.push_back(coded_.data.size() + cut);
    }
    coded_.Append(segment);
  }

  uint8_t style_;
  std::array<MqEncoder::Context, kClassicContexts> contexts_;
  MqEncoder mq_;
  HighBitFirstWriter raw_;
  std::vector<size_t> open_cuts_;  // Where the open segment may be cut after each of its passes.
  CodedPasses coded_;
};

// The three coding passes.
class PassCoder {
 public:
  PassCoder(const CodeBlock& block, Orientation orientation, bool causal, SegmentWriter& out)
      : block_(block),
        orientation_(orientation),
        causal_(causal),
        out_(out),
        states_(static_cast<size_t>(block.width + 2) * (block.height + 2)) {}

  // D.3.1.
  void Propagate(int plane) {
    ScanBlock(block_, [&](int x, int y) {
      if (At(x, y).sign != 0 || ZeroContext(x, y) == 0) return;
      CodeSignificance(x, y, plane);
      At(x, y).visited = true;
    });
  }

  // D.3.3.
  void Refine(int plane) {
    ScanBlock(block_, [&](int x, int y) {
      State& state = At(x, y);
      if (state.sign == 0 || state.visited) return;
      const int context = state.refined ? 2 : std::min(ZeroContext(x, y), 1);
      out_.Put(kFirstRefinementContext + context, block_.bit(x, y, plane));
      state.refined = true;
    });
  }

  // D.3.4.
  void CleanUp(int plane) {
    for (int top = 0; top < block_.height; top += kStripeHeight) {
      for (int x = 0; x < block_.width; ++x) {
        const int first = IsQuietColumn(x, top) ? CodeRun(x, top, plane) : top;
        for (int y = first; y < std::min(top + kStripeHeight, block_.height); ++y) {
          if (At(x, y).sign == 0 && !At(x, y).visited) CodeSignificance(x, y, plane);
          At(x, y).visited = false;
        }
      }
    }
  }

 private:
  struct State {
    int8_t sign = 0;  // 0 while insignificant.
    bool visited = false;
    bool refined = false;
  };

  State& At(int x, int y) { return states_[static_cast<size_t>(y + 1) * (block_.width + 2) + x + 1]; }
  int SignBelow(int x, int y) { return SeesBelow(y, causal_) ? At(x, y + 1).sign : 0; }

  // It is 0 exactly when no neighbour is significant.
  int ZeroContext(int x, int y) {
    const int h = std::abs(At(x - 1, y).sign) + std::abs(At(x + 1, y).sign);
    const int v = std::abs(At(x, y - 1).sign) + std::abs(SignBelow(x, y));
    const int d = std::abs(At(x - 1, y - 1).sign) + std::abs(At(x + 1, y - 1).sign) + std::abs(SignBelow(x - 1, y)) +
                  std::abs(SignBelow(x + 1, y));
    return ZeroCodingContext(orientation_, h, v, d);
  }

  void CodeSign(int x, int y) {
    const SignContext sign =
        SignCodingContext(At(x - 1, y).sign + At(x + 1, y).sign, At(x, y - 1).sign + SignBelow(x, y));
    out_.Put(sign.context, block_.sign(x, y) ^ (out_.raw() ? 0 : sign.flip));
    At(x, y).sign = block_.sign(x, y) != 0 ? -1 : 1;
  }

  void CodeSignificance(int x, int y, int plane) {
    out_.Put(ZeroContext(x, y), block_.bit(x, y, plane));
    if (block_.bit(x, y, plane) != 0) CodeSign(x, y);
  }

  bool IsQuietColumn(int x, int top) {
    if (top + kStripeHeight > block_.height) return false;
    for (int y = top; y < top + kStripeHeight; ++y) {
      if (At(x, y).sign != 0 || At(x, y).visited || ZeroContext(x, y) != 0) return false;
    }
    return true;
  }

  // Codes a quiet column up to its first 1. Returns the row after that.
  int CodeRun(int x, int top, int plane) {
    int zeros = 0;
    while (zeros < kStripeHeight && block_.bit(x, top + zeros, plane) == 0) ++zeros;
    out_.Put(kRunLengthContext, zeros < kStripeHeight ? 1 : 0);
    if (zeros == kStripeHeight) return top + kStripeHeight;
    out_.PutUniform(zeros, 2);
    CodeSign(x, top + zeros);
    return top + zeros + 1;
  }

  const CodeBlock& block_;
  Orientation orientation_;
  bool causal_;
  SegmentWriter& out_;
  std::vector<State> states_;  // With a border one sample wide.
};

}  // namespace

CodedPasses EncodeClassicBlock(const CodeBlock& block, Orientation orientation, uint8_t block_style, uint32_t passes) {
  SegmentWriter out(block_style);
  PassCoder coder(block, orientation, (block_style & style::kCausal) != 0, out);
  int plane = block.planes() - 1;
  for (uint32_t pass = 0; pass < passes; ++pass) {
    if (pass % 3 == 1) {
      coder.Propagate(--plane);
    } else if (pass % 3 == 2) {
      coder.Refine(plane);
    } else {
      coder.CleanUp(plane);
      if ((block_style & style::kSegmentationSymbols) != 0) out.PutUniform(0b1010, 4);
    }
    out.EndPass(pass + 1 == passes);
  }
  return out.Take();
}

}  // namespace j2k::forge
