#pragma kernhone when grid.x * block.x >= nx
#pragma kernhone when grid.y * block.y >= ny
#pragma kernhone when disjoint(next, nx * ny, u, nx * ny) && disjoint(next, nx * ny, f, nx * ny)
#pragma kernhone launch halo<<<dim3(ceil_div(nx, 32), ceil_div(ny, 8)), dim3(32, 8)>>>(nx, ny, h2, u, f, next)
__global__ void halo(int nx, int ny, float h2, const float* u, const float* f, float* next) {
  __shared__ float tile[10][34];
  int left = blockIdx.x * 32;
  int top = blockIdx.y * 8;
  for (int j = threadIdx.y; j < 10 && top + j < ny; j += 8) {
    for (int i = threadIdx.x; i < 34 && left + i < nx; i += 32) {
      tile[j][i] = u[AT(left + i, top + j)];
    }
  }
  __syncthreads();
  int i = threadIdx.x + 1;
  int j = threadIdx.y + 1;
  if (left + i < nx - 1 && top + j < ny - 1) {
    float around = tile[j][i - 1] + tile[j][i + 1] + tile[j - 1][i] + tile[j + 1][i];
    next[AT(left + i, top + j)] = 0.25f * (around + h2 * f[AT(left + i, top + j)]);
  }
}
