#include <gmock/gmock.h>

#include <cstring>
#include <fstream>
#include <random>

#include "capture/capture.hpp"
#include "capture/recorder/camera.hpp"
#include "kernel/cuda_driver.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"
#include "tests/kernel/sample.hpp"

namespace kernhone {
namespace {

// The device's allocations, by address.
std::map<CUdeviceptr, std::string> memory;
std::size_t longest_copy = 0;

// The start of the one allocation that is in host memory.
constexpr CUdeviceptr pinned = CUdeviceptr{3} << 45;

CUresult get_attribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  for (const auto& [start, bytes] : memory) {
    if (address - start < bytes.size()) {
      if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
        *static_cast<CUmemorytype*>(value) = start == pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
      } else {
        *static_cast<std::uint64_t*>(value) =
            attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? bytes.size() : start;
      }
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult copy_to_host(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  const auto& [start, bytes] = *std::prev(memory.upper_bound(from));
  EXPECT_LE(from - start + size, bytes.size());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::memcpy(reinterpret_cast<void*>(to), bytes.data() + (from - start), size);
  longest_copy = std::max(longest_copy, size);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Driver::check(CUresult result, const char* doing) const { EXPECT_EQ(result, CUDA_SUCCESS) << doing; }

const Driver& driver() {
  static const Driver stand_in{
      .cuMemcpy = copy_to_host,
      .cuPointerGetAttribute = get_attribute,
      .cuStreamIsCapturing = [](CUstream, CUstreamCaptureStatus*) { return CUDA_SUCCESS; },
      .synchronize = [] { return CUDA_SUCCESS; }};
  return stand_in;
}

namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr CUdeviceptr first = CUdeviceptr{1} << 46;
constexpr CUdeviceptr second = first + (CUdeviceptr{1} << 32);
constexpr std::size_t mib = std::size_t{1} << 20;

std::string incompressible(std::size_t size) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes,
                        [random = std::mt19937(size)]() mutable { return static_cast<char>(random()); });
  return bytes;
}

// The kernel takes one pointer.
class Recorder : public testing::Test {
 protected:
  void wishes_for(TypeId parameter, const std::vector<Pick>& picks, std::uint64_t room = 1024 * mib) {
    kernel_.parameters = {{"x"}};
    kernel_.instances[0].slots = {{0, parameter}};
    kernel_.instances[0].globals.clear();
    targets_ = {{&kernel_, 0, "k", picks}};
    ask_for_launches(folder_.path(), targets_, room);
    camera_.emplace(folder_.path());
  }

  void launch(const std::function<void()>& work = [] {}) {
    CUdeviceptr pointer = first;
    void* parameter = &pointer;
    const recording::Call call{.symbol = "k", .geometry = {1, 1, 1, 1, 1, 1, 0}, .parameters = &parameter};
    camera_->before(call);
    work();
    camera_->after(call, true);
  }

  std::string snapshot(const std::string& name) const {
    std::ifstream file(folder_.path() / name, std::ios::binary);
    const Bytes bytes = expand(file, 64 * mib);
    return {bytes.begin(), bytes.end()};
  }

  Captured captured() const { return read_launches(folder_.path(), targets_, kernel_); }

  Kernel kernel_ = sample_kernel();
  std::vector<Target> targets_;
  TempFolder folder_;
  std::optional<recording::Camera> camera_;
};

TEST_F(Recorder, FollowsAPointerAtTheEndOfALargeBufferWithoutHoldingIt) {
  memory = {{first, std::string(40 * mib, '\0')}, {second, "abcdefgh"}};
  std::memcpy(&memory[first][40 * mib - sizeof second], &second, sizeof second);
  wishes_for(spans_type, {{0, 1, 1, 1}});
  launch([] { memory[second][0] = 'A'; });
  const std::vector<Allocation> allocations = captured().workloads.at(0).allocations;
  ASSERT_EQ(allocations.size(), 2U);
  EXPECT_LT(fs::file_size(folder_.path() / allocations[0].before), mib);
  EXPECT_EQ(allocations[0].after, allocations[0].before);
  EXPECT_TRUE(snapshot(allocations[0].before) == memory[first]);
  EXPECT_EQ(snapshot(allocations[1].before), "abcdefgh");
  EXPECT_EQ(snapshot(allocations[1].after), "Abcdefgh");
  EXPECT_EQ(longest_copy, 16 * mib);
}

TEST_F(Recorder, TakesThePicksAndTheFirstLaunchFromEachCallSite) {
  memory = {{first, "abcd"}};
  wishes_for(floats_type, {{2, 1, 6, 6}});
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(has_all_launches(folder_.path(), targets_), i > 2);
    launch();
  }
  for (int i = 0; i < 2; ++i) {
    launch();
  }
  EXPECT_THAT(captured().workloads,
              ElementsAre(Field(&Workload::name, "launch 3 of 6"), Field(&Workload::name, "launch 1 of 6"),
                          Field(&Workload::name, "launch 5 of 6")));
}

TEST_F(Recorder, KeepsRoomForTheLaunchToSearchOnAndNamesTheOneThatHadNone) {
  memory = {{first, incompressible(mib)}};
  wishes_for(floats_type, {{1, 1, 2, 2}, {0, 1, 0, 2}}, 3 * mib / 2);
  for (int i = 0; i < 2; ++i) {
    launch();
  }
  EXPECT_THAT(captured().workloads, ElementsAre(Field(&Workload::name, "launch 2 of 2")));
  EXPECT_THAT(captured().gaps, ElementsAre(HasSubstr("launch 1 of 2, as there is no room")));
  EXPECT_THAT(captured().failure, IsEmpty());
}

TEST_F(Recorder, KeepsRoomForOnlyTheHeaviestOfSeveralLaunchesToSearchOn) {
  memory = {{first, incompressible(mib)}};
  wishes_for(floats_type, {{0, 1, 1, 2}, {1, 5, 1, 2}}, 3 * mib / 2);
  for (int i = 0; i < 2; ++i) {
    launch();
  }
  EXPECT_THAT(captured().workloads, ElementsAre(Field(&Workload::name, "launch 2 of 2")));
}

TEST_F(Recorder, TellsPinnedHostMemoryFromTheDevices) {
  memory = {{first, std::string(2 * sizeof pinned, '\0')}, {pinned, "abcd"}};
  std::memcpy(&memory[first][sizeof pinned], &pinned, sizeof pinned);
  wishes_for(spans_type, {{0, 1, 1, 1}});
  launch();
  EXPECT_THAT(captured().workloads.at(0).allocations,
              ElementsAre(Field(&Allocation::on_host, false), Field(&Allocation::on_host, true)));
}

TEST_F(Recorder, WritesNothingPastItsRoom) {
  memory = {{first, incompressible(mib)}};
  wishes_for(floats_type, {{0, 1, 1, 1}}, mib / 2);
  launch();
  EXPECT_THAT(captured().failure, HasSubstr("raise --snapshot-gib"));
  for (const auto& file : fs::directory_iterator(folder_.path())) {
    EXPECT_THAT(file.path().extension(), testing::AnyOf(".json", ".claim", ".shot"));
  }
}

TEST_F(Recorder, TakesAGraphsNodeAfterTheGraphWithTheArgumentsThatItHasThen) {
  memory = {{first, "abcd"}, {second, "efgh"}};
  wishes_for(floats_type, {{1, 1, 2, 2}});
  CUdeviceptr pointer = first;
  void* parameter = &pointer;
  const recording::Call node{.symbol = "k", .geometry = {1, 1, 1, 1, 1, 1, 0}, .parameters = &parameter};
  camera_->saw_graph(nullptr, {node, {.symbol = "other"}});
  pointer = second;
  camera_->after_graph(nullptr, nullptr);
  camera_->saw_node(nullptr, node);
  camera_->after_graph(nullptr, nullptr);
  const std::vector<Workload> workloads = captured().workloads;
  ASSERT_THAT(workloads,
              ElementsAre(Field(&Workload::name, "launch 2 of 2"), Field(&Workload::name, "launch 1 of 2")));
  EXPECT_EQ(snapshot(workloads[0].allocations.at(0).before), "efgh");
  EXPECT_EQ(snapshot(workloads[1].allocations.at(0).before), "abcd");
  EXPECT_FALSE(workloads[0].has_result());
  EXPECT_THAT(captured().gaps, ElementsAre(HasSubstr("inside its CUDA graph")));
}

}  // namespace
}  // namespace kernhone
