#pragma once

#include "extractor/clang.hpp"
#include "extractor/options.hpp"
#include "kernel/range.hpp"
#include "kernel/toolkit.hpp"

namespace kernhone {

// Bytes of one inclusion of a file.
struct FileSpan {
  clang::FileID file;
  TextRange bytes;

  bool holds(const FileSpan& other) const {
    return file == other.file && bytes.begin <= other.bytes.begin && other.bytes.end <= bytes.end;
  }
};

struct Macro {
  const clang::IdentifierInfo* name = nullptr;
  const clang::MacroInfo* info = nullptr;
};

// What the preprocessor did, which the AST does not keep.
struct Trace {
  struct Inclusion {
    clang::SourceLocation hash;
    // With its brackets or quotes.
    std::string name;
    // The search folder in which it was found.
    std::string folder;
  };
  struct MacroUse {
    clang::SourceLocation at;
    Macro macro;
  };
  struct Complaint {
    clang::SourceLocation at;
    std::string message;
  };

  std::map<clang::FileID, Inclusion> inclusions;
  std::vector<std::string> missing_headers;
  // Expansions and tests, by the file they stand in. System headers' uses of their own macros are left out.
  std::map<clang::FileID, std::vector<MacroUse>> macro_uses;
  // Each #undef in the project.
  std::map<const clang::MacroInfo*, clang::SourceLocation> undefined;
  // In the project: branches not taken, and pragmas.
  std::vector<clang::SourceRange> skipped;
  std::vector<clang::SourceLocation> pragmas;
  std::vector<Complaint> errors;
  // Every file and folder that was looked for, whether it was there or not.
  std::set<std::string> paths;
  // The main file's tokens after expansion, if the job asks for them.
  std::vector<clang::Token> tokens;
};

// A translation unit as the device compiler sees it, so __CUDA_ARCH__ is defined for NVIDIA. It may hold
// errors. HIP is read as CUDA, and the declarations of OpenCL C are given the attributes that they would have
// in CUDA.
struct Unit {
  clang::ASTContext& context;
  clang::Preprocessor& preprocessor;
  const clang::SourceManager& sources;
  const Trace& trace;
  const CompileOptions& options;
  fs::path root;

  // Whether it is in a file that is no system header. Such a file may lie outside the root.
  bool in_project(clang::SourceLocation location) const;
  // Of the tokens from the range's first to its last, widened to whole macro uses.
  FileSpan span_of(clang::SourceRange range) const;
  std::string_view bytes_of(clang::FileID file) const;
  // With LF line ends.
  std::string text_of(const FileSpan& span) const;
  // The file is relative to the root, and starts with ".." if it lies outside.
  SourceRange place_of(const FileSpan& span) const;
  // As in Kernel: those of the project's files and of -D, at any point, unless a system header has them too.
  std::map<std::string, bool> project_macros() const;
  bool is_redefined(const std::string& macro) const;
  // The same for one declaration from whichever translation unit it is seen.
  std::string key_of(const clang::NamedDecl& declaration) const;
};

struct ParseJob {
  fs::path root;
  std::string file;
  // Parsed in place of the file's bytes.
  std::optional<std::string> text;
  // The same for any other file.
  std::map<std::string, std::string> overlay;
  // Parsed before them.
  std::string preamble;
  CompileOptions options;
  // With none, the headers in the resource folder stand in.
  std::optional<Toolkit> toolkit;
  bool keep_tokens = false;
};

// The Unit lives only during `use`. Throws InputError if Clang refuses the options or cannot open the file.
void parse(const ParseJob& job, const std::function<void(const Unit&)>& use);

// Whether only host code can call it.
bool is_host_only(const clang::FunctionDecl& function);

// "" for an operator, a constructor or an unnamed thing.
inline std::string_view name_of(const clang::NamedDecl& declaration) {
  return declaration.getIdentifier() != nullptr ? std::string_view(declaration.getName()) : "";
}

// The text that a function, or an instantiation of it, was made from.
const clang::FunctionDecl& as_written(const clang::FunctionDecl& function);

}  // namespace kernhone
