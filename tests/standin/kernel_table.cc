// The kernels by name.
#include "cuda/kernels.h"
#include "tests/standin/lanes.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
namespace j2k::kernels {

#define J2K_DECLARE(Name, Params, file) extern "C" void Name(Params params);
J2K_KERNELS(J2K_DECLARE)
#undef J2K_DECLARE

#define J2K_ENTRY(Name, Params, file) \
  {#Name, sizeof(Params), [](const void* params) { Name(*static_cast<const Params*>(params)); }},
constexpr standin::Kernel kStandinTable[] = {J2K_KERNELS(J2K_ENTRY)};
#undef J2K_ENTRY

}  // namespace j2k::kernels
// NOLINTEND(bugprone-macro-parentheses)

namespace j2k::standin {

std::span<const Kernel> Kernels() { return kernels::kStandinTable; }

}  // namespace j2k::standin
