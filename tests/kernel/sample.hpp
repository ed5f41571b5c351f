#pragma once

#include "kernel/kernel.hpp"

namespace kernhone {

// The types of sample_kernel(), in order.
enum SampleType { int_type, float_type, floats_type, span_type, spans_type, ints_type, table_type };

// What the extractor makes of this source, without the wait for Clang.
inline Kernel sample_kernel() {
  Kernel kernel{.id = "scale", .name = "scale", .scope = {"ns"}, .parameters = {{"n"}, {"x"}, {"span"}}};
  kernel.source =
      "constexpr int TILE = 16;\n"
      "struct Span { int size; float* data; };\n"
      "namespace ns {\n"
      "__device__ float twice(float v) { return 2 * v; }\n"
      "__global__ void scale(int n, float* x, Span span) { x[n] = twice(*span.data); }\n"
      "}\n";
  for (const auto& [name, start] : {std::pair("scale", "__global__"), {"twice", "__device__"}}) {
    const std::size_t begin = kernel.source.find(start);
    kernel.functions.push_back({name, {begin, kernel.source.find('\n', begin)}});
  }
  kernel.instances = {
      {.signature = "ns::scale(int, float*, Span)",
       .expression = "ns::scale",
       .constants = {{"TILE", 16}},
       .slots = {{0, int_type}, {8, floats_type}, {16, span_type}},
       .types = {
           {TypeKind::signed_integer, "int", 4},
           {TypeKind::floating, "float", 4},
           {TypeKind::pointer, "float *", 8, float_type},
           {TypeKind::record, "Span", 16, no_type, 0, {{"size", 0, int_type}, {"data", 8, floats_type}}},
           {TypeKind::pointer, "Span *", 8, span_type},
           {TypeKind::pointer, "int *", 8, int_type},
           {TypeKind::array, "float[4]", 16, float_type, 4}}}};
  return kernel;
}

}  // namespace kernhone
