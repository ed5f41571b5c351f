// Sparse: a flux along each edge of an unstructured mesh, scattered to its two nodes.
#include "harness.cuh"

struct Edge {
  int from, to;
};

__global__ void edge_flux(int count, const Edge* edges, const double* conductance, const double* potential,
                          double* residual) {
  int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= count) {
    return;
  }
  Edge edge = edges[e];
  double flux = conductance[e] * (potential[edge.to] - potential[edge.from]);
  atomicAdd(&residual[edge.from], flux);
  atomicAdd(&residual[edge.to], -flux);
}

int main() {
  const int nodes = SIZE(1 << 19, 512), count = 6 * nodes;
  std::vector<Edge> edges(count);
  for (int e = 0; e < count; e++) {
    edges[e] = {e / 6, (e / 6 + 1 + int(400 * uniform())) % nodes};
  }
  const auto conductance = random_values<double>(count, 0.5, 1.5);
  const auto potential = random_values<double>(nodes, 0, 1);
  Edge* d_edges = to_device(edges);
  double *d_conductance = to_device(conductance), *d_potential = to_device(potential);
  double* d_residual = zeros_on_device<double>(nodes);
  for (int r = 0; r < repeats; r++) {
    cudaMemset(d_residual, 0, nodes * sizeof(double));
    edge_flux<<<(count + 255) / 256, 256>>>(count, d_edges, d_conductance, d_potential, d_residual);
  }

  const auto residual = to_host(d_residual, nodes);
  std::vector<double> expected(nodes);
  for (int e = 0; e < count; e++) {
    const double flux = conductance[e] * (potential[edges[e].to] - potential[edges[e].from]);
    expected[edges[e].from] += flux;
    expected[edges[e].to] -= flux;
  }
  for (int node = 0; node < nodes; node++) {
    expect_near(residual[node], expected[node], 1e-12);
  }
}
