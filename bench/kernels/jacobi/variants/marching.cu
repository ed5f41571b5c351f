#pragma kernhone when grid.x * block.x >= nx
#pragma kernhone when grid.y * block.y >= ny
#pragma kernhone when disjoint(next, nx * ny, u, nx * ny) && disjoint(next, nx * ny, f, nx * ny)
#pragma kernhone launch jacobi_march<<<ceil_div(nx, 32), 32>>>(nx, ny, h2, u, f, next)
__global__ void jacobi_march(int nx, int ny, float h2, const float* u, const float* f, float* next) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x == 0 || x >= nx - 1 || ny < 3) {
    return;
  }
  float above = u[AT(x, 0)];
  float here = u[AT(x, 1)];
  for (int y = 1; y < ny - 1; y++) {
    float below = u[AT(x, y + 1)];
    next[AT(x, y)] = 0.25f * (u[AT(x - 1, y)] + u[AT(x + 1, y)] + above + below + h2 * f[AT(x, y)]);
    above = here;
    here = below;
  }
}
