#include "conformance/run.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "tools/imageio/convert.h"
#include "tools/imageio/error.h"
#include "tools/imageio/reader.h"

namespace j2k::conformance {
namespace {

constexpr size_t kDecodesPerBatch = 32;

// One decode, and the cases that look at it.
struct Decode {
  DecodeRequest request;
  std::vector<size_t> cases;
};

class Runner {
 public:
  Runner(Folder& folder, std::span<const Case> cases) : folder_(folder), cases_(cases), outcomes_(cases.size()) {}

  std::vector<Outcome> Run(const Context& context) {
    for (size_t i = 0; i < cases_.size(); ++i) Attempt(std::span(&i, 1), [&] { Plan(i); });
    for (size_t first = 0; first < decodes_.size(); first += kDecodesPerBatch) {
      RunBatch(context, std::span(decodes_).subspan(first, std::min(kDecodesPerBatch, decodes_.size() - first)));
    }
    return std::move(outcomes_);
  }

 private:
  // An error in `step` fails these cases.
  template <class Step>
  void Attempt(std::span<const size_t> cases, Step step) {
    try {
      step();
    } catch (const imageio::Error& error) {
      for (const size_t i : cases) outcomes_[i] = {.verdict = Verdict::kFail, .message = error.what()};
    }
  }

  bool Present(const std::string& file, size_t i) {
    if (folder_.Find(file)) return true;
    outcomes_[i] = {.verdict = Verdict::kMissing, .message = "cannot find " + file};
    return false;
  }

  void Plan(size_t i) {
    const Case& test = cases_[i];
    if (!Present(test.codestream, i) || (test.rule != Rule::kSha256 && !Present(test.reference, i))) return;
    const bool rendered = test.rule == Rule::kSrgb8;
    const Key key{test.codestream, test.reduce, test.skip_mct, rendered};
    if (!decode_of_.contains(key)) {
      const DecodeRequest request{.image = imageio::ValueOf(Image::OpenFile(*folder_.Find(test.codestream))),
                                  .options = {.reduce = test.reduce,
                                              .raw_components = !rendered,
                                              .skip_mct = test.skip_mct,
                                              .upsample = rendered},
                                  .output = {.memory = Memory::kHost, .layout = Layout::kPlanar}};
      decode_of_[key] = decodes_.size();
      decodes_.push_back({.request = request, .cases = {}});
    }
    decodes_[decode_of_[key]].cases.push_back(i);
  }

  void RunBatch(const Context& context, std::span<const Decode> batch) {
    std::vector<DecodeRequest> requests;
    for (const Decode& decode : batch) requests.push_back(decode.request);
    DecodeTicket ticket = imageio::ValueOf(context.Submit(requests, {.allow_cpu = false}));
    const std::span<const DecodedImage> results = ticket.Wait();
    for (size_t k = 0; k < batch.size(); ++k) Attempt(batch[k].cases, [&] { Judge(batch[k], results[k]); });
  }

  void Judge(const Decode& decode, const DecodedImage& decoded) {
    imageio::Check(decoded.status);
    const DecodeRequest& request = decode.request;
    const imageio::Converter converter(imageio::MakeHeader(request.image->info(), request.options, decoded.picture),
                                       {.srgb = !request.options.raw_components});
    const imageio::Picture picture = converter.Convert(imageio::BandOf(decoded));
    for (const size_t i : decode.cases) {
      const Case& test = cases_[i];
      Attempt(std::span(&i, 1), [&] {
        outcomes_[i] = test.rule == Rule::kSha256 ? CompareWithDigest(test, picture)
                                                  : CompareWithReference(test, picture, Reference(test.reference));
      });
    }
  }

  // Neighbouring cases often take their channels from one file.
  const imageio::Picture& Reference(const std::string& name) {
    if (name != reference_name_) reference_ = imageio::ReadPicture(folder_.Find(name).value());
    reference_name_ = name;
    return reference_;
  }

  using Key = std::tuple<std::string, uint32_t, bool, bool>;

  Folder& folder_;
  std::span<const Case> cases_;
  std::vector<Outcome> outcomes_;
  std::vector<Decode> decodes_;
  std::map<Key, size_t> decode_of_;
  std::string reference_name_;
  imageio::Picture reference_;
};

}  // namespace

std::vector<Outcome> RunCases(const Context& context, Folder& folder, std::span<const Case> cases) {
  return Runner(folder, cases).Run(context);
}

}  // namespace j2k::conformance
