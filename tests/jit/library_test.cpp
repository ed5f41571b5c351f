#include <kernhone/jit.hpp>

#include "devices/opencl/backend.hpp"
#include "devices/opencl/context.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tests/cli/user.hpp"

namespace kernhone {
namespace {

using jit::Match;
using jit::Miss;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// WAY 0 wastes time and 1 does not. The others would be as quick, and are wrong: 2 only where x is not 0, 3
// by writing past the end, and 4 by crashing.
constexpr const char* accumulate = R"(
#pragma kernhone entry accumulate(int n, float factor, const float x[n], float y[n])
#pragma kernhone tune WAY = 0, 2, 3, 4, 1
#pragma kernhone when WAY == 0 || disjoint(x, n, y, n)
#pragma kernhone scratch float products[n]
#pragma kernhone launch multiply<<<ceil_div(n, 16), 16>>>(n, factor, x, products)
#pragma kernhone launch add<<<ceil_div(n, 16), 16>>>(products, y, n)
__kernel void multiply(long n, float factor, __global const float* x, __global float* products) {
  for (volatile int again = WAY == 0 ? 0 : 20000; again <= 20000; ++again) {
    if (get_global_id(0) < n) products[get_global_id(0)] = (WAY == 2 ? 0 : factor) * x[get_global_id(0)];
  }
}
__kernel void add(__global const float* products, __global float* y, int n) {
  const size_t i = get_global_id(0);
  if (i < n) y[i] += products[i];
  if (WAY == 3 && i == 0) y[n] = 1;
  if (WAY == 4) y[(size_t)n << 44] = 1;
}
)";

class Jit : public User {
 protected:
  using Buffer = OpenClOwner<cl_mem>;

  void SetUp() override {
    if (opencl_backend().obstacle()) {
      GTEST_SKIP() << "this needs an OpenCL device, such as PoCL's";
    }
    setenv("XDG_CACHE_HOME", (home() / "cache").c_str(), 1);
    environment_["KERNHONE_DEVICE"] = "";
    context_.emplace();
    queue_.emplace(opencl().clCreateCommandQueue(context_->handle.get(), context_->device, 0, nullptr),
                   opencl().clReleaseCommandQueue);
    write_file(root() / "accumulate.cl", accumulate);
  }

  jit::Stream stream() const { return jit::Stream::opencl(queue_->get()); }

  jit::Kernel load(Miss on_miss, jit::Options options = {}, const std::string& name = "accumulate.cl") {
    log_.clear();
    options.on_miss = on_miss;
    options.log = [this](const std::string& line) { log_.push_back(line); };
    return jit::Kernel(root() / name, options);
  }

  Buffer buffer(std::size_t count, float value) const {
    std::vector<float> values(count, value);
    return {opencl().clCreateBuffer(context_->handle.get(), CL_MEM_COPY_HOST_PTR, 4 * count, values.data(),
                                    nullptr),
            opencl().clReleaseMemObject};
  }

  std::vector<float> values(const Buffer& buffer, std::size_t count) const {
    std::vector<float> found(count);
    opencl().clEnqueueReadBuffer(queue_->get(), buffer.get(), CL_TRUE, 0, 4 * count, found.data(), 0, nullptr,
                                 nullptr);
    return found;
  }

  // One launch, whose result is checked.
  Match launches(const jit::Kernel& kernel, int n, float x = 3) const {
    const Buffer from = buffer(n, x);
    const Buffer to = buffer(n, 1);
    const Match match = kernel.launch(stream(), n, 2.0, from.get(), to.get());
    EXPECT_THAT(values(to, n), Each(1 + 2 * x));
    return match;
  }

  static std::string complaint(const std::function<void()>& action) {
    try {
      action();
    } catch (const jit::Error& error) {
      return error.what();
    }
    return "";
  }

  std::optional<OpenClContext> context_;
  std::optional<OpenClOwner<cl_command_queue>> queue_;
  std::vector<std::string> log_;
};

TEST_F(Jit, TuningFindsTheQuickRightConfigurationOnceAndLeavesTheBuffersAlone) {
  // The application's data is all zeros, which alone would let WAY 2 pass.
  EXPECT_EQ(launches(load(Miss::tune), 100, 0), Match::exact);
  EXPECT_THAT(log_, ElementsAre("accumulate: tuning for n=100"));
  const FileTexts stored = files_under(home() / "cache/kernhone/jit");
  const jit::Kernel again = load(Miss::tune);
  EXPECT_EQ(launches(again, 100), Match::exact);
  EXPECT_THAT(again.bind(100, 2, buffer(100, 0).get(), nullptr).prepare(stream()).configuration,
              ElementsAre(Pair("WAY", 1)));
  EXPECT_THAT(log_, IsEmpty());
  EXPECT_TRUE(files_under(home() / "cache/kernhone/jit") == stored);

  const Buffer both = buffer(100, 3);
  EXPECT_EQ(again.launch(stream(), 100, 2, both.get(), both.get()), Match::untuned);
  EXPECT_THAT(values(both, 100), Each(9));
}

TEST_F(Jit, AMissTakesTheNearestResultOrTunesInTheBackground) {
  EXPECT_EQ(launches(load(Miss::nearest), 100), Match::untuned);
  EXPECT_THAT(log_, ElementsAre("accumulate: compiling WAY=0"));
  const jit::Kernel kernel = load(Miss::background);
  EXPECT_EQ(launches(kernel, 100), Match::untuned);
  kernel.wait();
  EXPECT_EQ(launches(kernel, 100), Match::exact);
  EXPECT_EQ(launches(load(Miss::nearest), 50), Match::another_shape);
  EXPECT_THAT(log_, IsEmpty());
  // This one ends while it is tuning.
  EXPECT_EQ(launches(load(Miss::background), 50), Match::another_shape);
}

TEST_F(Jit, AResultFromAPoorerSearchDoesNotStand) {
  const Buffer both = buffer(100, 3);
  EXPECT_THAT(load(Miss::tune).bind(100, 2, both.get(), both.get()).prepare(stream()).configuration,
              ElementsAre(Pair("WAY", 0)));
  launches(load(Miss::tune, {.configurations = 1}), 100);
  EXPECT_THAT(types("kernhone tune accumulate.cl --shape n=100,factor=1").output, HasSubstr("with WAY=1"));
  launches(load(Miss::tune), 100);
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(Jit, NeitherSentinelsNorNansHideAWrongConfiguration) {
  for (const std::string value : {"i % 2 == 0 ? -1e9f : (WRONG ? 0 : x[i])",
                                  "sqrt(x[i]) + sqrt(x[(i + 1) % n]) + (WRONG ? 0 : sqrt(x[(i + 2) % n]))"}) {
    write_file(
        root() / "a.cl",
        "#pragma kernhone entry f(int n, const float x[n], float y[n])\n#pragma kernhone tune WRONG = 0, "
        "1\n#pragma kernhone launch f<<<n, 1>>>(n, x, y)\n"
        "__kernel void f(int n, __global float* x, __global float* y) { int i = get_global_id(0); y[i] = " +
            value + "; }");
    EXPECT_THAT(types("kernhone tune a.cl --shape n=64").output,
                HasSubstr("wrong result: 1, such as WRONG=1"));
  }
  write_file(root() / "a.cl", replace_all(file("a.cl"), "const float x", "const int x"));
  EXPECT_THAT(refused("kernhone tune a.cl --shape n=64"), HasSubstr("add x=FILE"));
  EXPECT_THAT(refused("kernhone tune a.cl --shape n=64 --extra-arg=-isystem/x"),
              HasSubstr("could not follow the headers"));
}

TEST_F(Jit, AStrayStoreOfWhatLiesPastAnotherBufferIsSeen) {
  write_file(root() / "a.cl", R"(#pragma kernhone entry f(int n, const float x[n], float y[n])
#pragma kernhone tune GUARDED = 1, 0
#pragma kernhone launch f<<<ceil_div(n, 16), 16>>>(n, x, y)
__kernel void f(int n, __global const float* x, __global float* y) {
  int i = get_global_id(0);
  if (!GUARDED || i < n) y[i] = x[i] * 2;
})");
  EXPECT_THAT(types("kernhone tune a.cl --shape n=100").output,
              HasSubstr("wrong result: 1, such as GUARDED=0"));
}

TEST_F(Jit, AnIntegerResultThatIsThereAlreadyMustStillBeStored) {
  write_file(root() / "a.cl", R"(#pragma kernhone entry f(int n, const int x[n], int y[n])
#pragma kernhone tune PART = 1, 2
#pragma kernhone launch f<<<n, 1>>>(n, x, y)
__kernel void f(int n, __global const int* x, __global int* y) {
  int i = get_global_id(0);
  if (i < n / PART) y[i] = x[i];
})");
  write_file(root() / "same", std::string(256, 1));
  EXPECT_THAT(types("kernhone tune a.cl --shape n=64,x=same,y=same").output,
              HasSubstr("wrong result: 1, such as PART=2"));
}

TEST_F(Jit, AnIntegerInputThatMustNotChangeDoesNotCostTheFreshData) {
  write_file(root() / "a.cl", R"(#pragma kernhone entry f(int n, char at[1], const float x[n], float y[n])
#pragma kernhone tune ABS = 1, 0
#pragma kernhone launch f<<<n, 1>>>(n, at, x, y)
__kernel void f(int n, __global char* at, __global const float* x, __global float* y) {
  int i = get_global_id(0);
  y[i + *at] = ABS ? fabs(x[i]) : x[i];
})");
  write_file(root() / "at", std::string(1, 0));
  write_file(root() / "x", std::string(256, 0x3F));
  EXPECT_THAT(types("kernhone tune a.cl --shape n=64,at=at,x=x").output,
              HasSubstr("wrong result: 1, such as ABS=0"));
}

TEST_F(Jit, ThreadsShareOneKernel) {
  const jit::Kernel kernel = load(Miss::background, {.configurations = 1});
  parallel_for(
      8,
      [&](std::size_t thread) {
        for (int round = 0; round < 10; ++round) {
          launches(kernel, 16 + static_cast<int>(thread % 2), static_cast<float>(thread));
        }
      },
      8);
  kernel.wait();
  EXPECT_EQ(std::ranges::count(log_, "accumulate: tuning for n=16"), 1);
  EXPECT_EQ(launches(kernel, 17), Match::exact);
}

TEST_F(Jit, TheCommandFillsACacheThatCanBeShipped) {
  const Json results = Json::parse(types("kernhone tune accumulate.cl --shape n=100,factor=2 --shape n=200 "
                                         "--cache ../filled --export ../shipped --json")
                                       .output);
  std::map<int, std::string> outcomes;
  for (const Json& trial : results.at(1).at("trials")) {
    outcomes[trial.at("config").at("WAY")] = trial.at("outcome");
  }
  EXPECT_THAT(outcomes, ElementsAre(Pair(0, "passed"), Pair(1, "passed"), Pair(2, "wrong result"),
                                    Pair(3, "wrong result"), Pair(4, "fault")));
  EXPECT_THAT(types("kernhone tune accumulate.cl --shape n=100,factor=2 --cache ../filled").output,
              HasSubstr("it was in the cache"));
  EXPECT_EQ(launches(load(Miss::tune, {.shipped = {home() / "shipped"}}), 200), Match::exact);
  EXPECT_THAT(log_, IsEmpty());
  EXPECT_THAT(refused("kernhone tune accumulate.cl --shape n=100"), HasSubstr("no value for `factor`"));
  EXPECT_THAT(refused("kernhone tune accumulate.cl --shape n=1e3,factor=1"), HasSubstr("does not fit"));
  EXPECT_THAT(refused("kernhone tune accumulate.cl --shape m=1"), HasSubstr("one of: n, factor, x, y"));
  EXPECT_THAT(refused("kernhone tune accumulate.cl --shape n=9,factor=1,x=accumulate.cl"),
              HasSubstr("not a file of 36 bytes"));
}

TEST_F(Jit, ACacheThatIsDamagedUnwritableOrNewerStopsNothing) {
  const fs::path cache = home() / "own";
  launches(load(Miss::tune, {.configurations = 1, .cache = cache}), 20);
  for (const auto& [name, bytes] : files_under(cache)) {
    write_file(cache / name, name == "format" ? "?" : bytes.substr(0, bytes.size() / 2));
  }
  EXPECT_EQ(launches(load(Miss::tune, {.configurations = 1, .cache = cache}), 20), Match::exact);
  EXPECT_THAT(log_, ElementsAre(HasSubstr("tuning")));

  EXPECT_EQ(launches(load(Miss::tune, {.configurations = 1, .cache = cache / "format/below a file"}), 20),
            Match::exact);
  EXPECT_THAT(log_, Contains(HasSubstr("will not be kept")));

  write_file(cache / "format", "2\n");
  const FileTexts newer = files_under(cache);
  EXPECT_EQ(launches(load(Miss::nearest, {.cache = cache}), 20), Match::untuned);
  EXPECT_THAT(log_, Contains(HasSubstr("a newer kernhone")));
  EXPECT_THAT(refused("kernhone tune accumulate.cl --shape n=1,factor=1 --cache ../own"),
              HasSubstr("a newer kernhone"));
  EXPECT_TRUE(files_under(cache) == newer);
}

TEST_F(Jit, MisuseIsExplained) {
  const jit::Kernel kernel = load(Miss::nearest);
  EXPECT_THAT(complaint([&] { kernel.bind(1, 2); }), HasSubstr("it takes 4 arguments, and was given 2"));
  EXPECT_THAT(complaint([&] { kernel.bind(1.5, 2, nullptr, nullptr); }),
              HasSubstr("argument 1 does not fit `int n`"));
  EXPECT_THAT(complaint([&] { kernel.bind(1L << 40, 2, nullptr, nullptr); }),
              HasSubstr("does not fit `int n`"));
  EXPECT_THAT(complaint([&] { kernel.launch(jit::Stream::opencl(nullptr), 1, 2, nullptr, nullptr); }),
              HasSubstr("no OpenCL queue"));
  EXPECT_THAT(complaint([&] { load(Miss::tune, {}, "missing.cl"); }),
              HasSubstr("missing.cl: cannot read it"));
  write_file(root() / "accumulate.cl", replace_all(accumulate, "y[i] +=", "z[i] +="));
  EXPECT_THAT(complaint([&] { launches(kernel, 1); }), HasSubstr("has changed since it was loaded"));
  EXPECT_THAT(complaint([&] { launches(load(Miss::tune), 1); }), HasSubstr("accumulate.cl:15"));
}

TEST_F(Jit, AVariantThatOptimizeFoundIsLoadedAsItIs) {
  FileTexts files = example_files("markov");
  files["kernhone.toml"] = "[kernel.two_steps.workload]\ngrid = [8, 8]\nblock = [16, 16]\nstates = 128\n";
  has_project(files);
  types("kernhone optimize markov.cl --device emulator --configurations 1");
  const jit::Kernel kernel =
      load(Miss::tune, {.configurations = 2}, "kernhone-run/kernels/two_steps/variant.cl");
  constexpr std::size_t states = 48;
  const Buffer one = buffer(states * states, 0.5);
  const Buffer two = buffer(states * states, 0);
  EXPECT_THAT(complaint([&] { kernel.bind(states, one.get(), two.get()); }),
              HasSubstr("must be an OriginalLaunch"));
  EXPECT_EQ(kernel.launch(stream(), jit::OriginalLaunch{{3, 3}, {16, 16}}, states, one.get(), two.get()),
            Match::exact)
      << join(log_, "\n");
  EXPECT_THAT(values(two, states * states), Each(12));
}

}  // namespace
}  // namespace kernhone
