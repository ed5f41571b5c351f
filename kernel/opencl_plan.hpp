#pragma once

#include <vector>

#include "kernel/program.hpp"

namespace kernhone {

// An application sets a kernel's arguments one by one, so an OpenCL plan has one launch and no scratch. That
// launch passes the original's arguments in order, and may add integers.

// Throws InputError if the plan is not of that form, or asks for what a host cannot know.
void check_opencl_plan(const Kernel& kernel, const Variant& variant);

// The declarations of the parameters of a function that the variant defines, with a space after each token.
std::vector<std::string> parameters_of(const Variant& variant, const std::string& name);

// The types of the launched kernel's parameters that come after the original's.
std::vector<Type> added_parameters(const Kernel& kernel, const Variant& variant);

// Every name in its guards, its requirements and its launch's ranges and added arguments.
std::vector<std::string> names_in_opencl_plan(const Kernel& kernel, const Variant& variant);

}  // namespace kernhone
