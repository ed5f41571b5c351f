#include "tests/hip/loaded_code.hpp"

#include <elf.h>

#include <cstring>

#include "devices/backends.hpp"
#include "kernel/symbol.hpp"
#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone::stand_in {
namespace {

template <class Value>
Value read_at(const char* place) {
  Value value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

// A bundle lists an offset, a size and a name for each target.
std::string_view code_object_in(const char* bundle) {
  const char* entry = bundle + std::strlen("__CLANG_OFFLOAD_BUNDLE__") + sizeof(std::uint64_t);
  for (auto left = read_at<std::uint64_t>(entry - sizeof(std::uint64_t)); left > 0; --left) {
    const auto sizes = read_at<std::array<std::uint64_t, 3>>(entry);
    entry += sizeof sizes + sizes[2];
    if (std::string_view(entry - sizes[2], sizes[2]).ends_with(device().info().amd_target)) {
      return {bundle + sizes[0], sizes[1]};
    }
  }
  throw Error("there is no code for this GPU");
}

struct Contents {
  Json kernels;
  std::vector<std::string> variables;
};

Contents contents_of(std::string_view code) {
  const char* elf = code.begin();
  const auto header = read_at<Elf64_Ehdr>(elf);
  const auto section = [&](std::size_t i) {
    return read_at<Elf64_Shdr>(elf + header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  Contents contents;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const char* start = elf + section(i).sh_offset;
    if (section(i).sh_type == SHT_NOTE) {
      const std::string_view report(start + sizeof(Elf64_Nhdr) + sizeof "AMDGPU\0",
                                    read_at<Elf64_Nhdr>(start).n_descsz);
      contents.kernels = Json::from_msgpack(report).at("amdhsa.kernels");
    }
    for (std::size_t at = 0; section(i).sh_type == SHT_DYNSYM && at < section(i).sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(start + at);
      const std::string name = elf + section(section(i).sh_link).sh_offset + symbol.st_name;
      const bool is_added = name.ends_with(".kd") || contains(name, "stand_in_") ||
                            name.starts_with("kernhone_entry_") || name.starts_with("kernhone_global_") ||
                            contains(name, "__hip") || contains(name, "__HIP");
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && !is_added) {
        contents.variables.push_back(name);
      }
    }
  }
  return contents;
}

std::string expression_of(const std::string& symbol) {
  const std::string signature = plain_signature(symbol);
  return replace_all(signature.substr(0, signature.find('(')), "void ", "");
}

// The emulator has neither the host's API nor the standard library.
std::string without_host_code(const std::string& source) {
  std::vector<Edit> edits;
  std::string head;
  std::size_t begin = 0;
  int depth = 0;
  for (const Token& token : tokenize(source)) {
    if (token.kind == Token::Kind::directive) {
      const bool is_standard = token.text.starts_with("#include <c") || token.text == "#include <vector>";
      edits.push_back({is_standard ? token.range : TextRange(), ""});
      continue;
    }
    begin = head.empty() ? token.range.begin : begin;
    head.append(depth == 0 ? token.text : "").append(" ");
    const bool opens_namespace = depth == 0 && token.text == "{" && head.starts_with("namespace");
    depth += static_cast<int>(token.text == "{" && !opens_namespace) -
             static_cast<int>(token.text == "}" && depth > 0);
    if (depth == 0 && contains("{};", token.text)) {
      if (contains(head, "(") && !contains(head, "__global__") && !contains(head, "__device__") &&
          !contains(head, "constexpr")) {
        edits.push_back({{begin, token.range.end}, ""});
      }
      head.clear();
    }
  }
  return apply_edits(source, edits);
}

}  // namespace

Device& device() {
  static Device& never_destroyed = *backend_named("emulator").open({.target_gpu = "mi50"}).release();
  return never_destroyed;
}

LoadedCode::LoadedCode(const void* bundle, bool is_application) {
  constexpr std::string_view mark = "<source ";
  const std::string_view code = code_object_in(static_cast<const char*>(bundle));
  const std::string_view path = code.substr(code.find(mark) + mark.size());
  const std::string source = read_file(path.substr(0, path.find('>')));
  const Contents contents = contents_of(code);

  Program program{
      .source = is_application
                    ? without_host_code(source)
                    : source.substr(0, source.find("extern \"C\" { __device__ void* kernhone_entry_")),
      .flags = {.language = Language::hip}};
  // In an application's process, the emulator cannot find kernhone's own files.
  program.source = replace_all(program.source, "<hip/hip_runtime.h>",
                               "\"" KERNHONE_SOURCE_DIR "/extractor/hip/hip/hip_runtime.h\"");
  for (const Json& kernel : contents.kernels) {
    Function& function = functions[kernel.at(".name")] = {this,
                                                          program.entries.size(),
                                                          {},
                                                          kernel.at(".max_flat_workgroup_size"),
                                                          kernel.at(".group_segment_fixed_size")};
    for (const Json& argument : kernel.value(".args", Json::array())) {
      if (!argument.at(".value_kind").get<std::string>().starts_with("hidden")) {
        function.argument_sizes.push_back(argument.at(".size"));
      }
    }
    program.entries.push_back(expression_of(kernel.at(".name")));
  }
  std::ranges::transform(contents.variables, std::back_inserter(program.globals), expression_of);
  const Binary binary = backend_named("emulator").compile(program, device().info(), Compiler::quickest);
  if (!binary.ok) {
    throw Error(binary.log);
  }
  module = device().load(binary);
  for (std::size_t i = 0; i < contents.variables.size(); ++i) {
    variables[contents.variables[i]] = module->global(i);
  }
}

}  // namespace kernhone::stand_in
