#pragma once

#include "kernel/program.hpp"

// How the types of a plan's arguments are found out: see plan_facts_name.
namespace kernhone {

// The code inside those namespaces, the outermost first.
std::string in_scope(const std::vector<std::string>& scope, const std::string& code);

// What the names in a plan's template arguments stand for, at global scope.
std::map<std::string, std::string> meanings(const Instance& instance, const Config& config);

// The end of a Program. It has the compiler check each launch's arguments as it will in a patch, and write
// down plan_facts_name.
std::string plan_part(const Kernel& kernel, const Instance& instance, const Variant& variant,
                      const Program& program, const std::vector<std::string>& space, const Config& config);

// What that array holds for a parameter of this type.
std::uint32_t fact_of(const Type& type);

// OpenCL cannot read that array back from a module, and has no need to.
std::vector<std::uint32_t> opencl_facts(const Kernel& kernel, const Instance& instance,
                                        const Variant& variant);

}  // namespace kernhone
