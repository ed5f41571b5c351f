#include "jit/worker/comparer.hpp"

#include "support/error.hpp"

namespace kernhone::jit {
namespace {

constexpr const char* for_cuda_and_hip = R"(
#define KERNEL __global__
#define HELPER __device__
#define GLOBAL
#define FIRST ((long)blockIdx.x * blockDim.x + threadIdx.x)
#define STEP ((long)gridDim.x * blockDim.x)
#define as_float __uint_as_float
#define HAS_DOUBLE
)";

constexpr const char* for_opencl = R"(
#define KERNEL __kernel
#define HELPER
#define GLOBAL __global
#define FIRST get_global_id(0)
#define STEP get_global_size(0)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLE
#endif
)";

// `form` is the size of an IEEE value, 1 for a bfloat, and 0 for all else.
constexpr const char* comparison = R"(
#ifdef HAS_DOUBLE
typedef double real;
#else
typedef float real;
#endif
HELPER real value_at(GLOBAL const char* place, int form) {
  if (form > 2) return form == 4 ? *(GLOBAL const float*)place : *(GLOBAL const real*)place;
  const unsigned bits = *(GLOBAL const unsigned short*)place;
  if (form == 1) return as_float(bits << 16);
  const unsigned rest = bits & 0x7fff;
  const float size = rest < 0x400 ? rest / 16777216.0f : as_float((rest << 13) + (rest < 0x7c00 ? 112u << 23 : 224u << 23));
  return bits == rest ? size : -size;
}
KERNEL void differ(GLOBAL const char* found, GLOBAL const char* expected, long offset, long stride, long count,
                   int size, int form, float relative, float absolute, GLOBAL int* verdict) {
  int differs = 0;
  for (long i = FIRST; i < count; i += STEP) {
    const long at = offset + i * stride;
    if (form == 0) {
      for (int byte = 0; byte < size; ++byte) differs |= found[at + byte] != expected[at + byte];
    } else {
      const real a = value_at(found + at, form), b = value_at(expected + at, form);
      differs |= !(a == b || (a != a && b != b) || (b - b == 0 && fabs(a - b) <= absolute + relative * fabs(b)));
    }
  }
  if (differs) *verdict = 1;
})";

template <class... Values>
std::vector<Bytes> arguments_of(Values... values) {
  return {Bytes(reinterpret_cast<const std::uint8_t*>(&values),
                reinterpret_cast<const std::uint8_t*>(&values + 1))...};
}

}  // namespace

Comparer::Comparer(const Backend& backend, Device& device)
    : device_(device), verdict_(device.allocate(sizeof(int))) {
  const Language language = backend.languages.front();
  const std::string head = language == Language::opencl ? for_opencl : for_cuda_and_hip;
  const Program program{
      .source = (language == Language::hip ? "#include <hip/hip_runtime.h>\n" : "") + head + comparison,
      .entries = {"differ"},
      .flags = {.language = language}};
  const Binary binary = backend.compile(program, device.info(), Compiler::quickest);
  if (!binary.ok) {
    throw Error("the kernel that compares results does not compile:\n" + binary.log);
  }
  module_ = device.load(binary);
}

bool Comparer::agree(Address found, Address expected, const Lane& lane, double relative, double absolute) {
  int differs = 0;
  device_.write(verdict_->address(), &differs, sizeof differs);
  const auto size = static_cast<int>(lane.size);
  const int form = lane.kind == TypeKind::floating ? size : lane.kind == TypeKind::bfloat ? 1 : 0;
  // On a CPU, work-items run one after another, and each should read its own stretch of memory.
  const bool is_wide = device_.info().warp > 1;
  const auto blocks =
      static_cast<std::uint32_t>(std::min<std::size_t>(8UL * device_.info().sms, lane.count / 256 + 1));
  const Launch launch{.module = module_.get(),
                      .geometry = {.grid = {is_wide ? blocks : 1}, .block = {is_wide ? 256U : 1}},
                      .arguments = arguments_of(found, expected, lane.offset, lane.stride, lane.count, size,
                                                form, static_cast<float>(relative),
                                                static_cast<float>(absolute), verdict_->address())};
  if (const Execution execution = device_.run({&launch, 1}, {}); execution.status != Execution::Status::ok) {
    throw Error("cannot compare results: " + execution.detail);
  }
  device_.read(&differs, verdict_->address(), sizeof differs);
  return differs == 0;
}

}  // namespace kernhone::jit
