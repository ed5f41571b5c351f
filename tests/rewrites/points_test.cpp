#include "tests/rewrites/cases.hpp"

namespace kernhone::rewrites {
namespace {

using testing::HasSubstr;
using testing::Not;

const Call plane{{5, 5}, {16, 8}, {{"w", 76}, {"h", 39}, {"in", 76 * 39}, {"out", 76 * 39}}};
const std::vector<Call> planes = {plane, with(plane, {{"w", 31}, {"h", 5}}), with(plane, {{"w", 0}}),
                                  with_grid(plane, {3, 2})};

constexpr const char* stencil = R"(
__global__ void k(int w, int h, float* in, float* out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || x >= w - 1 || y >= h) return;
  const int at = y * w + x;
  // The first row has none above it.
  const float above = y > 0 ? in[at - w] : 0.0f;
  out[y * w + x] -= in[at - 1] - 2 * in[at] + in[at + 1] + above;  // in place
})";

TEST(Coarsening, KeepsTheBitsOfAStencil) { expect_right(stencil, planes, "several elements", Bits::same); }
TEST(Vectors, KeepTheBitsOfAStencil) { expect_right(stencil, planes, "vector loads", Bits::same); }

TEST(Coarsening, ServesAFlatIndexAndHelpers) {
  expect_right(R"(
__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ void scale(float* value, float by) { *value *= by; }
__global__ void k(int w, int h, float* in, float* out) {
  int i = thread_number();
  while (i < w * h) {
    scale(out + i, in[i / w * w]);
    i += gridDim.x * blockDim.x;
  }
})",
               {{{3}, {32}, plane.arguments}}, "several elements", Bits::same);
}

TEST(Coarsening, BoundsQuotientsAndClampedIndices) {
  expect_right(R"(
__global__ void k(int w, int h, float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int row = i / w, col = i % w;
  if (i < w * h) out[i] = in[row * w + min(col + 1, w - 1)] - in[max(row - 1, 0) * w + col];
})",
               {{{47}, {64}, plane.arguments}}, "restrict", Bits::same);
}

TEST(Coarsening, UpdatesAMatrixFromItsOwnPivotRow) {
  const Call call{{4, 8}, {16, 8}, {{"n", 60}, {"p", 3}, {"a", 3600}}};
  expect_right(R"(
__global__ void k(int n, int p, double* a) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  int r = blockIdx.y * blockDim.y + threadIdx.y;
  if (r > p && c > p && r < n && c < n) a[r * n + c] -= a[r * n + p] * a[p * n + c];
})",
               {call, with(call, {{"p", 41}}), with(call, {{"p", 59}}), with_grid(call, {2, 3})},
               "several elements", Bits::same);
}

TEST(Reshaping, SwapsIndicesThatDoNotCoalesce) {
  expect_right(R"(
__global__ void k(int w, int h, float* in, float* out) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  int x;
  x = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w) if (y < h) out[y * w + x] = 2 * in[y * w + x];
})",
               {with_grid(plane, {3, 10}), planes[3]}, "swap", Bits::same);
}

TEST(Reshaping, TakesABlockAndAThreadAsTwoIndices) {
  expect_right(R"(
__global__ void k(int w, int h, float* in, float* out) {
  int y = blockIdx.x;
  for (int x = threadIdx.x; x < w; x += blockDim.x) out[y * w + x] = in[y * w + x] + h;
})",
               {{{39}, {32}, plane.arguments}}, "several elements", Bits::same);
}

TEST(Reshaping, KeepsOutIndicesThatAnUnsignedTestRefuses) {
  expect_right(R"(
__global__ void k(unsigned n, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x - 2;
  if (i < n) out[i + 2] = 1;
})",
               {{{2}, {32}, {{"n", 50}, {"out", 64}}}}, "block shape", Bits::same);
}

TEST(Comparing, NoticesAPlantedFault) {
  const Kernel kernel = kernel_from(stencil);
  const Proposal right = proposals_for(kernel, plane).back();
  const auto planted = [&](std::string_view from, std::string_view to) {
    return difference(kernel, {.text = replace_all(right.text, from, to)}, extreme_configs(right)[0], planes,
                      true);
  };
  EXPECT_THAT(planted("+ above", "- above"), HasSubstr("out["));
  EXPECT_THAT(planted("min(h, grid.y * block.y)", "h"), HasSubstr("leaves alone"));
}

TEST(Atomics, GatherBinsAndTotalsPrivately) {
  const Call call{{12}, {64}, {{"n", 700}, {"keys", 700}, {"counts", 5000}, {"total", 2}}};
  expect_right(R"(
__global__ void k(int n, const int* keys, unsigned* counts, float* total) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    atomicAdd(&counts[keys[i] * 1100], 1);
    if (keys[i] > 1) atomicAdd(total + 1, keys[i]);
  }
})",
               {call, with_grid(call, {3})}, "private", Bits::regrouped);
}

TEST(Atomics, StayWhereTheirResultIsUsed) {
  EXPECT_EQ(offer(R"(
__global__ void k(int n, int* next, int* list) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) list[atomicAdd(next, 1)] = i;
})",
                  {{2}, {64}, {{"n", 100}, {"next", 1}, {"list", 100}}}, "private"),
            "");
}

constexpr const char* transpose = R"(
#define TILE 32
__global__ void k(int w, int h, const float* in, float* out) {
  __shared__ float tile[TILE][TILE];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  for (int r = 0; r < TILE; r += 8) tile[threadIdx.y + r][threadIdx.x] = in[(y + r) * w + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
  for (int r = 0; r < TILE; r += 8) out[(y + r) * h + x] = tile[threadIdx.x][threadIdx.y + r];
})";
const Call tiles{{2, 1}, {32, 8}, {{"w", 64}, {"h", 32}, {"in", 2048}, {"out", 2048}}};

TEST(Padding, LengthensRowsThatAreReadByColumn) { expect_right(transpose, {tiles}, "pad", Bits::same); }
TEST(Polishing, KeepsTheLaunchOfThreadsThatCooperate) {
  // The guards reckon with every `r` below TILE, so they hold only with room behind the arrays.
  const Call roomy = with(tiles, {{"in", 4096}, {"out", 4096}});
  expect_right(transpose, {roomy}, "restrict the pointers", Bits::same);
  EXPECT_THAT(offer(transpose, roomy, "restrict the pointers"),
              AllOf(HasSubstr("__launch_bounds__"), HasSubstr("tile[TILE][TILE + PAD")));
}

TEST(Padding, LeavesArraysThatAreAlsoUsedFlat) {
  EXPECT_EQ(offer(replace_all(transpose, "tile[threadIdx.y + r][threadIdx.x]",
                              "(&tile[0][0])[(threadIdx.y + r) * TILE + threadIdx.x]"),
                  tiles, "pad"),
            "");
}

TEST(Writing, KeepsCommentsAndIndentation) {
  const std::string text = offer(replace_all(stencil, "\n  ", "\n\t"), plane, "block shape");
  EXPECT_THAT(text, HasSubstr("\n\t\t// The first row has none above it.\n\t\tconst float above"));
  EXPECT_THAT(text, HasSubstr("+ above;  // in place\n\t}"));
}

TEST(Writing, IsTheSameForAFileFromWindows) {
  const std::string text = offer(stencil, plane, "several elements");
  EXPECT_NE(text, "");
  EXPECT_EQ(
      offer("\xEF\xBB\xBF// caf\xE9\r\n" + replace_all(stencil, "\n", "\r\n"), plane, "several elements"),
      text);
}

TEST(Writing, TakesNoneOfTheUsersNames) {
  const std::string source = "#define ITEMS 2\n#define item ITEMS\n" +
                             replace_all(replace_all(stencil, "2 *", "item *"), "above", "update");
  expect_right(source, {plane}, "several elements", Bits::same);
}

TEST(Writing, RestrictsNothingThatWasSeenToOverlap) {
  const Kernel kernel = kernel_from(stencil);
  Workload workload = workload_of(kernel, plane);
  workload.pointers[1].allocation = 0;
  const std::vector<Proposal> proposals = propose_rewrites(kernel, {&workload, 1}, large_gpu());
  ASSERT_FALSE(proposals.empty());
  for (const Proposal& proposal : proposals) {
    EXPECT_THAT(proposal.text, Not(HasSubstr("__restrict__")));
  }
}

TEST(Writing, AssumesNoSeparationThatALightLaunchBreaks) {
  const Kernel kernel = kernel_from(R"(
__global__ void k(int n, const int* at, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < n; j++) y[i] += x[at[j]];
})");
  std::vector<Workload> workloads(
      2, workload_of(kernel, {{1}, {64}, {{"n", 64}, {"at", 64}, {"x", 64}, {"y", 64}}}));
  workloads[0].launches = workloads[0].seconds = 1;
  const auto offered = [&] { return propose_rewrites(kernel, workloads, large_gpu()); };
  const auto assumes = testing::Contains(testing::Field(&Proposal::text, HasSubstr("Assumes that")));
  EXPECT_THAT(offered(), assumes);
  workloads[1].pointers[1].allocation = workloads[1].pointers[2].allocation;
  EXPECT_THAT(offered(), Not(assumes));
}

TEST(Frames, KeepAGridStrideLoopWhoseIterationsMeet) {
  const std::vector<Proposal> proposals = proposals_for(kernel_from(R"(
__global__ void k(int n, const float* x, float* out) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i % 64] += x[i];
})"),
                                                        {{1}, {64}, {{"n", 4096}, {"x", 4096}, {"out", 64}}});
  ASSERT_EQ(proposals.size(), 1U);
  EXPECT_THAT(proposals[0].text, HasSubstr("i += blockDim.x"));
}

TEST(Writing, LeavesBodiesWithConditionalCompilation) {
  EXPECT_EQ(
      offer(replace_all(stencil, "  const int at", "#ifdef SYNC\n  __syncthreads();\n#endif\n  const int at"),
            plane, ""),
      "");
}

}  // namespace
}  // namespace kernhone::rewrites
