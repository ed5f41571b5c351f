#include "extractor/uses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "support/text.hpp"

namespace kernhone {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr int float_digits = 24;
constexpr const char* precision_advice =
    "keep the original's types, literals and functions; only the user can permit lower precision";

bool is_one_of(std::string_view name, Names names) { return std::ranges::find(names, name) != names.end(); }

bool has_any(std::string_view text, Names parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

Use narrow(std::string_view format, int digits) {
  return {Use::Kind::narrow_type,
          fmt::format("it uses {}, a narrower floating-point type than the original uses", format),
          precision_advice, digits};
}

Use approximate(std::string_view what) {
  return {Use::Kind::approximate,
          fmt::format("it uses {}, which has lower precision than the original's arithmetic", what),
          precision_advice};
}

Use timer(std::string_view name) {
  return {Use::Kind::borrowed, fmt::format("it reads a clock ({})", name),
          "what a kernel does may not depend on time"};
}

void add_instruction(const std::string& word, std::vector<Use>& uses) {
  const std::vector<std::string> parts = split(word, '.');
  const auto has_part = [&](Names names) {
    return std::any_of(parts.begin() + 1, parts.end(),
                       [&](const std::string& part) { return is_one_of(part, names); });
  };
  if (has_part({"incbin", "include"})) {
    uses.push_back(
        {Use::Kind::forbidden, "its assembly includes a file", "a variant is one file of device code"});
  }
  if (parts.front().empty() &&
      has_part({"global", "extern", "const", "visible", "weak", "common", "section", "data"})) {
    uses.push_back({Use::Kind::borrowed, "its assembly declares a global variable or an outside symbol",
                    "keep no state between launches; `#pragma kernhone scratch` gives a buffer"});
  }
  if (has_any(word, {"%clock", "%globaltimer", "%pm", "rdtsc"})) {
    uses.push_back(timer(word.substr(word.find_first_not_of('%'))));
  }
  if (has_part({"approx", "ftz", "tf32"}) || (parts.front() == "div" && has_part({"full"}))) {
    uses.push_back(approximate(has_part({"tf32"}) ? "TF32" : "the approximate instruction " + word));
  }
  // Moving bits rounds nothing.
  if (!is_one_of(parts.front(), {"ld", "st", "mov", "shfl", "cp", "ldmatrix", "stmatrix"})) {
    constexpr std::pair<std::string_view, std::string_view> formats[] = {
        {"f32", "float"},     {"f16", "half"},      {"bf16", "nv_bfloat16"},
        {"e4m3", "__nv_fp8"}, {"e5m2", "__nv_fp8"}, {"e2m1", "__nv_fp8"}};
    for (const auto& [name, type] : formats) {
      if (has_part({name, std::string(name) + "x2"})) {
        uses.push_back(*use_of_type(type));
      }
    }
  }
}

}  // namespace

std::optional<Use> use_of_type(std::string_view name) {
  if (is_one_of(name, {"float", "float1", "float2", "float3", "float4", "float8", "float16", "_Float32",
                       "cuComplex", "cuFloatComplex"})) {
    return narrow("float", float_digits);
  }
  if (is_one_of(name,
                {"half", "half2", "__half", "__half2", "__half_raw", "__half2_raw", "_Float16", "__fp16"})) {
    return narrow("half", 11);
  }
  if (name == "__bf16" || name.starts_with("__nv_bfloat16") || name.starts_with("nv_bfloat16")) {
    return narrow("bfloat16", 8);
  }
  if (name.starts_with("__nv_fp8") || name.starts_with("__nv_fp6") || name.starts_with("__nv_fp4")) {
    return narrow("a format of 8 bits or fewer", 4);
  }
  return name == "tf32" ? std::optional(approximate("TF32")) : std::nullopt;
}

std::optional<Use> use_of_function(std::string_view name) {
  const bool is_builtin = name.starts_with("__");
  if (is_one_of(name, {"clock", "clock64", "system_clock", "steady_clock", "high_resolution_clock"}) ||
      (is_builtin && has_any(name, {"clock", "globaltimer", "cyclecounter", "steadycounter", "sreg_pm",
                                    "rdtsc", "s_memtime", "s_memrealtime"}))) {
    return timer(name);
  }
  if (name.starts_with("vstore") && contains(name, "_half")) {
    return use_of_type("half");
  }
  if (is_builtin && (contains(name, "tf32") || contains(name, "xf32"))) {
    return approximate("TF32");
  }
  if (is_one_of(name, {"__cosf", "__exp10f", "__exp2f", "__expf", "__fdividef", "__log10f", "__log2f",
                       "__logf", "__powf", "__sincosf", "__sinf", "__tanf", "__tanhf"}) ||
      name.ends_with("tanh_approx") || name.starts_with("native_") || name.starts_with("half_") ||
      is_one_of(name, {"fast_length", "fast_distance", "fast_normalize"}) ||
      name.starts_with("__ocml_native_") || name.starts_with("__builtin_amdgcn_rcp") ||
      name.starts_with("__builtin_amdgcn_rsq") || name.starts_with("__builtin_amdgcn_sqrt") ||
      name.starts_with("__builtin_amdgcn_exp") || name.starts_with("__builtin_amdgcn_log") ||
      name.starts_with("__builtin_amdgcn_sin") || name.starts_with("__builtin_amdgcn_cos") ||
      (is_builtin && has_any(name, {"approx", "__nv_fast_", "_ftz", "div_full"}))) {
    return approximate(fmt::format("the approximate intrinsic {}", name));
  }
  if (is_one_of(name, {"malloc", "free", "__nv_aligned_device_malloc"})) {
    return Use{Use::Kind::borrowed, "it uses the device's heap, which outlives the launch",
               "`#pragma kernhone scratch` gives a buffer"};
  }
  if (name.starts_with("cuda") && name.size() > 4 && std::isupper(static_cast<unsigned char>(name[4])) != 0 &&
      !has_any(name, {"GridDependency", "TriggerProgrammatic", "Object_t"})) {
    return Use{Use::Kind::borrowed,
               fmt::format("it calls the CUDA runtime ({}), as host code or a device-side launch does", name),
               "write device code only, and put launches in `#pragma kernhone launch` lines"};
  }
  return std::nullopt;
}

std::vector<Use> uses_in_assembly(std::string_view text) {
  std::vector<Use> uses;
  std::string word;
  for (const char letter : std::string(text) + " ") {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("._%:", {&letter, 1})) {
      word += letter;
    } else if (!word.empty()) {
      add_instruction(word, uses);
      word.clear();
    }
  }
  return uses;
}

std::optional<Use> use_of_literal(std::string_view spelling) {
  const std::string digits = replace_all(spelling, "'", "");
  const bool is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  const bool is_float =
      (digits.ends_with('f') || digits.ends_with('F')) && (!is_hexadecimal || has_any(digits, {"p", "P"}));
  if (!is_float ||
      std::strtod(digits.c_str(), nullptr) == static_cast<double>(std::strtof(digits.c_str(), nullptr))) {
    return std::nullopt;
  }
  return Use{Use::Kind::approximate,
             "it rounds a literal to float, a narrower floating-point type than the original uses",
             precision_advice, float_digits};
}

}  // namespace kernhone
