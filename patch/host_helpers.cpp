#include <ranges>

#include "kernel/tokens.hpp"
#include "patch/host_code.hpp"
#include "patch/source_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Helper {
  const char* name;
  std::string_view text;
  // Where HIP needs more than other names.
  std::string_view hip_text;
};

// Each may use those before it. They are C++11, and avoid names that projects make macros of: min, max, T.
constexpr Helper helpers[] = {
    {"int64", "using int64 = long long;"},
    {"ceil_div", "inline int64 ceil_div(int64 count, int64 size) { return (count + size - 1) / size; }"},
    {"smaller", "inline int64 smaller(int64 one, int64 other) { return one < other ? one : other; }"},
    {"larger", "inline int64 larger(int64 one, int64 other) { return one < other ? other : one; }"},
    {"aligned",
     "inline bool aligned(const volatile void* start, int64 bytes) { return int64(start) % bytes == 0; }"},
    {"disjoint", R"(template <class One, class Other>
bool disjoint(One* one, int64 one_count, Other* other, int64 other_count) {
  return int64(one) + one_count * int64(sizeof(One)) <= int64(other) ||
         int64(other) + other_count * int64(sizeof(Other)) <= int64(one);
})"},
    {"IsSame", R"(template <class One, class Other>
struct IsSame { static constexpr bool value = false; };
template <class One>
struct IsSame<One, One> { static constexpr bool value = true; };)"},
    {"is_valid", R"(inline bool is_valid(dim3 grid, dim3 block) {
  const double threads = 1.0 * block.x * block.y * block.z;
  return grid.x >= 1 && grid.x <= 2147483647 && grid.y >= 1 && grid.y <= 65535 && grid.z >= 1 &&
         grid.z <= 65535 && threads >= 1 && threads <= 1024 && block.z <= 64;
})"},
    {"succeeded",
     R"(// A failure here only means that the original kernel runs, so the application must not see it.
inline bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) {
    (void)cudaGetLastError();
  }
  return status == cudaSuccess;
})"},
    {"device_attribute", R"(inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  return succeeded(cudaGetDevice(&device)) && succeeded(cudaDeviceGetAttribute(&value, attribute, device)) ? value : 1;
})"},
    {"can_launch", R"(// Opts into large shared memory where that is needed.
template <class Function>
bool can_launch(Function* kernel, int64 threads, int64 bytes) {
  cudaFuncAttributes limits;
  return bytes >= 0 && bytes <= 2147483647 && succeeded(cudaFuncGetAttributes(&limits, kernel)) &&
         threads <= limits.maxThreadsPerBlock &&
         (bytes <= limits.maxDynamicSharedSizeBytes ||
          succeeded(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(bytes))));
})",
     R"(// Opts into large shared memory where that is needed. On AMD that call succeeds, and changes nothing.
template <class Function>
bool can_launch(Function* kernel, int64 threads, int64 bytes) {
  const void* handle = reinterpret_cast<const void*>(kernel);
  hipFuncAttributes limits;
  return bytes >= 0 && bytes <= 2147483647 && succeeded(hipFuncGetAttributes(&limits, handle)) &&
         threads <= limits.maxThreadsPerBlock &&
         (bytes <= limits.maxDynamicSharedSizeBytes ||
          (succeeded(hipFuncSetAttribute(handle, hipFuncAttributeMaxDynamicSharedMemorySize, int(bytes))) &&
           succeeded(hipFuncGetAttributes(&limits, handle)) && bytes <= limits.maxDynamicSharedSizeBytes));
})"},
    {"device_arch", "", R"(// 90 for sm_90, 906 for gfx906 and 910 for gfx90a.
inline int device_arch() {
#ifdef __HIP_PLATFORM_AMD__
  static thread_local int known_device = -1;
  static thread_local int arch = 0;
  int device = 0;
  hipDeviceProp_t properties;
  if (succeeded(hipGetDevice(&device)) && device != known_device &&
      succeeded(hipGetDeviceProperties(&properties, device))) {
    const int digits = int(strtol(properties.gcnArchName + 3, nullptr, 16));
    arch = digits / 4096 * 1000 + digits / 256 % 16 * 100 + digits / 16 % 16 * 10 + digits % 16;
    known_device = device;
  }
  return arch;
#else
  return 10 * device_attribute(hipDeviceAttributeComputeCapabilityMajor) +
         device_attribute(hipDeviceAttributeComputeCapabilityMinor);
#endif
})"},
    {"is_compiled",
     R"(// What counts is the architecture that the kernel was compiled for, which may be older than the GPU's.
template <class Function>
bool is_compiled(Function* kernel, int least_arch, int arch_limit = 2147483647) {
  cudaFuncAttributes built;
  return succeeded(cudaFuncGetAttributes(&built, kernel)) && built.ptxVersion >= least_arch &&
         built.ptxVersion < arch_limit;
})"},
    {"copy_carveout", R"(template <class Original, class Function>
bool copy_carveout(Original* original, Function* kernel) {
  cudaFuncAttributes set;
  return succeeded(cudaFuncGetAttributes(&set, original)) &&
         succeeded(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                        set.preferredShmemCarveout));
})"},
    {"runs_now", R"(// A graph keeps the original launch, since its nodes may be looked up and updated.
inline bool runs_now(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  return succeeded(cudaStreamIsCapturing(stream, &status)) && status == cudaStreamCaptureStatusNone;
})"},
    {"keep_in_pool",
     R"(// By default the pool hands its memory back at each synchronisation, and is slow to get it again.
inline void keep_in_pool(int64 bytes) {
  int device = 0;
  cudaMemPool_t pool = nullptr;
  unsigned long long kept = 0;
  unsigned long long wanted = 2 * bytes + (64 << 20);
  if (succeeded(cudaGetDevice(&device)) && succeeded(cudaDeviceGetMemPool(&pool, device)) &&
      succeeded(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept)) && kept < wanted) {
    succeeded(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &wanted));
  }
})"},
    {"Scratch", R"(// Device memory in stream order. `data` is null if there is none to be had.
template <class Element>
struct Scratch {
  Scratch(int64 count, cudaStream_t owner) : stream(owner) {
    void* memory = nullptr;
    if (count >= 0 && succeeded(cudaMallocAsync(&memory, size_t(larger(count, 1)) * sizeof(Element), stream))) {
      data = static_cast<Element*>(memory);
      keep_in_pool(count * int64(sizeof(Element)));
    }
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (data != nullptr) {
      (void)cudaFreeAsync(data, stream);
    }
  }

  cudaStream_t stream;
  Element* data = nullptr;
};)"},
};

// The helpers that only an NVIDIA build has stay in CUDA.
std::string text_of(const Helper& helper, Language language) {
  const std::string_view name = helper.name;
  if (language != Language::hip || name == "is_compiled" || name == "copy_carveout") {
    return std::string(helper.text);
  }
  return helper.hip_text.empty()
             ? replace_all(replace_all(helper.text, "cudaDeviceAttr ", "hipDeviceAttribute_t "), "cuda",
                           "hip")
             : std::string(helper.hip_text);
}

}  // namespace

std::string HostCode::helper(const std::string& name) {
  return helpers_.try_emplace(name, fresh_name(name, taken_)).first->second;
}

std::string HostCode::definitions(Language language) {
  std::set<std::string> needed;
  for (const Helper& each : helpers | std::views::reverse) {
    if (needed.contains(each.name) || helpers_.contains(each.name)) {
      helper(each.name);
      needed.merge(names_used_in(text_of(each, language)));
    }
  }
  std::string text;
  for (const Helper& each : helpers) {
    text +=
        helpers_.contains(each.name) ? rename_identifiers(text_of(each, language), helpers_) + "\n\n" : "";
  }
  return text;
}

}  // namespace kernhone
