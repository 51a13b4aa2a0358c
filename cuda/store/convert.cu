#include "cuda/store/convert.cuh"

namespace j2k::kernels {

J2K_CONVERTING_KERNELS(J2K_DEFINE_CONVERTING, NoFunction)
J2K_DEFINE_CONVERT_PASS(NoFunction)

}  // namespace j2k::kernels
