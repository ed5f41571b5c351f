#pragma once

#include <vector>

// Takes `steps` implicit time steps from a plate at temperature 0, and returns the temperatures after each,
// one plate after another. A step solves
//
//     (I + rate * conduction + exchange) * next = current + heating
//
// by conjugate gradients.
std::vector<float> simulate(int width, int height, int steps, float rate, const std::vector<float>& exchange,
                            const std::vector<float>& heating);
