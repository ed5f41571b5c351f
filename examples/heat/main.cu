// A heated plate whose cells conduct to their neighbours and radiate to all the others.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <vector>

#include "solver.h"

constexpr int width = 48;
constexpr int height = 32;
constexpr int steps = 50;
constexpr float rate = 0.8f;
constexpr std::size_t cells = std::size_t{width} * height;

static double squared_distance(std::size_t cell, double column, double row) {
  const std::size_t cell_row = cell / width;
  const double across = static_cast<double>(cell % width) - column;
  const double down = static_cast<double>(cell_row) - row;
  return across * across + down * down;
}

// What one cell gains another loses, so each row sums to 0.
static std::vector<float> make_exchange() {
  std::vector<float> exchange(cells * cells);
  for (std::size_t from = 0; from < cells; from++) {
    const std::size_t row = from / width;
    double lost = 0;
    for (std::size_t to = 0; to < cells; to++) {
      const double squared =
          squared_distance(to, static_cast<double>(from % width), static_cast<double>(row));
      const float view = to == from ? 0.0f : static_cast<float>(0.05 / (16 + squared));
      exchange[from * cells + to] = -view;
      lost += view;
    }
    exchange[from * cells + from] = static_cast<float>(lost);
  }
  return exchange;
}

static std::vector<float> make_heating() {
  std::vector<float> heating(cells);
  for (std::size_t cell = 0; cell < cells; cell++) {
    const double burner = 4 * std::exp(-squared_distance(cell, 11, 9) / 12);
    const double cooler = 2 * std::exp(-squared_distance(cell, 37, 22) / 20);
    heating[cell] = static_cast<float>(burner - cooler);
  }
  return heating;
}

// How far `next` is from solving its step's equations, in double precision, relative to their right side.
static double residual_of(const float* current, const float* next, const std::vector<float>& exchange,
                          const std::vector<float>& heating) {
  double residual = 0;
  double size = 0;
  for (std::size_t cell = 0; cell < cells; cell++) {
    const double here = next[cell];
    double loss = 0;
    loss += cell % width > 0 ? here - next[cell - 1] : 0;
    loss += cell % width < width - 1 ? here - next[cell + 1] : 0;
    loss += cell >= width ? here - next[cell - width] : 0;
    loss += cell + width < cells ? here - next[cell + width] : 0;
    double left = here + rate * loss;
    for (std::size_t other = 0; other < cells; other++) {
      left += static_cast<double>(exchange[cell * cells + other]) * next[other];
    }
    const double right = static_cast<double>(current[cell]) + heating[cell];
    residual += (left - right) * (left - right);
    size += right * right;
  }
  return std::sqrt(residual / size);
}

static bool self_test(const std::vector<float>& history, const std::vector<float>& exchange,
                      const std::vector<float>& heating) {
  const std::vector<float> cold(cells);
  double worst = 0;
  for (int step = 0; step < steps; step++) {
    const float* next = &history[step * cells];
    const double residual = residual_of(step == 0 ? cold.data() : next - cells, next, exchange, heating);
    if (std::isnan(residual) || residual > 2e-5) {
      std::printf("self-test FAILED: step %d has a residual of %.1e\n", step, residual);
      return false;
    }
    worst = std::max(worst, residual);
  }
  std::printf("self-test passed: the largest residual is %.1e\n", worst);
  return true;
}

int main(int argc, char** argv) {
  const bool testing = argc == 2 && std::strcmp(argv[1], "--self-test") == 0;
  if (argc > 1 && !testing) {
    std::fprintf(stderr, "usage: %s [--self-test]\n", argv[0]);
    return 2;
  }
  const std::vector<float> exchange = make_exchange();
  const std::vector<float> heating = make_heating();
  const std::vector<float> history = simulate(width, height, steps, rate, exchange, heating);

  const auto range = std::minmax_element(history.end() - cells, history.end());
  std::printf("after %d steps, temperatures range from %.3f to %.3f\n", steps, *range.first, *range.second);
  return testing && !self_test(history, exchange, heating) ? 1 : 0;
}
