#include "tests/rewrites/cases.hpp"

namespace kernhone::rewrites {
namespace {

using testing::HasSubstr;
using testing::Not;

const Call matrix_vector{{3}, {16}, {{"rows", 45}, {"cols", 300}, {"a", 45 * 300}, {"x", 300}, {"y", 45}}};
const std::vector<Call> matrix_vectors = {matrix_vector, with(matrix_vector, {{"rows", 7}, {"cols", 33}}),
                                          with(matrix_vector, {{"cols", 0}}), with_grid(matrix_vector, {2})};

constexpr const char* row_sums = R"(
__global__ void k(int rows, int cols, float* a, float* x, float* y) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < rows)
    for (int c = 0; c < cols; c++) y[r] += a[r * cols + c] * x[c];
})";

TEST(Teams, SumRowsIntoMemory) { expect_right(row_sums, matrix_vectors, "row's loop", Bits::regrouped); }
TEST(Registers, KeepTheSumAndItsBits) { expect_right(row_sums, matrix_vectors, "in a register", Bits::same); }

TEST(Teams, SeeThroughEarlyReturnsRowPointersAndTemplates) {
  expect_right(R"(
template <typename T>
__global__ void k(size_t rows, size_t cols, const T* a, const T* x, T* y) {
  const int bx = blockIdx.x, tx = threadIdx.x;
  const size_t r = bx * 16 + tx;
  if (r >= rows) return;
  const T* row = a + r * cols;
  T sum = y[r], squares = 0;
  for (size_t c = 0; c < cols; ++c) {
    sum = sum - row[c] * x[c];
    squares = fma(row[c], row[c], squares);
  }
  if (squares > 0) y[r] = sum / squares;
}
template __global__ void k<double>(size_t, size_t, const double*, const double*, double*);)",
               matrix_vectors, "row's loop", Bits::regrouped);
}

TEST(Teams, SumColumnsInAGridStrideLoopWithMacros) {
  expect_right(R"(
#define A(c, r) a[(c) * rows + (r)]
#define ADD(to, what) to = to + (what)
__global__ void k(int rows, int cols, float* a, float* x, float* y) {
  for (int r = threadIdx.x + blockDim.x * blockIdx.x; r < rows; r += blockDim.x * gridDim.x) {
    for (int c = 1; c <= cols - 1; c += 1) {
      if (x[c] > 0) { ADD(y[r], A(c, r)); }
    }
  }
})",
               matrix_vectors, "column's loop", Bits::regrouped);
}

TEST(Teams, ShareEveryLoopOfASoftmax) {
  expect_right(R"(
__global__ void k(int rows, int cols, float* a, float* x, float* y) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < rows && cols > 0) {
    float top = a[r * cols], low = top;
    for (int c = 1; c < cols; c++) {
      top = fmaxf(top, a[r * cols + c]);
      if (a[r * cols + c] < low) low = a[r * cols + c];
    }
    y[r] = 0;
    for (int c = 0; c < cols; c++) {
      a[r * cols + c] = expf(a[r * cols + c] - top) * fabsf(x[c]);
      y[r] += a[r * cols + c];
    }
    for (int c = 0; c < cols; c++) a[r * cols + c] /= y[r];
    y[r] += low;
  }
})",
               matrix_vectors, "row's loop", Bits::regrouped);
}

TEST(Teams, ProjectOutOfTheColumnsAfterAPivot) {
  const Call call{{3}, {16}, {{"rows", 70}, {"cols", 45}, {"pivot", 36}, {"a", 70 * 45}, {"dots", 45}}};
  expect_right(R"(
__global__ void k(int rows, int cols, int pivot, float* a, float* dots) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c <= pivot || c >= cols) return;
  float dot = 0;
  for (int r = 0; r < rows; r++) dot += a[r * cols + pivot] * a[r * cols + c];
  for (int r = 0; r < rows; r++) a[r * cols + c] -= dot * a[r * cols + pivot];
  dots[c] = dot;
})",
               {call, with(call, {{"pivot", 3}}), with(call, {{"pivot", 44}})}, "column's loop",
               Bits::regrouped);
}

TEST(Teams, HelpAKernelOfOneThread) {
  const Call call{{1}, {1}, {{"n", 3000}, {"v", 3000}, {"count", 1}}};
  expect_right(R"(
__global__ void k(int n, const int* v, int* count) {
  int found = 0;
  for (int i = 0; i < n; i++) if (v[i] > 1) found++;
  *count = found;
})",
               {call, with(call, {{"n", 5}})}, "row's loop", Bits::same);
}

TEST(Teams, ServeSparseRowsAndSayWhatTheyAssume) {
  constexpr const char* source = R"(
struct Matrix { int rows; const int* starts; const int* columns; const double* values; };
__global__ void k(Matrix m, const double* x, double* y) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= m.rows) return;
  int end = m.starts[r + 1];
  for (int at = m.starts[r]; at < end; at++) y[r] += m.values[at] * x[m.columns[at]];
})";
  const Call call{{1},
                  {8},
                  {{"m.rows", 5}, {"m.starts", 6}, {"m.columns", 90}, {"m.values", 90}, {"x", 5}, {"y", 5}},
                  {{"m.starts", {0, 3, 3, 70, 90, 90}}}};
  expect_right(source, {call}, "row's loop", Bits::regrouped);
  expect_right(source, {call}, "read-only", Bits::same);
  EXPECT_THAT(offer(source, call, "row's loop"), HasSubstr("Assumes that `y` does not overlap"));
}

const Call product{
    {5, 9}, {16, 8}, {{"m", 70}, {"n", 75}, {"p", 37}, {"a", 70 * 37}, {"b", 37 * 75}, {"c", 70 * 75}}};
const std::vector<Call> products = {product, with(product, {{"m", 9}, {"n", 33}, {"p", 5}}),
                                    with(product, {{"p", 0}}), with_grid(product, {3, 2})};

TEST(Tiles, KeepTheBitsOfAMatrixProduct) {
  expect_right(R"(
typedef float real;
__global__ void k(int m, int n, int p, real* a, real* b, real* c) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y, l;
  if (row < m && col < n) {
    c[row * n + col] *= 0.5f;
    for (l = 0; l < p; l++) c[row * n + col] += 1.5f * a[row * p + l] * b[l * n + col];
  }
})",
               products, "tile the contraction", Bits::same);
}

TEST(Tiles, TakeAnyCombinationOfTheOperands) {
  expect_right(R"(
__device__ int at(int row, int col, int width) { return row * width + col; }
__global__ void k(int m, int n, int p, const double* a, const double* b, double* c) {
  const unsigned j = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= m || j >= n) { return; }
  const int out = at(i, j, n);
  const double* point = &b[j * p];
  const double centre = a[i];
  double far = 0;
  for (int l = 0; l < p; ++l) {
    const double mine = a[at(l, i, m)] - centre;
    const double gap = mine - point[l];
    far = fmax(far, gap * gap + l);
  }
  c[out] = sqrt(far) - c[out];
})",
               {product, products[1], products[3]}, "tile the contraction", Bits::same);
}

TEST(Tiles, AddASumOfProductsSingly) {
  const Call square = with(product, {{"n", 70}, {"b", 70 * 37}, {"c", 70 * 70}});
  expect_right(R"(
__global__ void k(int m, int n, int p, float* a, float* b, float* c) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < m && j < n && j <= i) {
    float sum = 0;
    for (int l = 0; l < p; l++) sum += a[i * p + l] * b[j * p + l] + b[i * p + l] * a[j * p + l];
    c[i * n + j] = sum;
  }
})",
               {square, with_grid(square, {2, 9})}, "singly", Bits::regrouped);
}

constexpr const char* triangle = R"(
__global__ void k(int n, int length, int stride, const float* v, float* gram, float* marks) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  gram[i * stride + i] = -1;
  for (int j = 0; j < i; j++) {
    float dot = 0;
    for (int l = 0; l < length; l++) dot += v[i * length + l] * v[j * length + l];
    gram[i * stride + j] = dot;
    gram[j * stride + i] = -dot;
  }
  marks[i] = gram[i * stride];
})";
const Call gram{
    {5},
    {16},
    {{"n", 70}, {"length", 19}, {"stride", 72}, {"v", 70 * 19}, {"gram", 69 * 72 + 70}, {"marks", 70}}};

TEST(Lifting, TurnsATriangularLoopIntoTiles) {
  expect_right(triangle, {gram, with(gram, {{"n", 1}}), with_grid(gram, {2})}, "tile the contraction",
               Bits::same);
}

TEST(Lifting, GuardsThatRowsDoNotOverlap) {
  expect_right(triangle, {gram, with(gram, {{"n", 1}})}, "into the grid", Bits::same);
  EXPECT_THAT(offer(triangle, gram, "into the grid"), HasSubstr("when n <= stride"));
}

TEST(Recurrences, RunForwardsAndBackwards) {
  expect_right(R"(
__global__ void k(int rows, int cols, float* a, float* x, float* y) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < rows) {
    for (int c = 1; c < cols; c++) {
      int at = r * cols + c;
      a[r * cols + c] = a[at] * x[c] - 0.25f * a[r * cols + c - 1];
      y[r] = a[at];
    }
  }
})",
               matrix_vectors, "recurrence", Bits::same);
  expect_right(R"(
__global__ void k(int rows, int cols, float* a, float* x, float* y) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  int c;
  for (c = cols - 2; c >= 1; --c) a[c * rows + r] = (a[(c - 1) * rows + r] - 0.25f * a[(c + 1) * rows + r]) * x[c];
  y[r] = 1;
})",
               matrix_vectors, "recurrence", Bits::same);
}

// Each of these loops has an order that matters.
class Refusals : public testing::TestWithParam<const char*> {};

TEST_P(Refusals, LeaveTheLoopInOneThread) {
  const std::string source = std::string(R"(
__device__ void bump(float* p) { *p += 1; }
__global__ void k(int rows, int cols, float* a, float* x, float* y) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  float s = 0; int c, whole = 0; float* row = a + r * cols;
  )") + GetParam() + "\n  y[r] += s + whole;\n}";
  for (const Proposal& proposal : proposals_for(kernel_from(source), matrix_vector)) {
    EXPECT_THAT(proposal.strategy, Not(testing::AnyOf(HasSubstr("'s loop"), HasSubstr("grid"),
                                                      HasSubstr("several"), HasSubstr("tile"))));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Loops, Refusals,
    testing::Values(
        "for (c = 0; c < cols; c++) { s += row[c]; row[c] = s; }",
        "for (c = 1; c < cols; c++) row[c] += row[c - 1];",
        "for (c = 0; c < cols; c++) row[c] = row[cols - 1 - c];",
        "for (c = 0; c < cols; c++) row[c] /= row[0];", "for (c = 0; c < cols; c++) row[c / 2] += x[c];",
        "for (c = 0; c < cols; c++) row[(int)x[c]] = c;", "for (c = 0; c < cols; c++) s = 0.5f * s + row[c];",
        "for (c = 0; c < cols; c++) s = row[c] - s;", "for (c = 0; c < cols; c++) s = row[c];",
        "for (c = 0; c < cols; c++) y[r] = row[c];", "for (c = 0; c < cols; c++) whole += row[c];",
        "for (c = 0; c < cols; c++) if (row[c] > s) { s = row[c]; whole = c; }",
        "for (c = 0; c < cols; c++) { if (row[c] < 0) break; s += row[c]; }",
        "for (c = 0; c < cols; c++) { s += row[c]; c += row[c] > 0; }",
        "for (c = 0; c < cols; c++) s += row[c]; whole = c;", "for (c = 0; c < cols; c++) s += *row++;",
        "for (c = 0; c < cols; c++) bump(row);",
        "for (c = 0; c < cols; c++) { float& t = s; t = t * row[c] + 1; }",
        "for (c = 0; c < cols; c++) s += row[c] * threadIdx.x;",
        "for (c = 0; c < cols; c++) { s += row[c]; __syncthreads(); }"));

}  // namespace
}  // namespace kernhone::rewrites
