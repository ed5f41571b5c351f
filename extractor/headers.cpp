#include "extractor/needs.hpp"

namespace kernhone {
namespace {

namespace stdlib = clang::tooling::stdlib;

// Both nvcc and NVRTC know these, and the maths functions, with no #include.
const std::set<std::string_view> given_names = {"size_t", "ptrdiff_t", "NULL",   "abs",   "labs",
                                                "llabs",  "memcpy",    "memset", "clock", "clock_t"};

// Each compiles alone, so it serves in place of the larger header that happened to bring it in.
const std::set<std::string_view> small_headers = {"assert.h",
                                                  "cooperative_groups.h",
                                                  "cooperative_groups/memcpy_async.h",
                                                  "cooperative_groups/reduce.h",
                                                  "cooperative_groups/scan.h",
                                                  "cuComplex.h",
                                                  "cuda_bf16.h",
                                                  "cuda_fp16.h",
                                                  "cuda_fp8.h",
                                                  "cuda_pipeline.h",
                                                  "curand_kernel.h",
                                                  "float.h",
                                                  "hip/hip_cooperative_groups.h",
                                                  "hip/hip_fp16.h",
                                                  "hip/hip_runtime.h",
                                                  "limits.h",
                                                  "math.h",
                                                  "math_constants.h",
                                                  "mma.h",
                                                  "stdint.h",
                                                  "sys/types.h"};

std::string standard_header(std::string_view name, bool in_std) {
  const auto symbol =
      in_std ? stdlib::Symbol::named("std::", name) : stdlib::Symbol::named("", name, stdlib::Lang::C);
  const auto header = symbol ? symbol->header() : std::nullopt;
  return header ? header->name().str() : "";
}

std::string header_at(const Unit& unit, clang::SourceLocation location) {
  const auto chain = inclusions_of(unit, unit.sources.getFileID(unit.sources.getExpansionLoc(location)));
  // HIP's headers are made of CUDA's here, but not for hipcc.
  const auto is_hips = [](const Trace::Inclusion* each) {
    return each->name.substr(1).starts_with("hip/hip_");
  };
  for (const Trace::Inclusion* inclusion : std::ranges::any_of(chain, is_hips)
                                               ? std::span(std::ranges::find_if(chain, is_hips), chain.end())
                                               : chain) {
    const std::string name = inclusion->name.substr(1, inclusion->name.size() - 2);
    if (small_headers.contains(name)) {
      return "<" + name + ">";
    }
  }
  const bool written =
      !chain.empty() && unit.sources.getFileID(chain.back()->hash) != unit.preprocessor.getPredefinesFileID();
  return written ? "<" + chain.back()->name.substr(1, chain.back()->name.size() - 2) + ">" : "";
}

}  // namespace

bool is_maths_function(std::string_view name) { return standard_header(name, false) == "<math.h>"; }

std::vector<const Trace::Inclusion*> inclusions_of(const Unit& unit, clang::FileID file) {
  std::vector<const Trace::Inclusion*> chain;
  for (auto found = unit.trace.inclusions.find(file); found != unit.trace.inclusions.end();
       found = unit.trace.inclusions.find(unit.sources.getFileID(found->second.hash))) {
    chain.push_back(&found->second);
    if (unit.in_project(found->second.hash)) {
      break;
    }
  }
  return chain;
}

std::string header_of(const Unit& unit, const clang::NamedDecl& declaration, bool qualified) {
  const std::string_view name = name_of(declaration);
  const clang::DeclContext* owner = declaration.getDeclContext()->getRedeclContext();
  // Members and operators come with their class.
  if (name.empty() || !owner->isFileContext()) {
    return "";
  }
  const bool in_std = declaration.isInStdNamespace();
  const bool is_maths =
      declaration.getUnderlyingDecl()->getAsFunction() != nullptr && is_maths_function(name);
  if ((is_maths || given_names.contains(name)) && (owner->isTranslationUnit() || (in_std && !qualified))) {
    return "";
  }
  // std::abs has several homes, so the table of the standard library names none.
  const std::string header = in_std && name == "abs" ? "<cmath>" : standard_header(name, in_std);
  return !header.empty() && (in_std || owner->isTranslationUnit())
             ? header
             : header_at(unit, declaration.getLocation());
}

std::string header_of(const Unit& unit, const Macro& macro) {
  const std::string_view name = macro.name->getName();
  if (given_names.contains(name) || macro.info->getDefinitionLoc().isInvalid()) {
    return "";
  }
  const std::string header = standard_header(name, false);
  return header.empty() ? header_at(unit, macro.info->getDefinitionLoc()) : header;
}

}  // namespace kernhone
