// The chances of getting from each state to each other in two steps.
__kernel void two_steps(int states, __global const float* one, __global float* two) {
  const int to = get_global_id(0);
  const int from = get_global_id(1);
  if (from < states && to < states) {
    two[from * states + to] = 0;
    for (int via = 0; via < states; ++via) {
      two[from * states + to] += one[from * states + via] * one[via * states + to];
    }
  }
}
