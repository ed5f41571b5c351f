#pragma kernhone when grid.x * block.x >= count
#pragma kernhone launch flux_runs<<<ceil_div(count, 64 * 16), 64>>>( \
    count, edges, conductance, potential, residual)
__global__ void flux_runs(int count, const Edge* edges, const double* conductance, const double* potential,
                          double* residual) {
  int first = 16 * (blockIdx.x * blockDim.x + threadIdx.x);
  for (int e = first; e < first + 16 && e < count; e++) {
    Edge edge = edges[e];
    double flux = conductance[e] * (potential[edge.to] - potential[edge.from]);
    atomicAdd(&residual[edge.from], flux);
    atomicAdd(&residual[edge.to], -flux);
  }
}
