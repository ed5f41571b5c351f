// Any text is a variant or is refused, and a variant that fits its kernel can be made into a program.

#include <cstdlib>

#include "kernel/program.hpp"
#include "support/error.hpp"
#include "tests/kernel/sample.hpp"

namespace kernhone {
namespace {

void use(const Expression& expression) {
  // A patch and its message print what was judged.
  if (parse_expression(print(expression)) != expression) {
    std::abort();
  }
  try {
    evaluate(expression, [](const std::string& name) { return name == "x" ? Value{4096, 4} : Value{1000}; });
  } catch (const ExpressionError&) {
    return;
  }
}

void use(std::string_view text) {
  static const Kernel kernel = sample_kernel();
  try {
    const Variant variant = parse_variant(text);
    for (const auto* expressions : {&variant.requirements, &variant.guards}) {
      for (const Expression& expression : *expressions) {
        use(expression);
      }
    }
    variant_program(kernel, kernel.instances[0], variant, default_config(variant));
    is_admissible(kernel.instances[0], variant, default_config(variant), {});
  } catch (const InputError&) {
    return;
  }
}

}  // namespace
}  // namespace kernhone

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  kernhone::use(std::string_view(reinterpret_cast<const char*>(data), size));
  return 0;
}
