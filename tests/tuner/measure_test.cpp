#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <set>

#include "devices/cuda/cache.hpp"
#include "mep/folder.hpp"
#include "runner/runner.hpp"
#include "runner/stopwatch.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* scale = R"(
__global__ void scale(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / 3;
}
int main() {
  float *x, *y;
  cudaMalloc(&x, 4096);
  cudaMalloc(&y, 4096);
  scale<<<4, 256>>>(1024, x, y);
}
)";

// PART 1 rounds otherwise than the original, and PART 2 is wrong. SPARE changes nothing.
constexpr const char* tunable_scale = R"(
#pragma kernhone tune THREADS = 2048, 64, 128, 4096
#pragma kernhone tune PART = 1, 2
#pragma kernhone tune SPARE = 0, 1
#pragma kernhone tune ROOM = 0, 1
#pragma kernhone when grid.x * block.x >= n
#pragma kernhone launch thirds<<<ceil_div(n, THREADS), THREADS, ROOM * (device.shared + 1)>>>(n, x, y)
__global__ void thirds(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * (PART / 3.0f);
}
)";

Config config_of(int threads, int part, int spare = 0, int room = 0) {
  return {{"THREADS", threads}, {"PART", part}, {"SPARE", spare}, {"ROOM", room}};
}

Mep scale_mep(const TempFolder& folder) {
  write_file(folder.path() / "scale.cu", scale);
  // A size that the user gives is not enlarged, so there is one workload.
  write_file(folder.path() / "kernhone.toml", "[kernel.scale.workload]\nn = 1024\n");
  const Finished extracted = run({.words = {kernhone_program(), "extract", "scale.cu", "-k", "scale", "-o",
                                            "mep", "--device", "emulator"},
                                  .folder = folder.path()});
  EXPECT_TRUE(extracted.ok()) << extracted.errors;
  return read_mep(folder.path() / "mep");
}

TEST(Measure, PrunesByLimitsAndJudgesTheSameCodeAndLaunchesOnce) {
  const TempFolder folder;
  Runner runner(scale_mep(folder), {.backend = "emulator"});
  const Variant variant = parse_variant(tunable_scale);
  EXPECT_TRUE(runner.admits(variant, config_of(64, 1)));
  EXPECT_FALSE(runner.admits(variant, config_of(4096, 1)));
  EXPECT_FALSE(runner.admits(variant, config_of(64, 1, 0, 1)));
  EXPECT_TRUE(runner.admits(variant, default_config(variant)));

  const std::vector configs = {config_of(64, 1),  config_of(64, 1, 1), config_of(128, 1),
                               config_of(128, 2), config_of(64, 2),    default_config(variant)};
  std::vector<Outcome> outcomes;
  const std::vector<Trial> trials =
      runner.measure(variant, configs, 0, [&](const Trial& trial) { outcomes.push_back(trial.outcome); });
  ASSERT_THAT(outcomes, ElementsAre(Outcome::passed, Outcome::passed, Outcome::passed, Outcome::wrong_result,
                                    Outcome::wrong_result, Outcome::bad_launch));
  EXPECT_EQ(trials[1].detail, "the same code and launches as " + config_text(configs[0]));
  EXPECT_EQ(trials[1].config, configs[1]);
  // It was run, and its bits were the first one's, so it has the same evidence.
  EXPECT_EQ(trials[2].detail, "");
  EXPECT_FALSE(trials[2].evidence.bit_exact);
  EXPECT_EQ(trials[2].evidence.largest_error, trials[0].evidence.largest_error);
}

// A GPU on which kernels do nothing, and take as long as the test says.
class Clockwork : public Device {
 public:
  struct Code : Module {
    // The plan's facts: an int and two pointers.
    std::array<std::uint32_t, 3> facts = {4 * 16 + 2, 8 * 16 + 6, 8 * 16 + 6};
    Span global(std::size_t /*index*/) const override {
      return {reinterpret_cast<Address>(&facts), sizeof facts};
    }
  };
  struct Block : Memory {
    Bytes bytes;
    Address address() const override { return reinterpret_cast<Address>(bytes.data()); }
  };
  struct Side {
    double seconds = 1e-3;
    int runs = 0;
  };

  const DeviceInfo& info() const override { return info_; }
  bool observes() const override { return false; }
  std::unique_ptr<Module> load(const Binary& /*binary*/) override { return std::make_unique<Code>(); }
  std::unique_ptr<Memory> allocate(std::size_t size) override {
    auto block = std::make_unique<Block>();
    block->bytes.resize(size);
    return block;
  }
  std::unique_ptr<Memory> allocate_on_host(std::size_t size) override {
    pinned += size;
    return allocate(size);
  }
  std::unique_ptr<Memory> map(std::span<const Span> /*spans*/) override { return nullptr; }
  void write(Address to, const void* from, std::size_t size) override { std::memcpy(at(to), from, size); }
  void read(void* to, Address from, std::size_t size) override { std::memcpy(to, at(from), size); }
  void copy(Address to, Address from, std::size_t size) override { write(to, at(from), size); }
  void fill(Address to, std::uint8_t byte, std::size_t size) override { std::memset(at(to), byte, size); }
  bool equal(Address a, Address b, std::size_t size) override { return std::memcmp(at(a), at(b), size) == 0; }
  Execution run(std::span<const Launch> launches, const RunOptions& /*options*/) override {
    Side& side = launches[0].module == &variant_code ? variant : original;
    ++side.runs;
    return {.seconds = side.seconds};
  }

  Code variant_code;
  std::size_t pinned = 0;
  Side original;
  Side variant;

 private:
  static void* at(Address address) { return reinterpret_cast<void*>(address); }

  DeviceInfo info_{.measured = false, .memory = std::size_t{1} << 30};
};

TEST(Stopwatch, SpendsLittleOnAClearLoserUnlessTheClockHasFallen) {
  const TempFolder folder;
  const Job job{.mep = scale_mep(folder)};
  auto owned = std::make_unique<Clockwork>();
  Clockwork& gpu = *owned;
  Supervised device(std::move(owned), job.mep.workloads, [](const Step&) {});
  Snapshots snapshots(job.mep.snapshots, job.mep.workloads);
  Cases cases(device, job, snapshots, {{{.ok = true}}, {{}}});
  ASSERT_TRUE(cases.prepare(0));
  Stopwatch stopwatch(device, job, snapshots, cases);
  stopwatch.time_original();

  const Variant variant = parse_variant(tunable_scale);
  const Plan plan(job.mep.kernel, variant, config_of(64, 1), job.mep.workloads.at(0), device.info());
  const auto race = [&](double original, double ours) {
    gpu.original = {original};
    gpu.variant = {ours};
    const Module* code = &gpu.variant_code;
    const Timing timing = stopwatch.compare(std::array{&plan}, std::array{code}, 4, false).timing;
    EXPECT_DOUBLE_EQ(timing.speedup(), original / ours);
    return std::pair(gpu.original.runs, gpu.variant.runs);
  };
  EXPECT_EQ(race(1e-3, 5e-4), std::pair(1, 3));
  EXPECT_GE(race(1e-3, 2e-4).first, 3);
  EXPECT_GE(race(3e-3, 6e-4).first, 3);
}

TEST(Cases, PinnedMemoryIsReplayedAsPinned) {
  const TempFolder folder;
  Job job{.mep = scale_mep(folder)};
  Allocation& buffer = job.mep.workloads.at(0).allocations.at(0);
  buffer.on_host = true;
  auto owned = std::make_unique<Clockwork>();
  const Clockwork& gpu = *owned;
  Supervised device(std::move(owned), job.mep.workloads, [](const Step&) {});
  Snapshots snapshots(job.mep.snapshots, job.mep.workloads);
  ASSERT_TRUE(Cases(device, job, snapshots, {{{.ok = true}}, {{}}}).prepare(0));
  EXPECT_GE(gpu.pinned, buffer.size);
}

TEST(Cases, AfterACrashTheLaterProbesAreTriedBeforeAnyIsBuilt) {
  const TempFolder folder;
  Job job{.mep = scale_mep(folder)};
  std::vector<std::string> steps;
  Supervised device(std::make_unique<Clockwork>(), job.mep.workloads,
                    [&](const Step& step) { steps.push_back(step.name); });
  Snapshots snapshots(job.mep.snapshots, job.mep.workloads);
  Cases cases(device, job, snapshots, {{{.ok = true}}, {{}}});
  const auto step = [&](std::size_t i) {
    return "the original on " + cases.all().at(i).workload().name + " (1)";
  };
  job.failed_steps = {step(2)};
  cases.scout();
  EXPECT_THAT(steps, testing::Contains(step(3)));
  EXPECT_THAT(steps, testing::Not(testing::Contains(step(1))));
  EXPECT_EQ(cases.all()[3].reference, nullptr);
}

TEST(GpuTurn, IsSharedExceptWithWhatIsTimed) {
  const TempFolder cache;
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  const auto is_free = [] { return FileLock(gpu_turn_file(), FileLock::Mode::try_once).held(); };
  {
    const GpuTurn one(GpuTurn::Kind::shared);
    const GpuTurn other(GpuTurn::Kind::shared);
    EXPECT_FALSE(is_free());
  }
  EXPECT_TRUE(is_free());
  SharedTurn kept;
  std::shared_ptr<void> use = kept.use();
  EXPECT_FALSE(is_free());
  use.reset();
  // This waits until it is given up.
  const GpuTurn timed;
  EXPECT_FALSE(is_free());
}

TEST(Compilers, GoOnAfterAFailureAndAnError) {
  const auto kernel = [](const std::string& backend, const std::string& body) {
    return Compilation{backend, {"__global__ void k(int* a) { " + body + " }", {"k"}}, {.arch = 90}};
  };
  Compilers compilers;
  EXPECT_THAT(compilers.start(kernel("emulator", "*a = unknown;")).get().log, HasSubstr("unknown"));
  EXPECT_THROW(compilers.start(kernel("abacus", "")).get(), Error);
  EXPECT_TRUE(compilers.start(kernel("emulator", "*a = 1;")).get().ok);
}

class Cache : public testing::Test {
 protected:
  fs::path root() const { return folder_.path(); }

  std::optional<std::string> key_of(const Program& program, int arch = 90,
                                    Compiler compiler = Compiler::quickest) const {
    return cache_key({.root = root(), .nvcc = root() / "bin/nvcc", .include_folders = {root() / "include"}},
                     program, arch, compiler);
  }

 private:
  TempFolder folder_;
};

TEST_F(Cache, TheKeyChangesWithAllThatTheCodeDependsOn) {
  Program program{.source = "#include <mma.h>\n #  include <lib/a.h> // \"b\"\n",
                  .flags = {.include_folders = {root() / "one", root() / "two"}}};
  write_files(root(),
              {{"two/lib/a.h", "#include \"../../b.h\"\n#if __has_include(<c.h>)\n#include <lib/a.h>"}});
  std::set<std::string> keys = {key_of(program).value()};
  const auto is_new = [&](const std::optional<std::string>& key) { return keys.insert(key.value()).second; };
  write_file(root() / "one/unused.h", "");
  EXPECT_FALSE(is_new(key_of(program)));
  for (const char* file : {"b.h", "one/c.h", "one/lib/a.h", "two/lib/a.h", "include/mma.h", "bin/nvcc"}) {
    write_file(root() / file, "// new");
    EXPECT_TRUE(is_new(key_of(program))) << file;
  }
  EXPECT_TRUE(is_new(key_of(program, 80)));
  EXPECT_TRUE(is_new(key_of(program, 90, Compiler::project)));
  for (auto* words : {&program.entries, &program.globals, &program.flags.options}) {
    words->emplace_back("more");
    EXPECT_TRUE(is_new(key_of(program)));
  }
  program.source += "int more;";
  EXPECT_TRUE(is_new(key_of(program)));
  write_file(root() / "one/lib/a.h", "#include CONFIG_HEADER");
  EXPECT_FALSE(key_of(program));
}

TEST_F(Cache, GivesBackWhatWasStoredUnlessItIsDamaged) {
  const CodeCache cache(root());
  const std::string key = digest("program");
  const Binary stored{.ok = true, .log = "a\nb", .image = {"\0elf\0", 5}, .entries = {"f", "g"}};
  EXPECT_FALSE(cache.find(key));
  cache.store(key, stored);
  const Binary found = cache.find(key).value();
  EXPECT_EQ(std::tie(found.ok, found.log, found.image, found.entries, found.globals),
            std::tie(stored.ok, stored.log, stored.image, stored.entries, stored.globals));

  const auto [name, bytes] = *files_under(root()).begin();
  for (const std::string& damaged :
       {bytes.substr(0, bytes.size() - 1), replace_all(bytes, "elf", "ELF"), {}}) {
    write_file(root() / name, damaged);
    EXPECT_FALSE(cache.find(key));
  }
  const CodeCache unwritable(root() / name / "below a file");
  unwritable.store(key, stored);
  EXPECT_FALSE(unwritable.find(key));
}

TEST_F(Cache, ServesTheCudaCompilers) {
  const auto compile = backend_named("cuda").compile;
  if (compile == nullptr || !find_toolkit()) {
    GTEST_SKIP() << "there is no CUDA Toolkit";
  }
  const std::string usual = environment_value("XDG_CACHE_HOME").value_or("");
  setenv("XDG_CACHE_HOME", root().c_str(), 1);
  const Program program{"__global__ void k(int* a) { *a = 1; }", {"k"}};
  Binary binary = compile(program, {.arch = 90}, Compiler::quickest);
  EXPECT_TRUE(binary.ok) << binary.log;
  const std::string key = cache_key(find_toolkit().value(), program, 90, Compiler::quickest).value();
  EXPECT_EQ(CodeCache().find(key).value_or(Binary()).image, binary.image);
  binary.image = "not compiled again";
  CodeCache().store(key, binary);
  const Binary again = compile(program, {.arch = 90}, Compiler::quickest);
  EXPECT_EQ(again.image, binary.image);
  EXPECT_EQ(again.registers, binary.registers);
  setenv("XDG_CACHE_HOME", usual.c_str(), 1);
}

TEST_F(Cache, DropsWhatWasUsedLongestAgo) {
  const CodeCache cache(root(), std::uintmax_t{256} * 2500);
  const Binary binary{.ok = true, .image = std::string(1000, 'x')};
  for (const auto& [key, age] : {std::pair("aa1", 2), {"aa2", 1}}) {
    cache.store(key, binary);
    fs::last_write_time(root() / "aa" / key, fs::file_time_type::clock::now() - std::chrono::hours(age));
  }
  EXPECT_TRUE(cache.find("aa1"));
  cache.store("aa3", binary);
  cache.store("aa4", {.ok = true, .image = std::string(3000, 'x')});
  EXPECT_THAT(files_under(root()), ElementsAre(testing::Key("aa/aa1"), testing::Key("aa/aa3")));
}

}  // namespace
}  // namespace kernhone
