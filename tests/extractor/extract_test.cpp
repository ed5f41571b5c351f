#include <gmock/gmock.h>

#include "kernel/toolkit.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "tests/extractor/fixture.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::StartsWith;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

template <class Value, class Member>
auto each(const std::vector<Value>& values, Member Value::* member) {
  std::vector<Member> members;
  members.reserve(values.size());
  for (const Value& value : values) {
    members.push_back(value.*member);
  }
  return members;
}

// The source of the kernel `k`, after checking that it stands alone.
std::string source_of(const std::string& project, const Words& flags = {}) {
  const Extraction whole = extract_files({{"main.cu", project}}, flags);
  EXPECT_THAT(whole.warnings, IsEmpty());
  std::string source = select_kernels(whole.kernels, {"k"}).at(0).source;
  EXPECT_THAT(extract_files({{"main.cu", source}}).warnings, IsEmpty()) << source;
  return source;
}

Words obstacles_of(const std::string& host_code) {
  return each(kernel_from("__global__ void k(int n) {}\n" + host_code, "k").launches, &LaunchSite::obstacle);
}

Features features_of(const std::string& body) {
  return kernel_from("__global__ void k(float* a) {" + body + "}").features;
}

TEST(Source, KeepsWhatTheKernelNeedsAsWritten) {
  EXPECT_EQ(source_of(R"(#include <stdio.h>
#define UNUSED 1
#define INLINE
#define SCALE (2 * BASE)  // twice
#define BASE 3
typedef struct { float mass; } Cell;
int unrelated; // not this

// Weighs a cell.
INLINE __device__ float weigh(Cell c) { return SCALE * sqrtf(c.mass); }
__device__ float other() { return 1; }
__global__ void k(Cell* c, size_t n) { c[n].mass = weigh(*c); /* in place */ }
int main() { printf("x"); })"),
            R"(#define INLINE
#define SCALE (2 * BASE)  // twice
#define BASE 3

typedef struct { float mass; } Cell;

// Weighs a cell.
INLINE __device__ float weigh(Cell c) { return SCALE * sqrtf(c.mass); }

__global__ void k(Cell* c, size_t n) { c[n].mass = weigh(*c); /* in place */ }
)");
}

TEST(Source, DefinesMacrosOfTheCommandLine) {
  EXPECT_THAT(source_of("__global__ void k(REAL* a) { *a = N; }", {"-DREAL=double", "-DN", "-DOTHER"}),
              StartsWith("#define REAL double\n#define N 1\n\n__global__"));
  EXPECT_THAT(source_of("#include <assert.h>\n__global__ void k(int n) { assert(n); }", {"-DNDEBUG"}),
              StartsWith("#define NDEBUG 1\n#include <assert.h>\n"));
}

TEST(Source, FollowsAMacroThatChanges) {
  const Kernel kernel = kernel_from(
      "#define N 1\n__device__ int f() { return N; }\n#undef N\n#define N 2\n"
      "__global__ void k(int* a) { *a = f() + N; }\n#undef N\n");
  EXPECT_THAT(kernel.source, AllOf(HasSubstr("#undef N\n#define N 2\n"), testing::EndsWith("N; }\n")));
}

TEST(Source, IncludesTheSmallestHeaders) {
  EXPECT_THAT(source_of("#include <stdint.h>\n#include <cfloat>\n#include <cstdio>\n#include "
                        "<cuda_fp16.h>\n#include <cuda.h>\n"
                        "__global__ void k(uint32_t* a, half* h) { *a = FLT_MAX * M_PI * std::sqrt(2.f); }"),
              StartsWith("#include <stdint.h>\n#include <cuda_fp16.h>\n#include <cmath>\n#include "
                         "<float.h>\n#include <math.h>\n\n__global__"));
  EXPECT_THAT(
      source_of("#include <cmath>\nusing namespace std;\n__global__ void k(float* a) { *a = sqrt(*a); }"),
      StartsWith("__global__"));
}

TEST(Source, ReproducesScopes) {
  EXPECT_THAT(source_of(R"(
namespace maths { __device__ int f() { return 1; } __device__ int g() { return 2; } namespace deep { enum { e }; } }
namespace unused { int u; }
#define OPEN namespace app {
#define CLOSE }
using namespace unused;
using maths::f;
namespace d = maths::deep;
OPEN
using namespace maths;
namespace { struct S { int n; }; }
extern "C" { __global__ void k(int* a) { *a = ::f() + g() + d::e + S{1}.n; } }
CLOSE)"),
              AllOf(HasSubstr("using maths::f;"), HasSubstr("namespace {"), HasSubstr("extern \"C\" {"),
                    Not(HasSubstr("unused"))));
}

TEST(Source, KeepsWhatOtherBranchesNeed) {
  EXPECT_THAT(source_of(R"(__device__ int slow() { return 1; }
__device__ int fast() { return 2; }
#define BOUND 128
__global__ void
#ifdef BOUND
__launch_bounds__(BOUND)
#endif
k(int* a) {
#if __CUDA_ARCH__ >= 9000
  *a = fast();
#else
  *a = slow();
#endif
})"),
              AllOf(HasSubstr("int slow()"), HasSubstr("int fast()"), HasSubstr("#define BOUND")));
  EXPECT_THAT(
      source_of(
          "#ifdef A\n__global__ void k(float* a) {\n#else\n__global__ void k(int* a) {\n#endif\n *a = 1; }"),
      StartsWith("#ifdef A\n"));
}

TEST(Source, LeavesHostCodeOfAClassBehind) {
  EXPECT_THAT(
      source_of(R"(#include <stdio.h>
int count_cells();
struct Grid {
  Grid(int m) : n(m + count_cells()) { puts("made"); }
  void print() const { printf("%d", n); }
  __device__ int size() const;
  int n;
};
__device__ int Grid::size() const { return n; }
__global__ void k(Grid g, int* a) { *a = g.size(); })"),
      AllOf(StartsWith("struct Grid {\n  Grid(int m);\n  void print() const;\n"), HasSubstr("Grid::size()")));
}

TEST(Source, KeepsWhatOnlyAnInstanceNeeds) {
  EXPECT_THAT(source_of(R"(template <class T> struct Traits;
#pragma pack(push, 1)
struct Cell { char c; int n; };
#pragma pack(pop)
template <> struct Traits<Cell> { static constexpr int width = 2; };
template <class T> __global__ void k(T* a) { bump(a[Traits<T>::width]); }
__device__ void bump(Cell& c) { ++c.n; }
void run(Cell* c) { k<<<1, 1>>>(c); })"),
              AllOf(HasSubstr("pack(push, 1)"), HasSubstr("Traits<Cell>"), HasSubstr("void bump"),
                    Not(HasSubstr("run"))));
}

TEST(Source, WritesOutAFileIncludedInABody) {
  const Kernel kernel =
      extract_files({{"main.cu", "#define ONE 1\n__global__ void k(int* a) {\n#include \"body.inc\"\n}"},
                     {"body.inc", "*a = ONE;"}})
          .kernels.at(0);
  EXPECT_EQ(kernel.source, "#define ONE 1\n\n__global__ void k(int* a) {\n*a = ONE;\n}\n");
  EXPECT_FALSE(kernel.functions[0].original);
}

TEST(Extract, GivesRangesOfTheFileOnDisk) {
  const std::string file =
      "\xEF\xBB\xBF#define TWO \\\r\n 2\r\n// caf\xE9\r\nextern \"C\" __global__ void k(int n,\r\n\tfloat* "
      "a) {\r\n  a[n] = TWO;\r\n}\r\n"
      "void run(float* a) {\r\n  ::k <<< dim3(1, 2), TWO, 0 >>> (3, a);\r\n}";
  const Kernel kernel = extract_files({{"my dir/main.cu", file}}).kernels.at(0);
  EXPECT_EQ(kernel.file, "my dir/main.cu");
  EXPECT_EQ(kernel.line, 4);
  EXPECT_THAT(kernel.source, StartsWith("#define TWO \\\n 2\n\n// caf\xE9\nextern \"C\" __global__"));
  EXPECT_EQ(definition_of(kernel), "__global__ void k(int n,\n\tfloat* a) {\n  a[n] = TWO;\n}");
  EXPECT_EQ(clean_text(kernel.functions[0].original->bytes.in(file)), definition_of(kernel));
  EXPECT_EQ(kernel.instances.at(0).signature, "k");
  const LaunchSite& site = kernel.launches.at(0);
  EXPECT_EQ(site.range.line, 9);
  EXPECT_EQ(site.range.bytes.in(file), "::k <<< dim3(1, 2), TWO, 0 >>> (3, a)");
  EXPECT_EQ(site.syntax->callee.in(file), "::k");
  ASSERT_EQ(site.syntax->configuration.size(), 3U);
  EXPECT_EQ(site.syntax->configuration[0].in(file), "dim3(1, 2)");
  EXPECT_EQ(site.syntax->configuration[1].in(file), "TWO");
  EXPECT_EQ(site.syntax->arguments.in(file), "3, a");
}

TEST(Extract, DescribesTemplates) {
  const Kernel kernel = kernel_from(R"(namespace ns {
struct Cell { float x; };
enum class Mode { a, b };
constexpr int width = 8;
#define PAD (width + 1u)
#define LOOSE width + 1
template <typename T, int N>
static __global__ void step(const T* __restrict__ a, int = N + PAD + LOOSE + int(Mode::b)) {}
}
template <class T> void run(T* a) { ns::step<T, 2><<<1, 1>>>(a); }
void all(float* f, ns::Cell* c) { ns::step<ns::Cell, 4><<<1, 1>>>(c); run(f); })");
  EXPECT_THAT(kernel.scope, ElementsAre("ns"));
  EXPECT_TRUE(kernel.internal);
  EXPECT_EQ(kernel.template_header, "template <typename T, int N>");
  EXPECT_THAT(definition_of(kernel), StartsWith("template <"));
  EXPECT_THAT(each(kernel.parameters, &Parameter::name), ElementsAre("a", "arg1"));
  EXPECT_THAT(each(kernel.parameters, &Parameter::declaration),
              ElementsAre("const T* __restrict__ a", "int"));
  EXPECT_THAT(kernel.parameters[1].default_value, StartsWith("N + PAD"));
  EXPECT_THAT(each(kernel.instances, &Instance::expression),
              ElementsAre("ns::step<ns::Cell, 4>", "ns::step<float, 2>"));
  EXPECT_EQ(kernel.instances[1].signature, "void ns::step<float, 2>(float const*, int)");
  EXPECT_THAT(each(kernel.instances[0].template_arguments, &TemplateArgument::text),
              ElementsAre("ns::Cell", "4"));
  EXPECT_THAT(kernel.instances[0].constants, ElementsAre(Pair("Mode::a", 0), Pair("Mode::b", 1), Pair("N", 4),
                                                         Pair("PAD", 9), Pair("width", 8)));
  EXPECT_THAT(each(kernel.launches, &LaunchSite::instance), ElementsAre(1, 0));
}

TEST(Extract, LaysOutParametersAndGlobals) {
  const Instance instance = kernel_from(R"(#include <cuda_fp16.h>
struct Base { char tag; };
struct Node : Base { double v[2]; Node* next; unsigned low : 3, high : 9; union { int i; float f; } u; __half h; };
namespace ns { namespace { __constant__ float table[4]; } }
__device__ const int fixed[2] = {1, 2};
__managed__ int counter;
__device__ int unused;
__device__ float look(int i) { return ns::table[fixed[i]]; }
__global__ void k(bool b, Node n, float4 v, void* p) { counter = look(b); })")
                                .instances.at(0);
  EXPECT_THAT(each(instance.slots, &Slot::offset), ElementsAre(0, 8, 64, 80));
  const std::vector<Leaf> leaves = leaves_of(instance.types, instance.slots[1].type);
  EXPECT_THAT(each(leaves, &Leaf::path),
              ElementsAre(".tag", ".v[0]", ".v[1]", ".next", ".low", ".high", ".u", ".h"));
  EXPECT_THAT(each(leaves, &Leaf::offset), ElementsAre(0, 8, 16, 24, 32, 33, 36, 40));
  EXPECT_EQ(instance.types[leaves[3].type].element, instance.slots[1].type);
  EXPECT_EQ(instance.types[leaves[6].type].kind, TypeKind::opaque);
  EXPECT_EQ(instance.types[leaves[7].type].kind, TypeKind::floating);
  EXPECT_THAT(each(instance.globals, &Global::name), ElementsAre("counter", "ns::table"));
}

TEST(Extract, MergesTranslationUnits) {
  const std::map<std::string, std::string> files = {
      {"k.cuh",
       "inline __host__ __device__ int f() { return 1; }\n__global__ void far(int* a);\n"
       "template <class T> __global__ void generic(T* a) { *a = f(); }\n"},
      {"a.cu",
       "#include \"k.cuh\"\n__global__ void far(int* a) { *a = f(); }\nvoid a(int* p) { generic<<<1, "
       "1>>>(p); }"},
      {"b.cu", "#include \"k.cuh\"\nvoid b(float* p, int* q) { generic<<<1, 1>>>(p); far<<<1, 1>>>(q); }"}};
  const Extraction extraction = extract_files(files);
  ASSERT_THAT(each(extraction.kernels, &Kernel::id), ElementsAre("far", "generic"));
  EXPECT_EQ(extraction.kernels[0].launches.at(0).declaration->bytes.in(files.at("k.cuh")),
            "__global__ void far(int* a);");
  const Kernel& generic = extraction.kernels[1];
  EXPECT_THAT(each(generic.launches, &LaunchSite::instance), ElementsAre(0, 1));
  EXPECT_THAT(each(generic.functions, &Function::name), ElementsAre("generic", "f"));
  EXPECT_THAT(each(generic.functions, &Function::shared), ElementsAre(false, true));
  EXPECT_TRUE(generic.functions[1].on_host);
}

TEST(Extract, GivesKernelsOfOneNameTheirOwnIds) {
  const Extraction extraction = extract_files(
      {{"a.cu",
        "static __global__ void k() {}\nnamespace n { __global__ void k() {} }\nvoid f() { k<<<1, 1>>>(); }"},
       {"b c.cu", "__global__ void k(int) {}\n__global__ void k(float) {}\nvoid g() { k<<<1, 1>>>(1.f); }"}});
  EXPECT_THAT(each(extraction.kernels, &Kernel::id), ElementsAre("k-a", "n.k", "k-b_c-1", "k-b_c-2"));
  EXPECT_THAT(each(extraction.kernels, &Kernel::launches),
              ElementsAre(testing::SizeIs(1), IsEmpty(), IsEmpty(), testing::SizeIs(1)));
  EXPECT_EQ(select_kernels(extraction.kernels, {"n::k", "regex:c-[12]$"}).size(), 3U);
  EXPECT_THAT([&] { select_kernels(extraction.kernels, {"k-z"}); },
              ThrowsMessage<InputError>(testing::Eq(
                  "a.cu: no kernel named 'k-z'\n  the closest is 'k-a'; `kernhone list` shows all 4")));
  EXPECT_THROW(select_kernels(extraction.kernels, {"regex:("}), InputError);
}

TEST(Extract, ParsesOnlyFilesThatCanHoldTheNames) {
  const NoToolkit no_toolkit;
  const TempFolder folder;
  write_file(folder.path() / "k.cuh", "__global__ void wanted() {}\n__global__ void other() {}");
  write_file(folder.path() / "a.cu", "#include \"k.cuh\"");
  write_file(folder.path() / "b.cu", "this would give a warning");
  write_file(folder.path() / "c.cu", "#define MAKE(x) __global__ void made_##x() {}\nMAKE(one)\nMAKE(two)");
  const Extraction extraction =
      extract_kernels(folder.path(), bare_commands({folder.path()}, {}), {"wanted", "made_two"});
  ASSERT_THAT(each(extraction.kernels, &Kernel::id), ElementsAre("made_two", "wanted"));
  EXPECT_THAT(extraction.warnings, IsEmpty());
  EXPECT_THAT(extraction.kernels[0].source, testing::EndsWith("{}\n\nMAKE(two)\n"));
  EXPECT_EQ(extraction.kernels[0].functions[0].original->line, 3);
  EXPECT_FALSE(kernel_from("#define BOTH __global__ void k() {} void f() {}\nBOTH").functions[0].original);
}

TEST(Extract, SaysWhyALaunchCannotBeRewritten) {
  EXPECT_THAT(
      obstacles_of(
          "void f() { auto g = [] { k<<<1, 1>>>(1); }; cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }"),
      ElementsAre(""));
  EXPECT_THAT(obstacles_of("#define GO(n) k<<<1, 1>>>(n); k<<<2, 2>>>(n)\nvoid f() { GO(1); }"),
              ElementsAre("it is inside a macro that cannot be written out as one launch"));
  EXPECT_THAT(
      obstacles_of(
          "#ifdef CPU\n#define GO(n) k(n)\n#else\n#define GO(n) k<<<1, 1>>>(n)\n#endif\nvoid f() { GO(1); }"),
      ElementsAre("it is inside GO, which another #if branch defines in its own way"));
  EXPECT_THAT(obstacles_of("void f(void** a) { cudaLaunchKernel((void*)&k, dim3(1), dim3(1), a); }\n"
                           "void g(float x) { void* a[] = {&x}; cudaLaunchKernel(k, 1, 1, a); }"),
              AllOf(testing::SizeIs(2), testing::Each(StartsWith("it goes through cudaLaunchKernel, with"))));
  EXPECT_THAT(obstacles_of("template <auto K> void go() { K<<<1, 1>>>(1); }\nvoid f() { go<k>(); }"),
              AllOf(testing::Contains(HasSubstr("can launch other kernels")), Not(testing::Contains(""))));
  EXPECT_THAT(obstacles_of("__global__ void k(float) {}\ntemplate <class T> void go(T x) { k<<<1, 1>>>(x); "
                           "}\nvoid f() { go(1); }"),
              ElementsAre("it is in a template that can launch other kernels too"));
  EXPECT_THAT(
      each(kernel_from(
               "template <int N = 1> __global__ void k() {}\n#define K k<2>\nvoid f() { K<<<1, 1>>>(); }")
               .launches,
           &LaunchSite::obstacle),
      ElementsAre("a macro gives the kernel's template arguments"));
  EXPECT_THAT(obstacles_of("auto stored = k;"), ElementsAre("the kernel's address is taken"));
  const Extraction nested = extract_files(
      {{"main.cu", "__global__ void k() {}\n__global__ void p() { k<<<1, 1>>>(); }"}}, {"-rdc=true"});
  EXPECT_THAT(each(nested.kernels.at(0).launches, &LaunchSite::obstacle),
              ElementsAre("it is in device code"));
}

TEST(Extract, KeepsAConstantThatOnlyAPragmaNames) {
  EXPECT_THAT(kernel_from("constexpr int COUNT = 4;\n__global__ void k(float* a) {\n#pragma unroll "
                          "COUNT\nfor (int i = 0; i < 9; ++i) a[i] = 0;\n}")
                  .source,
              HasSubstr("constexpr int COUNT = 4;"));
}

TEST(Extract, FindsFeatures) {
  const Features plain = features_of("a[threadIdx.y + blockIdx.x * blockDim.z] = ((float4*)a)->x;");
  EXPECT_THAT(plain.thread_axes, ElementsAre(false, true, false));
  EXPECT_THAT(plain.block_axes, ElementsAre(true, false, false));
  EXPECT_FALSE(plain.atomics || plain.barriers || plain.shared_memory || plain.warp_operations ||
               plain.assembly || plain.reinterprets);
  const Features all = features_of(
      "__shared__ float s[2]; dim3 t = threadIdx; s[0] = __shfl_sync(1, *(int*)a, 0); "
      "__syncthreads(); atomicAdd(a, 1.f); asm volatile(\"membar.gl;\");");
  EXPECT_THAT(all.thread_axes, ElementsAre(true, true, true));
  EXPECT_TRUE(all.atomics && all.barriers && all.shared_memory && all.warp_operations && all.assembly &&
              all.reinterprets);
  EXPECT_FALSE(all.textures);
  EXPECT_TRUE(features_of("*a = tex2D<float>(cudaTextureObject_t(1), 0.5f, 0.5f);").textures);
  EXPECT_TRUE(features_of("surf1Dwrite(*a, cudaSurfaceObject_t(1), 0);").textures);
}

TEST(Extract, YieldsKernelsFromCodeThatClangRejects) {
  const Extraction extraction = extract_files({{"main.cu", R"(#include <not_here.h>
__device__ int helper() { return 1; }
#ifdef __NVCC__
template <class T> __global__ void k(T* a) { Unknown u = mystery(helper()); }
#endif
void f(int* a) { Missing m; k<<<1, 1>>>(a); })"}});
  EXPECT_THAT(extraction.warnings, ElementsAre(AllOf(StartsWith("main.cu:4:"), HasSubstr("not_here.h"))));
  EXPECT_THAT(extraction.kernels.at(0).source, HasSubstr("int helper()"));
  EXPECT_EQ(extraction.kernels.at(0).instances.size(), 1U);
}

TEST(Extract, FindsLaunchesInOpenMpCode) {
  const Extraction extraction = extract_files({{"main.cu", R"(#include <omp.h>
__global__ void k(int n) {}
void f() {
#ifdef _OPENMP
#pragma omp parallel
  k<<<1, 1>>>(omp_get_thread_num());
#endif
})"}},
                                              {"-Xcompiler", "-fopenmp"});
  EXPECT_THAT(extraction.warnings, IsEmpty());
  EXPECT_THAT(each(extraction.kernels.at(0).launches, &LaunchSite::obstacle), ElementsAre(""));
}

TEST(Extract, NamesAFileThatIsNotText) {
  EXPECT_THAT([] { kernel_from(std::string("\xFF\xFE_\0_\0", 6)); },
              ThrowsMessage<InputError>(HasSubstr("UTF-16")));
}

TEST(Extract, GivesTheSameWithTheToolkitAndNvccCompilesIt) {
  const auto toolkit = find_toolkit();
  if (!toolkit) {
    GTEST_SKIP() << "there is no CUDA Toolkit";
  }
  const TempFolder folder;
  write_file(folder.path() / "main.cu", R"(#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cstdint>
__managed__ float scale;
__global__ void k(const half* h, std::uint8_t* b, double2* d, size_t n) {
  __stcs(&d[n].x, max(sqrt(scale), __half2float(h[b[threadIdx.x]])));
}
void f(size_t n) { k<<<min(n, sizeof n), max(32, int(rsqrt(0.5)))>>>(nullptr, nullptr, nullptr, n); })");
  const Extraction with = extract_kernels(folder.path(), bare_commands({folder.path()}, {}));
  const Kernel without = extract_folder(folder.path()).kernels.at(0);
  EXPECT_THAT(with.warnings, IsEmpty());
  EXPECT_EQ(with.kernels.at(0).source, without.source);
  EXPECT_EQ(with.kernels[0].instances.at(0).signature, without.instances.at(0).signature);
  write_file(folder.path() / "alone.cu", without.source);
  const Finished built =
      run({.words = {toolkit->nvcc.string(), "-cubin", "alone.cu"}, .folder = folder.path()});
  EXPECT_TRUE(built.ok()) << built.errors;
}

}  // namespace
}  // namespace kernhone
