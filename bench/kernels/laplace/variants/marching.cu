#pragma kernhone when grid.x * block.x >= box.ni - 2
#pragma kernhone when grid.y * block.y >= box.nj - 2
#pragma kernhone when disjoint(out, box.ni * box.nj * box.nk, u, box.ni * box.nj * box.nk)
#pragma kernhone launch laplace_march<<<dim3(ceil_div(box.nk, 32), box.nj), 32>>>(box, u, out)
__global__ void laplace_march(Box box, const double* u, double* out) {
  int k = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  int j = 1 + blockIdx.y;
  if (k >= box.nk - 1 || j >= box.nj - 1 || box.ni < 3) {
    return;
  }
  double behind = u[cell(box, 0, j, k)];
  double here = u[cell(box, 1, j, k)];
  for (int i = 1; i < box.ni - 1; i++) {
    int at = cell(box, i, j, k);
    double ahead = u[cell(box, i + 1, j, k)];
    out[at] = behind + ahead + u[at - box.nk] + u[at + box.nk] + u[at - 1] + u[at + 1] - 6.0 * here;
    behind = here;
    here = ahead;
  }
}
