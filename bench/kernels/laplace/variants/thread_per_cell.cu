#pragma kernhone when grid.x * block.x >= box.ni - 2
#pragma kernhone when grid.y * block.y >= box.nj - 2
#pragma kernhone when disjoint(out, box.ni * box.nj * box.nk, u, box.ni * box.nj * box.nk)
#pragma kernhone launch laplace_cells<<<ceil_div(box.ni * box.nj * box.nk, 256), 256>>>(box, u, out)
__global__ void laplace_cells(Box box, const double* u, double* out) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  int plane = box.nj * box.nk;
  int i = at / plane;
  int j = at / box.nk % box.nj;
  int k = at % box.nk;
  if (i < 1 || i >= box.ni - 1 || j < 1 || j >= box.nj - 1 || k < 1 || k >= box.nk - 1) {
    return;
  }
  out[at] =
      u[at - plane] + u[at + plane] + u[at - box.nk] + u[at + box.nk] + u[at - 1] + u[at + 1] - 6.0 * u[at];
}
