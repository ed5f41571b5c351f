#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/body.hpp"
#include "kernel/language.hpp"
#include "kernel/range.hpp"
#include "kernel/type.hpp"

namespace kernhone {

// How one translation unit is compiled, with launchers and option files resolved.
struct CompileCommand {
  // Absolute.
  std::string folder;
  std::string file;
  // The compiler first.
  std::vector<std::string> words;
  // For an OpenCL program: what the application puts in front of its source,
  std::string preamble;
  // and the Literal::start of the string in `file` that holds it, unless it is the whole file.
  std::optional<std::size_t> literal;
  // Bytes to read in place of these files', by absolute path. They are never stored.
  std::map<std::string, std::string> overlay;

  bool operator==(const CompileCommand&) const = default;
};

// The compiler in the command of an OpenCL program, which the application builds as it runs.
inline constexpr const char* opencl_compiler = "opencl";

// What of a compile command still matters once the source has been extracted.
struct Flags {
  // The project's own CUDA compiler as its command names it, or "" if there was no command.
  std::string compiler;
  // "c++17", or "" for the compiler's default.
  std::string standard;
  // Those that change device code, one word each, in nvcc's long spelling: "--use_fast_math",
  // "--fmad=false", "--maxrregcount=64". Never -D, -I, -O or an architecture.
  std::vector<std::string> options;
  // Absolute folders of libraries that the extracted source still includes, other than the toolkit's.
  std::vector<std::string> include_folders;
  // For OpenCL, `standard` is as in "CL1.2" and the options are clBuildProgram's.
  Language language = Language::cuda;
};

struct Parameter {
  // An unnamed parameter is called "argN".
  std::string name;
  // As written, macros kept, without a default value: "const REAL* __restrict__ a".
  std::string declaration;
  // As written, or "".
  std::string default_value;
};

struct TemplateArgument {
  std::string name;
  // Valid at global scope after the extracted source: "float", "ns::Cell", "4".
  std::string text;
  bool is_type = false;
};

// A __device__, __constant__ or __managed__ variable that the kernel can reach, and the host could write.
struct Global {
  // Valid at global scope, without anonymous namespaces: "ns::table".
  std::string name;
  TypeId type = no_type;
};

// One compiled form of a Kernel. A kernel that is no template has exactly one.
struct Instance {
  // plain_signature() of its mangled name, which is how a launch in a profile finds it.
  std::string signature;
  // Valid at global scope after the extracted source: "ns::step<float, 4>".
  std::string expression;
  std::vector<TemplateArgument> template_arguments;
  // The integers that a variant's expressions may name: template parameters, and the macros, enumerators
  // and constexpr variables of the extracted source, each by the name that reaches it from the kernel's
  // scope.
  std::map<std::string, std::int64_t> constants;
  std::vector<Slot> slots;
  std::vector<Global> globals;
  Types types;
};

// The start of the name of a lifted lambda's field that only keeps the closure's layout.
inline constexpr std::string_view unnamed_field = "kernhone_unused_";

// What else is known of a Function that is the `operator()` of a functor, or of a lambda lifted into one.
struct CallOperator {
  // Unqualified.
  std::string functor;
  // Where new helpers go: the start of the outermost declaration around it, in Kernel::source
  std::size_t preamble = 0;
  // and in the project.
  SourceRange surroundings;
  // Between the parentheses in the project. Empty if they cannot be edited.
  std::optional<SourceRange> parameters;
  bool is_lambda = false;
  // Whether host code does call it, where Function::on_host says that it could.
  bool called_on_host = false;
  // Whether the body is a macro's argument, and whether a comma would end that argument.
  bool in_macro = false;
  bool commas_split = false;
  // The variables that the body captures by naming them.
  std::vector<std::string> capturable;
};

// A function that the extracted source defines, and that a variant may define again.
struct Function {
  // Unqualified.
  std::string name;
  // The whole definition, from `template` or its first attribute to its closing brace, in Kernel::source
  TextRange extracted;
  // and in the project. Empty if it cannot be edited: a macro made it, or it is outside the project.
  std::optional<SourceRange> original;
  // Whether host code can call it too.
  bool on_host = false;
  // Whether a kernel other than this one reaches it, in the files that were parsed.
  bool shared = false;
  // If set, `original` is the body alone.
  std::optional<CallOperator> call;
};

// The parts of `callee<<<configuration>>>(arguments)`, in the file of the LaunchSite.
struct LaunchSyntax {
  // With its qualifiers and template arguments.
  TextRange callee;
  // Grid and block, then shared memory and stream where they are written.
  std::vector<TextRange> configuration;
  // From just after the opening parenthesis to just before the closing one.
  TextRange arguments;
  // If not "", the ranges are in this text instead, which does what the site does and can take its place: a
  // macro's use written out, or a call of cudaLaunchKernel as a `<<<>>>`.
  std::string written_out;
};

// What the source alone says about a launch: constants at the site and in its callers.
struct LaunchFacts {
  struct Argument {
    std::optional<std::int64_t> integer;
    std::optional<double> real;
    // For a pointer: the size of the allocation that it points to the start of,
    std::optional<std::uint64_t> bytes;
    // and a name for that allocation, equal for two arguments exactly when they are the same buffer.
    std::string buffer;
  };

  std::optional<std::array<std::uint32_t, 3>> grid;
  std::optional<std::array<std::uint32_t, 3>> block;
  std::optional<std::uint32_t> shared;
  // By parameter name, or by the path of a record parameter's leaf: "n", "mesh.cells".
  std::map<std::string, Argument> arguments;
  // How often the site runs, as far as the loops around it and around its callers have known bounds.
  double repeats = 1;
};

struct LaunchSite {
  // The whole launch expression, or the macro use that holds it.
  SourceRange range;
  // Empty if the launch cannot be rewritten, and then `obstacle` says why: the kernel's address is taken, it
  // is in device code.
  std::optional<LaunchSyntax> syntax;
  std::string obstacle;
  // An index into Kernel::instances, or -1 if it is not known.
  int instance = -1;
  // The declaration of the kernel that this site sees, if that is not the definition, with its semicolon.
  std::optional<SourceRange> declaration;
  // One for each set of constants that reaches the site. A loop's counter yields its first, middle and last
  // value.
  std::vector<LaunchFacts> facts;
  // Whether it launches an instance that Kernel::instances lacks, such as one for a lambda.
  bool launches_others = false;
  // For OpenCL, `syntax` holds only the callee, and `declaration` is that of the cl_kernel. These are the
  // callees that set its arguments.
  std::vector<TextRange> setters;
};

// What the kernel, with all that it calls, makes use of.
struct Features {
  // For x, y and z: whether it reads threadIdx or blockIdx along that axis.
  std::array<bool, 3> thread_axes{};
  std::array<bool, 3> block_axes{};
  bool atomics = false;
  bool barriers = false;
  bool shared_memory = false;
  bool warp_operations = false;
  bool assembly = false;
  // It treats floating-point bits as another type: a cast between pointers, a union, __float_as_int.
  bool reinterprets = false;
  // It goes through texture or surface objects.
  bool textures = false;
};

struct Kernel {
  std::string id;
  // Unqualified, and the named namespaces around it, outermost first.
  std::string name;
  std::vector<std::string> scope;
  // Where its name is written in its definition. The file is relative to the project's root.
  std::string file;
  int line = 0;
  // Whether other translation units cannot see it: it is static, or in an anonymous namespace.
  bool internal = false;
  // "template <typename T, int N>" as written, or "".
  std::string template_header;
  std::vector<Parameter> parameters;
  Flags flags;
  // A translation unit of its own, with LF line ends: this kernel and just what it depends on, as written.
  std::string source;
  // Every macro that the project defines where the kernel is compiled, whether `source` has it or not, and
  // whether it takes arguments.
  std::map<std::string, bool> project_macros;
  // Those of them that it defines in more than one way.
  std::set<std::string> redefined_macros;
  // The kernel itself comes first.
  std::vector<Function> functions;
  std::vector<Instance> instances;
  std::vector<LaunchSite> launches;
  Features features;
  Body body;
  // Set if it is one lambda or functor behind the generic kernel `name`: the type's name in `source`. Then
  // `file` and `line` are those of its `operator()`, and `body` is empty.
  std::string functor;
  // Why it has no source, or "". Its instances then have only their signatures.
  std::string obstacle;
  // As in its CompileCommand. If it is set, the functions' ranges are in the Literal's text.
  std::optional<std::size_t> literal;
};

// What the project's compiler builds for. HIP that nvcc compiles is CUDA to all but the source.
Language platform_of(const Flags& flags);

// For clBuildProgram.
std::string opencl_options(const Flags& flags);

// With its scope: "ns::step".
std::string qualified_name(const Kernel& kernel);

// The text of the kernel's own definition.
std::string_view definition_of(const Kernel& kernel);

// A named functor is both a Kernel and an instance of its generic kernel. This keeps the functors where they
// are all of those instances, and otherwise the generic kernel. One whose id is `preferred` always stays.
std::vector<Kernel> without_overlaps(std::vector<Kernel> kernels,
                                     const std::vector<std::string>& preferred = {});

}  // namespace kernhone
