// Runs one of the two kernels through the JIT library, and checks it against a reference in double precision.
//
//     check attention.cu BATCH LENGTH [CONFIGURATIONS]
//     check rmsnorm.cu ROWS COLUMNS [CONFIGURATIONS]

#include <kernhone/jit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif

namespace {

namespace jit = kernhone::jit;

// Its error is of a few roundings to fp16, relative to the largest value of a row.
constexpr double tolerance = 2e-3;
// Of attention's rows, which take long on the host.
constexpr std::size_t most_checked = 4000;

void require(GPU(Error_t) status) {
  if (status != GPU(Success)) {
    throw std::runtime_error(GPU(GetErrorString)(status));
  }
}

// Random halves between -4 and 4, on the device and on the host.
class Array {
 public:
  explicit Array(std::size_t count) : bits_(count) {
    static std::mt19937 random(1);
    for (std::uint16_t& bits : bits_) {
      bits = static_cast<std::uint16_t>((random() & 0x83ff) | (13 + random() % 4) << 10);
    }
    require(GPU(Malloc)(&device_, 2 * count));
    require(GPU(Memcpy)(device_, bits_.data(), 2 * count, GPU(MemcpyHostToDevice)));
  }
  Array(const Array&) = delete;
  ~Array() { static_cast<void>(GPU(Free)(device_)); }

  void* device() const { return device_; }
  void fetch() { require(GPU(Memcpy)(bits_.data(), device_, 2 * bits_.size(), GPU(MemcpyDeviceToHost))); }

  double operator[](std::size_t index) const {
    const int exponent = bits_[index] >> 10 & 31;
    const int fraction = bits_[index] & 1023;
    const double size = exponent == 31
                            ? INFINITY
                            : std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    return bits_[index] >> 15 == 1 ? -size : size;
  }

 private:
  std::vector<std::uint16_t> bits_;
  void* device_ = nullptr;
};

double error_of(const Array& found, std::size_t first, const std::vector<double>& expected) {
  double error = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error = std::max(error, std::abs(found[first + i] - expected[i]));
    largest = std::max(largest, std::abs(expected[i]));
  }
  return error / largest;
}

void run(const jit::Call& call) {
#ifdef __HIP_PLATFORM_AMD__
  const jit::Stream stream = jit::Stream::hip();
#else
  const jit::Stream stream = jit::Stream::cuda();
#endif
  for (const auto& [name, value] : call.prepare(stream).configuration) {
    std::printf("%s=%ld ", name.c_str(), value);
  }
  call.launch(stream);
}

double check_attention(const jit::Kernel& kernel, std::size_t batch, std::size_t length) {
  constexpr std::size_t size = 128;
  const std::size_t rows = batch * 32 * length;
  const Array q(rows * size), k(rows / 4 * size), v(rows / 4 * size);
  Array out(rows * size);
  run(kernel.bind(batch, length, q.device(), k.device(), v.device(), out.device()));
  out.fetch();
  double error = 0;
  for (std::size_t row = 0; row < rows; row += rows / most_checked | 1) {
    const std::size_t first_key = row / length / 4 * length;
    std::vector<double> expected(size);
    double sum = 0;
    for (std::size_t key = first_key; key <= first_key + row % length; ++key) {
      double score = 0;
      for (std::size_t i = 0; i < size; ++i) {
        score += q[row * size + i] * k[key * size + i];
      }
      const double weight = std::exp(score / std::sqrt(size));
      sum += weight;
      for (std::size_t i = 0; i < size; ++i) {
        expected[i] += weight * v[key * size + i];
      }
    }
    std::transform(expected.begin(), expected.end(), expected.begin(),
                   [&](double value) { return value / sum; });
    error = std::max(error, error_of(out, row * size, expected));
  }
  return error;
}

double check_rmsnorm(const jit::Kernel& kernel, std::size_t rows, std::size_t columns) {
  constexpr float epsilon = 1e-6F;
  const Array x(rows * columns), weight(columns);
  Array y(rows * columns);
  run(kernel.bind(rows, columns, x.device(), weight.device(), y.device(), epsilon));
  y.fetch();
  double error = 0;
  for (std::size_t first = 0; first < rows * columns; first += columns) {
    double mean = 0;
    for (std::size_t i = 0; i < columns; ++i) {
      mean += x[first + i] * x[first + i] / static_cast<double>(columns);
    }
    std::vector<double> expected(columns);
    for (std::size_t i = 0; i < columns; ++i) {
      expected[i] = x[first + i] / std::sqrt(mean + epsilon) * weight[i];
    }
    error = std::max(error, error_of(y, first, expected));
  }
  return error;
}

}  // namespace

int main(int count, char** words) try {
  if (count != 4 && count != 5) {
    std::fputs(
        "usage: check attention.cu BATCH LENGTH [CONFIGURATIONS]\n       check rmsnorm.cu ROWS COLUMNS "
        "[CONFIGURATIONS]\n",
        stderr);
    return 2;
  }
  jit::Options options;
  options.configurations = count == 5 ? std::stoul(words[4]) : options.configurations;
  options.on_miss = options.configurations > 0 ? jit::Miss::tune : jit::Miss::nearest;
  options.log = [](const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); };
  const std::string file = words[1];
  const auto check = file.find("attention.cu") != file.npos ? check_attention : check_rmsnorm;
  const double error = check(jit::Kernel(file, options), std::stoul(words[2]), std::stoul(words[3]));
  std::printf("%s: the largest error is %.1e of a row's largest value\n",
              error <= tolerance ? "right" : "WRONG", error);
  return error <= tolerance ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
