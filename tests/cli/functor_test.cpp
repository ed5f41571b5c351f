#include "kernel/toolkit.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"
#include "tests/cli/sums.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// As sums::kernel().
std::string body(int terms) {
  return fmt::format(R"({{
    unsigned seed = seed_of[i], sum = {}, k = {};
    while (k--) sum += (seed ^ k) & {};
    out[i] = sum + seed;
  }})",
                     (512 * 511 - terms * (terms - 1)) / 2, terms, terms - 1);
}

std::string variant(const std::string& functor, const std::string& text = body(1)) {
  return "__device__ void " + functor + "::operator()(int i) const " + text + "\n";
}

class Functors : public Job {
 protected:
  void has_program(const std::string& declarations, const std::string& statements) {
    lacks_toolkit();
    has_project({{"forall.h", R"(template <class F> __global__ void each(int n, F f) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) f(i);
}
template <class F> void forall(int n, F f) { each<<<(n + 63) / 64, 64>>>(n, f); }
#define FORALL(i, n, ...) forall(n, [=] __host__ __device__(int i) __VA_ARGS__)
)"},
                 {"main.cu", "#include \"forall.h\"\n" + declarations + R"(
int main() {
  int n = 128;
  unsigned *seed_of, *out;
  cudaMalloc(&seed_of, n * sizeof(unsigned));
  cudaMalloc(&out, n * sizeof(unsigned));
)" + statements + "}\n"}});
  }

  void optimizes(const std::string& code, const std::string& options = "") const {
    write_file(home() / "reply", sums::reply(code));
    types(
        fmt::format("kernhone optimize --rounds 1 --candidates 1 --repairs 0 --configurations 1 {0} "
                    "--model 'command:cat > {1}/prompt; cat {1}/reply'",
                    options, home().string()));
  }

  // "STATUS: REASON".
  std::string outcome_of(const std::string& id) const {
    const Json kernels = result().at("kernels");
    for (const Json& kernel : kernels) {
      if (kernel.at("id") == id) {
        return kernel.at("status").get<std::string>() + ": " + kernel.at("reason").get<std::string>();
      }
    }
    return "";
  }

  void compiles() const { types(compile_line("main.cu") + (find_toolkit() ? " --extended-lambda" : "")); }
};

TEST_F(Functors, ALambdasBodyIsCheckedAndPatched) {
  has_program("", "  forall(n, [=] __device__(int i) " + body(512) + R"();
  auto both = [=] __host__ __device__(int i) { out[i] += seed_of[i]; };
  forall(n, both);
  both(0);
  auto next = [] __device__(unsigned v) { return v + 1; };
  forall(n, [=] __device__(int i) { out[i] = next(out[i]); });
)");
  EXPECT_THAT(types("kernhone list").output,
              StartsWith("main.lambda1  main.cu:8\n  launched at forall.h:5\n"));
  EXPECT_THAT(types("kernhone extract -k main.lambda4 -o ../mep", 1).errors, HasSubstr("it captures `next`"));
  types("kernhone extract -k main.lambda1 -o ../mep");
  write_file(home() / "wrong.cu", variant("main_lambda1", replace_all(body(1), "sum + seed", "sum")));
  EXPECT_THAT(types("kernhone check ../mep ../wrong.cu", 1).output, StartsWith("rejected: wrong result"));

  const std::string before = file("main.cu");
  optimizes(variant("main_lambda1"), "-k each");
  EXPECT_THAT(read_file(home() / "prompt"),
              AllOf(HasSubstr("`main_lambda1::operator()`"), HasSubstr("forall(n, [=] __device__(int i) {")));
  EXPECT_THAT(outcome_of("main.lambda1"), StartsWith("improved"));
  EXPECT_EQ(outcome_of("main.lambda2"), "skipped: its body cannot be changed: host code calls it too");
  EXPECT_THAT(outcome_of("main.lambda4"), StartsWith("skipped: this lambda cannot be extracted"));
  applies_patches();
  EXPECT_EQ(file("main.cu"), replace_all(before, body(512), body(1)));
  compiles();
}

TEST_F(Functors, ABodyInAMacrosArgumentGetsItsHelpersAndConstantsInFront) {
  has_program("", "  FORALL(i, n, " + body(512) + ");\n");
  optimizes(
      "#pragma kernhone tune TERMS = 512\n__host__ __device__ unsigned total() { return TERMS * 511 / 2; "
      "}\n" +
      variant("main_lambda1", "{ out[i] = total() + seed_of[i]; }"));
  applies_patches();
  EXPECT_THAT(file("main.cu"), HasSubstr("FORALL(i, n, { out[i] = total() + seed_of[i]; });"));
  compiles();
}

TEST_F(Functors, ALambdaMayUseThePrivateMembersOfItsClass) {
  has_program(R"(class Sums {
  const unsigned* seed_of;
  unsigned* out;

 public:
  Sums(const unsigned* seeds, unsigned* sums) : seed_of(seeds), out(sums) {}
  void step(int n) { forall(n, [=, *this] __device__(int i) )" +
                  body(512) + "); }\n};\n",
              "  Sums(seed_of, out).step(n);\n");
  const std::string before = file("main.cu");
  optimizes(variant("step_lambda1"));
  applies_patches();
  EXPECT_EQ(file("main.cu"), replace_all(before, body(512), body(1)));
  compiles();
}

TEST_F(Functors, AKernelWithAParameterPackIsPatchedInPlace) {
  const auto kernel = [](int terms) {
    return "template <class... More> __global__ void sums(const unsigned* seed_of, unsigned* out, More... "
           "more) {\n"
           "  int i = threadIdx.x;\n  " +
           body(terms) + "\n  out[i] += (more + ...);\n}\n";
  };
  has_program(kernel(512), "  sums<<<1, n>>>(seed_of, out, 3U, 4U);\n");
  const std::string before = file("main.cu");
  optimizes(kernel(1));
  applies_patches();
  EXPECT_EQ(file("main.cu"), replace_all(before, body(512), body(1)));
  compiles();
}

const std::string total =
    "struct Total {\n  const unsigned* seed_of;\n  unsigned* out;\n  __device__ void operator()(int i) "
    "const " +
    body(512) + "\n};\n";

TEST_F(Functors, AFunctorsBodyIsPatchedInItsClass) {
  has_program(total, "  forall(n, Total{seed_of, out});\n");
  const std::string before = file("main.cu");
  optimizes(variant("Total"));
  EXPECT_THAT(outcome_of("Total"), StartsWith("improved"));
  applies_patches();
  EXPECT_EQ(file("main.cu"), replace_all(before, body(512), body(1)));
  compiles();
}

TEST_F(Functors, AGenericKernelIsNotChangedForLambdasThatItWasNotCheckedWith) {
  has_program(total,
              "  forall(n, Total{seed_of, out});\n  forall(n, [=] __device__(int i) { out[i] += 1; });\n");
  write_file(root() / "kernhone.toml", "[kernel.each]\nexact = true\n");
  optimizes(R"(template <class F> __global__ void each(int n, F f) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) f.out[i] = f.seed_of[i] + 512 * 511 / 2;
}
)");
  EXPECT_EQ(outcome_of("Total"), "");
  EXPECT_THAT(outcome_of("each"),
              StartsWith("skipped: any patch would also change the launch at forall.h:5"));
}

}  // namespace
}  // namespace kernhone
