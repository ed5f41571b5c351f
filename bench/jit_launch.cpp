// What a cached launch costs the host, beside cuLaunchKernel on the same kernel.
//
//     jit_launch examples/jit/rmsnorm.cu

#include <fmt/core.h>
#include <kernhone/jit.hpp>

#include <algorithm>
#include <array>
#include <chrono>

#include "devices/cuda/backend.hpp"
#include "devices/cuda/gpu.hpp"
#include "jit/program.hpp"
#include "kernel/cuda_driver.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Too few to fill the driver's queue, which would make the host wait for the GPU.
constexpr int batch = 200;
constexpr std::size_t batches = 201;

template <class Launch>
double microseconds_each(const Launch& launch) {
  driver().synchronize();
  const auto began = std::chrono::steady_clock::now();
  for (int i = 0; i < batch; ++i) {
    launch();
  }
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count() / batch;
}

void measure(const fs::path& example) {
  // With wide pieces by default, each launch has to test its three pointers.
  const TempFolder folder;
  const fs::path file = folder.path() / "rmsnorm.cu";
  write_file(file, replace_all(read_text(example), "WIDTH = 1, 4, 8", "WIDTH = 8"));
  const std::unique_ptr<Device> device = open_gpu();
  const jit::Source source = jit::read_source({file});
  const GpuModule module(cuda_backend().compile(jit::program_of(source, source.reference(), device->info()),
                                                device->info(), Compiler::quickest));
  const jit::Kernel kernel(file, {.on_miss = jit::Miss::nearest, .cache = folder.path() / "cache"});

  int rows = 1;
  int columns = 256;
  float epsilon = 1;
  const std::unique_ptr<Memory> memory = device->allocate(4096);
  Address x = memory->address();
  Address weight = x + 1024;
  Address y = x + 2048;
  std::array<void*, 6> arguments = {&rows, &columns, &x, &weight, &y, &epsilon};
  const jit::Call call = kernel.bind(rows, columns, x, weight, y, epsilon);
  std::array<std::vector<double>, 3> times;
  while (times[0].size() < batches) {
    times[0].push_back(microseconds_each([&] {
      driver().cuLaunchKernel(module.entry(0), 1, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr);
    }));
    times[1].push_back(microseconds_each([&] { call.launch(jit::Stream::cuda()); }));
    times[2].push_back(
        microseconds_each([&] { kernel.launch(jit::Stream::cuda(), rows, columns, x, weight, y, epsilon); }));
  }
  std::ranges::for_each(times, std::ranges::sort);
  fmt::print(
      "| Launch | Host time, µs |\n|---|--:|\n| `cuLaunchKernel` | {:.2f} |\n| `Call::launch` | {:.2f} |\n| "
      "`Kernel::launch` | {:.2f} |\n",
      times[0][batches / 2], times[1][batches / 2], times[2][batches / 2]);
}

}  // namespace
}  // namespace kernhone

int main(int count, char** words) { kernhone::measure(count > 1 ? words[1] : "examples/jit/rmsnorm.cu"); }
