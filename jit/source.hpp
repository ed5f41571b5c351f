#pragma once

#include "jit/entry.hpp"
#include "kernel/program.hpp"
#include "replay/lanes.hpp"
#include "support/files.hpp"

namespace kernhone::jit {

// A configuration, or nothing for the original kernel of a variant that has one.
using Setting = std::optional<Config>;

std::string setting_text(const Setting& setting);

// What a Source is read from.
struct Origin {
  std::string file;
  std::vector<std::string> compiler_options;
  std::string instance;
};

// What an expression may name among a launch's argument bytes: a parameter, a field, or the original launch.
struct Part {
  std::string name;
  Lane lane;
  // For a pointer.
  TypeId element = no_type;
  std::size_t element_size = 0;
};

// A file of the variant form. One with an `entry` line gets a made-up Kernel, so that both kinds are alike.
struct Source {
  Origin origin;
  kernhone::Kernel kernel;
  Instance instance;
  Variant variant;
  JitLines lines;
  std::vector<Part> parts;
  // The integers among them on which the plan, the buffers' extents or the shape depend.
  std::vector<Part> sizes;
  // The parameters come first, and then the original launch, if there is one.
  std::size_t parameter_bytes = 0;
  std::size_t argument_bytes = 0;
  // Of the text, its includes and the options. It is the same wherever the files lie.
  std::string key;

  bool has_original() const { return lines.entry.empty(); }
  // What all others are validated against.
  Setting reference() const { return has_original() ? Setting() : default_config(variant); }
  // Whether it is a point of the space, or the reference.
  bool offers(const Setting& setting) const;
  // Null if there is none of that name.
  const Part* part(std::string_view name) const;
  std::optional<Value> value_in(const Bytes& arguments, std::string_view name) const;
  std::vector<std::int64_t> shape_of(const Bytes& arguments) const;
  // "rows=512, cols=4096".
  std::string shape_text(const std::vector<std::int64_t>& shape) const;
};

// Throws InputError.
Source read_source(const Origin& origin);

}  // namespace kernhone::jit
