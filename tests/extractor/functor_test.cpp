#include <gmock/gmock.h>

#include "extractor/rules.hpp"
#include "kernel/program.hpp"
#include "kernel/symbol.hpp"
#include "kernel/toolkit.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "tests/extractor/fixture.hpp"

namespace kernhone {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

const std::string generic =
    "template <class F> __global__ void each(int n, F f) { if (threadIdx.x < n) f(threadIdx.x); }\n"
    "template <class F> void forall(int n, F f) { each<<<1, n>>>(n, f); }\n";

std::vector<Kernel> kernels_of(const std::string& code) {
  return extract_files({{"main.cu", generic + code}}, {"-std=c++17", "--extended-lambda"}).kernels;
}

Words ids_of(const std::vector<Kernel>& kernels) {
  Words ids(kernels.size());
  std::ranges::transform(kernels, ids.begin(), &Kernel::id);
  return ids;
}

// "PATH@OFFSET" for each number and pointer of the functor.
Words layout_of(const Kernel& kernel) {
  const Instance& instance = kernel.instances.at(0);
  Words fields;
  for (const Leaf& leaf : leaves_of(instance.types, instance.slots.at(1).type)) {
    fields.push_back(leaf.path.substr(1) + "@" + std::to_string(leaf.offset));
  }
  return fields;
}

// Each has a closure that nvcc and Clang lay out differently, or takes something else from around it.
const std::string lambdas = R"(
struct View { int size; float* data; __host__ __device__ float& operator[](int i) const { return data[i]; } };
void order(char flag, double* x, int k, View v) {
  forall(8, [=] __device__(int i) { x[k] = flag ? v[i] : 0; });
  forall(8, [=] __host__ __device__(int i) { x[i] = k; });
  const int halo = 2;
  using Real = float;
  forall(8, [=] __device__(int i) { x[halo] = Real(k); });
  forall(8, [k, y = x + 1] __device__(int i) { y[i] = k; });
}
namespace grid {
struct Solver {
  double* u;
  int n;
  void step(char c) { forall(n, [=, *this] __device__(int i) { u[i] = n + c; }); }
};
template <class T, int Width> void fill(T* out, T value) {
  forall(8, [=] __device__(int i) { out[i * Width] = value; });
}
}
void use(grid::Solver s, float* f) { s.step(1); grid::fill<float, 2>(f, 1); grid::fill<double, 3>(s.u, 1); }
)";

const std::vector<Kernel>& lifted() {
  static const std::vector<Kernel> kernels = kernels_of(lambdas);
  return kernels;
}

TEST(Lambdas, EachIsAKernelWithItsClosureAsNvccLaysItOut) {
  ASSERT_THAT(ids_of(lifted()), ElementsAre("order.lambda1", "order.lambda2", "order.lambda3",
                                            "order.lambda4", "step.lambda1", "fill.lambda1"));
  EXPECT_THAT(layout_of(lifted()[0]), ElementsAre("x@0", "k@8", "flag@12", "v.size@16", "v.data@24"));
  EXPECT_THAT(layout_of(lifted()[2]), ElementsAre("x@0", "k@12"));
  EXPECT_THAT(layout_of(lifted()[3]), ElementsAre("k@0", "y@8"));
  EXPECT_THAT(layout_of(lifted()[4]), ElementsAre("u@0", "n@8", "c@16"));
  EXPECT_EQ(lifted()[0].line, 6);
  EXPECT_EQ(lifted()[0].launches.size(), 1U);
  EXPECT_THAT(lifted()[0].source, Not(HasSubstr("halo")));
  EXPECT_EQ(lifted()[5].instances.size(), 2U);
}

// A recorded launch finds its lambda by the signature, and is replayed with the closure's bytes.
TEST(Lambdas, NvccGivesTheFunctorTheCodeThatItGivesTheLambda) {
  const auto toolkit = find_toolkit();
  if (!toolkit) {
    GTEST_SKIP() << "this needs nvcc";
  }
  // By signature: each kernel's parameters and instructions, without the symbols in them.
  const auto compiled = [&](const std::string& source) {
    const TempFolder folder;
    write_file(folder.path() / "main.cu", source);
    const Finished built =
        run({.words = {toolkit->nvcc, "-std=c++17", "--extended-lambda", "-ptx", "main.cu"},
             .folder = folder.path()});
    EXPECT_TRUE(built.ok()) << built.errors << source;
    std::map<std::string, std::string> kernels;
    const std::string ptx = read_file(folder.path() / "main.ptx");
    for (std::size_t at = ptx.find(".entry "); at != ptx.npos; at = ptx.find(".entry ", at + 1)) {
      const std::size_t open = ptx.find('(', at);
      const std::string symbol = ptx.substr(at + 7, open - at - 7);
      std::string& code = kernels[plain_signature(symbol)];
      for (const std::string& line : lines_of(ptx.substr(open, ptx.find("\n}", at) - open))) {
        code += contains(line, "$L__") ? "" : replace_all(line, symbol, "") + "\n";
      }
    }
    return kernels;
  };
  const auto originals = compiled(generic + lambdas);
  // One compilation serves all.
  std::string all;
  for (const Kernel& kernel : lifted()) {
    all += "namespace of_" + kernel.functor + " {\n" + kernel.source;
    for (std::size_t i = 0; i < kernel.instances.size(); ++i) {
      all += "auto* entry" + std::to_string(i) + " = &" + kernel.instances[i].expression + ";\n";
    }
    all += "}\n";
  }
  const auto functors = compiled(all);
  for (const Kernel& kernel : lifted()) {
    Words own;
    for (const auto& [signature, code] : functors) {
      own.push_back(contains(signature, "of_" + kernel.functor) ? code : "");
    }
    for (const Instance& instance : kernel.instances) {
      ASSERT_TRUE(originals.contains(instance.signature)) << instance.signature;
      EXPECT_THAT(own, Contains(originals.at(instance.signature))) << kernel.source;
    }
  }
}

TEST(Lambdas, OneThatCannotBeLiftedSaysWhy) {
  Words reasons;
  for (const Kernel& kernel : kernels_of(R"(
#define ZERO(x) forall(8, [=] __device__(int i) { x[i] = 0; })
struct Mesh {
  float* u;
  void by_pointer() { forall(8, [=] __device__(int i) { u[i] = 1; }); }
};
void others(float* x) {
  ZERO(x);
  auto half = [] __device__(float v) { return v / 2; };
  forall(8, [=] __device__(int i) { x[i] = half(x[i]); });
  forall(8, [&x] __device__(int i) { x[i] = 1; });
})")) {
    reasons.push_back(kernel.obstacle);
  }
  EXPECT_THAT(reasons,
              ElementsAre(HasSubstr("the pointer `this`"), HasSubstr("the definition of a macro"),
                          HasSubstr("`half`, which is of a lambda's type"), HasSubstr("by reference")));
}

TEST(Lambdas, OneThatOtherCodeRunsIsMarked) {
  const std::vector<Kernel> kernels = kernels_of(R"(
template <class F> __global__ void once(F f) { f(0); }
void run(float* x) {
  auto both = [=] __host__ __device__(int i) { x[i] = 1; };
  forall(8, both);
  both(0);
  auto twice = [=] __device__(int i) { x[i] = 2; };
  forall(8, twice);
  once<<<1, 1>>>(twice);
  forall(8, [=] __host__ __device__(int i) { x[i] = 3; });
})");
  Words marks;
  for (const Kernel& kernel : kernels) {
    const Function& body = kernel.functions.at(1);
    marks.emplace_back(body.call.value().called_on_host ? "host" : body.shared ? "shared" : "own");
  }
  EXPECT_THAT(marks, ElementsAre("host", "shared", "shared", "own"));
}

TEST(Lambdas, AVariantChangesOnlyTheBody) {
  const NoToolkit no_toolkit;
  const auto fault = [](const std::string& text) {
    try {
      return broken_rule(lifted().at(3), parse_variant(text), {}).value_or("");
    } catch (const InputError& error) {
      return std::string(error.what());
    }
  };
  const std::string head = "__device__ void order_lambda4::operator()(int at) const ";
  EXPECT_EQ(fault("__device__ int same(int v) { return v; }\n" + head + "{ y[at] = same(k); }"), "");
  EXPECT_THAT(fault(head + "{ y[at] = float(k); }"), HasSubstr("float"));
  EXPECT_THAT(fault(head + "{ double* __restrict__ out = y; out[at] = k; }"),
              HasSubstr("`out` is `__restrict__`"));
  EXPECT_THAT(fault(head + "{ this->y[at] = k; }"), HasSubstr("`this` does not mean the same"));
  EXPECT_THAT(fault(replace_all(head, "int", "long") + "{}"), HasSubstr("other parameters"));
  EXPECT_THAT(fault("template <class F> __global__ void each(int n, F f) {}"),
              HasSubstr("serves any functor"));
  EXPECT_THAT(fault("#pragma kernhone launch each<<<1, 1>>>(n, f)\n" + head + "{}"),
              HasSubstr("a launch plan cannot be used"));
}

TEST(ParameterPacks, GiveAParameterForEachElementIfTheInstancesAgree) {
  const std::string kernel = "template <class... A> __global__ void k(int n, A... rest) {}\n";
  const Kernel pair = kernel_from(kernel + "void f(float* x) { k<<<1, 1>>>(1, x, 2.0); }");
  EXPECT_THAT(pair.parameters, ElementsAre(Field(&Parameter::name, "n"), Field(&Parameter::name, "rest_1"),
                                           Field(&Parameter::name, "rest_2")));
  EXPECT_EQ(pair.launches.at(0).obstacle, "the kernel has a parameter pack");
  EXPECT_EQ(kernel_from(kernel + "void f() { k<<<1, 1>>>(1, 2); k<<<1, 1>>>(1, 2, 3); }").obstacle,
            "its instantiations differ in their number of parameters");
}

const std::string functors = R"(
struct Clear { float* x; __device__ void operator()(int i) const { x[i] = 0; } };
template <class T> struct Set { T* x; T v; __device__ void operator()(int i) const { x[i] = v; } };
void run(float* x, int* y) { forall(8, Clear{x}); forall(8, Set<float>{x, 1}); forall(8, Set<int>{y, 1}); }
)";

TEST(Functors, StandForTheirGenericKernelUnlessThatIsAskedFor) {
  const std::vector<Kernel> kernels = kernels_of(functors);
  ASSERT_THAT(ids_of(kernels), ElementsAre("each", "Clear", "Set"));
  EXPECT_THAT(kernels[1].source, Not(HasSubstr("Set")));
  EXPECT_EQ(kernels[2].instances.size(), 2U);
  EXPECT_THAT(ids_of(without_overlaps(kernels)), ElementsAre("Clear", "Set"));
  EXPECT_THAT(ids_of(without_overlaps(kernels, {"each"})), ElementsAre("each"));
  EXPECT_THAT(ids_of(select_kernels(kernels, {"each"})), ElementsAre("each"));
  EXPECT_FALSE(kernels[0].launches.at(0).launches_others);
}

TEST(Functors, DoNotStandForAKernelThatWorksOnMemoryItself) {
  const auto ids = [](const std::string& statement, const std::vector<std::string>& preferred = {}) {
    return ids_of(without_overlaps(kernels_of(R"(
struct Add { __device__ void operator()(float& a, float b) const { a += b; }  };
__device__ float& at(float* p, int i) { return p[i]; }
template <class Op> __global__ void rows(float* y, Op op) { float x = 0; )" +
                                              statement + R"( }
void run(float* y) { rows<<<1, 1>>>(y, Add()); })"),
                                   preferred));
  };
  EXPECT_THAT(ids("op(y[0], x);"), ElementsAre("each", "rows"));
  EXPECT_THAT(ids("op(at(y, 0), x);"), ElementsAre("each", "rows"));
  EXPECT_THAT(ids("op(y[0], x);", {"Add"}), ElementsAre("each", "Add"));
  EXPECT_THAT(ids("op(x, 1);"), ElementsAre("each", "Add"));
}

TEST(Functors, AGenericKernelKnowsOfLaunchesThatItsInstancesDoNotCover) {
  const std::vector<Kernel> kernels =
      kernels_of(functors + "void more(float* x) { forall(8, [=] __device__(int i) { x[i] = 2; }); }");
  ASSERT_THAT(ids_of(kernels), ElementsAre("each", "Clear", "Set", "more.lambda1"));
  EXPECT_TRUE(kernels[0].launches.at(0).launches_others);
  EXPECT_FALSE(kernels[1].launches.at(0).launches_others);
}

}  // namespace
}  // namespace kernhone
