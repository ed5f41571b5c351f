#pragma kernhone when grid.x * block.x >= nx
#pragma kernhone when grid.y * block.y >= ny
#pragma kernhone when disjoint(next, nx * ny, u, nx * ny) && disjoint(next, nx * ny, f, nx * ny)
#pragma kernhone launch jacobi_down<<<dim3(nx, ceil_div(ny, 128)), 128>>>(nx, ny, h2, u, f, next)
__global__ void jacobi_down(int nx, int ny, float h2, const float* u, const float* f, float* next) {
  int x = blockIdx.x;
  int y = blockIdx.y * blockDim.x + threadIdx.x;
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1) {
    int at = AT(x, y);
    next[at] = 0.25f * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] + h2 * f[at]);
  }
}
