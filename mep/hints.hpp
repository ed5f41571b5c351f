#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"
#include "support/files.hpp"

namespace kernhone {

// What a user or a model says about a launch. It wins over what the source says.
//
//     grid = [64, 64]
//     block = 256
//     shared = 1024
//     rows = 4096                                  # a scalar
//     mesh.spacing = 0.5                           # a field of a record, or a global by its name
//     x = { count = 4096 }                         # the elements behind a pointer
//     columns = { count = 65536, values = [0, 4095] }
//     offsets = { count = 4097, values = [0, 65536], ascending = true }
//
// A parameter that is itself called grid, block or shared is given as `arguments.grid`.
struct Hints {
  struct Argument {
    // For a scalar.
    std::optional<std::int64_t> integer;
    std::optional<double> real;
    // For a buffer: its elements, and the least and the greatest value in it.
    std::optional<std::uint64_t> count;
    std::optional<std::pair<double, double>> values;
    // Its integers rise evenly from the least value to the greatest, as the offsets of rows do.
    bool ascending = false;
  };

  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<std::uint32_t> shared;
  // By the paths of LaunchFacts::arguments, and by the names of globals.
  std::map<std::string, Argument> arguments;
};

// From the keys of one table. Throws InputError, naming the line, the key and what to write instead.
Hints parse_hints(std::string_view toml_text, std::string_view source_name, const Kernel& kernel);

// From the table [kernel."ID".workload]. There are none if the file or the table does not exist.
Hints hints_in_file(const fs::path& path, const Kernel& kernel);

}  // namespace kernhone
