#include "extractor/parse.hpp"

#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/PreprocessorOptions.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using clang::SourceLocation;

bool is_project_location(const clang::SourceManager& sources, SourceLocation location) {
  return location.isValid() && !sources.isInSystemHeader(sources.getExpansionLoc(location));
}

class ErrorRecorder : public clang::DiagnosticConsumer {
 public:
  explicit ErrorRecorder(Trace& trace) : trace_(trace) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level >= clang::DiagnosticsEngine::Error) {
      llvm::SmallString<128> message;
      diagnostic.FormatDiagnostic(message);
      trace_.errors.push_back({diagnostic.getLocation(), message.str().str()});
    }
  }

 private:
  Trace& trace_;
};

class PathRecorder : public llvm::vfs::ProxyFileSystem {
 public:
  explicit PathRecorder(Trace& trace) : ProxyFileSystem(llvm::vfs::getRealFileSystem()), trace_(trace) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    trace_.paths.insert(path.str());
    return ProxyFileSystem::status(path);
  }

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    trace_.paths.insert(path.str());
    return ProxyFileSystem::openFileForRead(path);
  }

 private:
  Trace& trace_;
};

class Tracer : public clang::PPCallbacks {
 public:
  Tracer(clang::Preprocessor& preprocessor, Trace& trace, bool as_nvcc)
      : preprocessor_(preprocessor),
        sources_(preprocessor.getSourceManager()),
        trace_(trace),
        as_nvcc_(as_nvcc) {}

  // A missing header would be a fatal error, after which Clang instantiates no template.
  bool FileNotFound(llvm::StringRef name) override {
    trace_.missing_headers.push_back(name.str());
    return true;
  }

  void InclusionDirective(SourceLocation hash, const clang::Token&, llvm::StringRef name, bool angled,
                          clang::CharSourceRange, clang::OptionalFileEntryRef, llvm::StringRef folder,
                          llvm::StringRef, const clang::Module*, bool,
                          clang::SrcMgr::CharacteristicKind) override {
    entering_ = {hash, angled ? "<" + name.str() + ">" : '"' + name.str() + '"', folder.str()};
  }

  void FileChanged(SourceLocation at, FileChangeReason reason, clang::SrcMgr::CharacteristicKind kind,
                   clang::FileID) override {
    if (reason == EnterFile && entering_.hash.isValid() &&
        sources_.getFileID(at) != sources_.getFileID(entering_.hash)) {
      trace_.inclusions.emplace(sources_.getFileID(at), entering_);
    }
    entering_ = {};
    show_nvcc(as_nvcc_ && kind == clang::SrcMgr::C_User, at);
  }

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& macro, clang::SourceRange,
                    const clang::MacroArgs*) override {
    note_use(name, macro);
  }
  void Defined(const clang::Token& name, const clang::MacroDefinition& macro, clang::SourceRange) override {
    note_use(name, macro);
  }
  void Ifdef(SourceLocation, const clang::Token& name, const clang::MacroDefinition& macro) override {
    note_use(name, macro);
  }
  void Ifndef(SourceLocation, const clang::Token& name, const clang::MacroDefinition& macro) override {
    note_use(name, macro);
  }

  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition& macro,
                      const clang::MacroDirective*) override {
    if (macro && is_project_location(sources_, name.getLocation())) {
      trace_.undefined.emplace(macro.getMacroInfo(), name.getLocation());
    }
  }

  void SourceRangeSkipped(clang::SourceRange range, SourceLocation) override {
    if (is_project_location(sources_, range.getBegin())) {
      trace_.skipped.push_back(range);
    }
  }

  void PragmaDirective(SourceLocation at, clang::PragmaIntroducerKind) override {
    if (is_project_location(sources_, at)) {
      trace_.pragmas.push_back(at);
    }
  }

 private:
  void note_use(const clang::Token& name, const clang::MacroDefinition& macro) {
    const clang::MacroInfo* info = macro.getMacroInfo();
    if (info != nullptr && (is_project_location(sources_, sources_.getSpellingLoc(name.getLocation())) ||
                            is_project_location(sources_, info->getDefinitionLoc()))) {
      const SourceLocation at = sources_.getExpansionLoc(name.getLocation());
      trace_.macro_uses[sources_.getFileID(at)].push_back({at, {name.getIdentifierInfo(), info}});
    }
  }

  // Projects hide their kernels behind __NVCC__, while libraries take it as leave to use nvcc's extensions.
  void show_nvcc(bool shown, SourceLocation at) {
    clang::IdentifierInfo* name = preprocessor_.getIdentifierInfo("__NVCC__");
    if (shown == name->hasMacroDefinition() || !as_nvcc_) {
      return;
    }
    if (shown) {
      clang::Token one;
      one.startToken();
      one.setKind(clang::tok::numeric_constant);
      preprocessor_.CreateString("1", one);
      clang::MacroInfo* info = preprocessor_.AllocateMacroInfo(one.getLocation());
      info->setDefinitionEndLoc(one.getLocation());
      info->setTokens({one}, preprocessor_.getPreprocessorAllocator());
      preprocessor_.appendDefMacroDirective(name, info, at);
    } else {
      preprocessor_.appendMacroDirective(
          name, new (preprocessor_.getPreprocessorAllocator()) clang::UndefMacroDirective(at));
    }
  }

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  Trace& trace_;
  bool as_nvcc_;
  Trace::Inclusion entering_;
};

// The newest that Clang knows and that is not newer than the project's.
int parsed_arch(int wanted) {
  for (const int known : {120, 100, 90, 89, 86, 80, 75, 70, 61}) {
    if (known <= wanted) {
      return known;
    }
  }
  return wanted == 0 ? 80 : 60;
}

class AttributeGiver : public clang::DynamicRecursiveASTVisitor {
 public:
  bool VisitFunctionDecl(clang::FunctionDecl* function) override {
    clang::ASTContext& context = function->getASTContext();
    if (function->hasAttr<clang::DeviceKernelAttr>()) {
      function->addAttr(clang::CUDAGlobalAttr::CreateImplicit(context));
    } else {
      function->addAttr(clang::CUDADeviceAttr::CreateImplicit(context));
    }
    return true;
  }

  bool VisitVarDecl(clang::VarDecl* variable) override {
    clang::ASTContext& context = variable->getASTContext();
    const clang::LangAS space = context.getBaseElementType(variable->getType()).getAddressSpace();
    if (space == clang::LangAS::opencl_local) {
      variable->addAttr(clang::CUDASharedAttr::CreateImplicit(context));
    } else if (space == clang::LangAS::opencl_global) {
      variable->addAttr(clang::CUDADeviceAttr::CreateImplicit(context));
    }
    return true;
  }
};

std::string preamble_file() { return (resource_folder() / "preamble.cl").string(); }

std::vector<std::string> opencl_arguments(const ParseJob& job) {
  const CompileOptions& options = job.options;
  std::vector<std::string> words = {
      "/usr/bin/clang",
      "-fsyntax-only",
      "-x",
      "cl",
      "--target=spir64",
      "-w",
      "-ferror-limit=0",
      "-fno-spell-checking",
      "-resource-dir",
      (resource_folder() / "clang").string(),
      "-include",
      preamble_file(),
      "-cl-std=" + (options.flags.standard.empty() ? "CL1.2" : options.flags.standard)};
  words.insert(words.end(), options.macros.begin(), options.macros.end());
  for (const std::string& folder : options.include_folders) {
    words.push_back("-I" + folder);
  }
  words.push_back(job.file);
  return words;
}

std::vector<std::string> clang_arguments(const ParseJob& job) {
  const CompileOptions& options = job.options;
  if (options.flags.language == Language::opencl) {
    return opencl_arguments(job);
  }
  const fs::path resources = resource_folder();
  // The toolkit's folders are given outright, as Clang finds them only in NVIDIA's own layout.
  // Version 17 of the ABI mangles templates as nvcc does.
  std::vector<std::string> words = {"/usr/bin/clang++",
                                    "-fsyntax-only",
                                    "-x",
                                    "cuda",
                                    "--cuda-device-only",
                                    "-nocudainc",
                                    "-nocudalib",
                                    "--cuda-path=" + resources.string(),
                                    "--cuda-feature=+ptx87",
                                    "-Xclang",
                                    "-target-sdk-version=12.8",
                                    "-fclang-abi-compat=17",
                                    "-w",
                                    "-ferror-limit=0",
                                    "-fno-spell-checking",
                                    "-Wno-c++11-narrowing",
                                    "-Wno-register",
                                    "-Wno-reserved-user-defined-literal",
                                    "-resource-dir",
                                    (resources / "clang").string(),
                                    fmt::format("--cuda-gpu-arch=sm_{}", parsed_arch(options.arch))};
  // The toolkit's headers need C++11, and nvcc compiles as the GNU dialect does.
  const std::string& standard = options.flags.standard;
  const bool too_old = standard.empty() || standard == "c++98" || standard == "c++03";
  words.push_back("-std=" + (too_old ? "gnu++17" : replace_all(standard, "c++", "gnu++")));
  if (options.relocatable) {
    words.emplace_back("-fgpu-rdc");
  }
  words.insert(words.end(), options.macros.begin(), options.macros.end());
  words.insert(words.end(), {"-isystem", hip_mapping_folder().string()});
  const auto add_folder = [&](const std::string& folder, bool system) {
    // HIP's own headers must come after those that make CUDA of it.
    system = system || fs::exists(fs::path(folder) / "hip/hip_version.h");
    // The project's own path to a toolkit must not mix that toolkit's headers with the ones in use.
    if (!fs::exists(fs::path(folder) / "cuda_runtime.h") &&
        !fs::exists(fs::path(folder) / "../cuda_runtime.h")) {
      words.insert(words.end(), {system ? "-isystem" : "-I", folder});
    }
  };
  for (const std::string& folder : options.include_folders) {
    add_folder(folder, false);
  }
  for (const std::string& folder : options.system_folders) {
    add_folder(folder, !is_within(fs::weakly_canonical(folder), job.root));
  }
  for (const fs::path& folder :
       job.toolkit ? job.toolkit->include_folders : std::vector{resources / "cuda"}) {
    words.insert(words.end(), {"-isystem", folder.string()});
  }
  words.insert(words.end(), {"-idirafter", (resources / "cuda/host").string()});
  words.insert(
      words.end(),
      {"-include",
       (resources / "cuda" / (job.toolkit ? "kernhone_toolkit.h" : "kernhone_builtins.h")).string()});
  if (platform_of(options.flags) == Language::hip) {
    const std::string target = options.amd_target.empty() ? "gfx90a" : options.amd_target;
    const bool is_narrow =
        target.size() > 6 && std::ranges::count(options.flags.options, "-mwavefrontsize64") == 0;
    words.insert(words.end(),
                 {"-D__" + target + "__", fmt::format("-D__AMDGCN_WAVEFRONT_SIZE={}", is_narrow ? 32 : 64),
                  "-include", (resources / "cuda/kernhone_amd.h").string()});
  }
  for (const std::string& file : options.forced_includes) {
    words.insert(words.end(), {"-include", file});
  }
  words.push_back(job.file);
  return words;
}

std::shared_ptr<clang::CompilerInvocation> invocation_of(const ParseJob& job, ErrorRecorder& recorder) {
  const std::vector<std::string> words = clang_arguments(job);
  std::vector<const char*> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words) {
    arguments.push_back(word.c_str());
  }
  clang::DiagnosticOptions diagnostic_options;
  clang::CreateInvocationOptions options;
  options.Diags = clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(),
                                                             diagnostic_options, &recorder, false);
  std::shared_ptr invocation = clang::createInvocation(arguments, options);
  if (invocation) {
    invocation->getFrontendOpts().DisableFree = false;
    const auto replace = [&](const std::string& file, const std::string& bytes) {
      invocation->getPreprocessorOpts().addRemappedFile(
          file, llvm::MemoryBuffer::getMemBufferCopy(bytes, file).release());
    };
    if (job.options.flags.language == Language::opencl) {
      replace(preamble_file(), job.preamble);
    }
    if (job.text) {
      replace(job.file, *job.text);
    }
    for (const auto& [file, bytes] : job.overlay) {
      replace(file, bytes);
    }
  }
  return invocation;
}

// The last comes first.
std::vector<const clang::DefMacroDirective*> definitions_of(const clang::Preprocessor& preprocessor,
                                                            const clang::IdentifierInfo* macro) {
  std::vector<const clang::DefMacroDirective*> definitions;
  for (const clang::MacroDirective* step = preprocessor.getLocalMacroDirectiveHistory(macro); step != nullptr;
       step = step->getPrevious()) {
    if (const auto* definition = llvm::dyn_cast<clang::DefMacroDirective>(step)) {
      definitions.push_back(definition);
    }
  }
  return definitions;
}

}  // namespace

void parse(const ParseJob& job, const std::function<void(const Unit&)>& use) {
  if (!fs::exists(resource_folder() / "clang/include/stddef.h")) {
    throw Error(fmt::format(
        "{}: Clang's headers are not there\n  install kernhone again, keeping bin and lib together",
        (resource_folder() / "clang").string()));
  }
  Trace trace;
  ErrorRecorder recorder(trace);
  const auto refusal = [&] {
    return InputError(
        fmt::format("{}: cannot parse it: {}\n  check the file and its compile command", job.file,
                    trace.errors.empty() ? "Clang gave no reason" : trace.errors.front().message));
  };
  const auto invocation = invocation_of(job, recorder);
  if (!invocation) {
    throw refusal();
  }
  clang::CompilerInstance compiler(invocation);
  compiler.createVirtualFileSystem(llvm::makeIntrusiveRefCnt<PathRecorder>(trace));
  compiler.createDiagnostics(&recorder, false);
  compiler.getDiagnostics().setFatalsAsError(true);
  clang::SyntaxOnlyAction action;
  if (!compiler.createTarget() ||
      !action.BeginSourceFile(compiler, compiler.getFrontendOpts().Inputs.front())) {
    throw refusal();
  }
  const auto end = [](clang::FrontendAction* begun) { begun->EndSourceFile(); };
  const std::unique_ptr<clang::FrontendAction, decltype(end)> ender(&action, end);

  clang::Preprocessor& preprocessor = compiler.getPreprocessor();
  const clang::SourceManager& sources = compiler.getSourceManager();
  preprocessor.addPPCallbacks(std::make_unique<Tracer>(
      preprocessor, trace, !job.options.by_clang && platform_of(job.options.flags) == Language::cuda));
  if (job.keep_tokens) {
    preprocessor.setTokenWatcher([&](const clang::Token& token) {
      if (!token.isAnnotation() &&
          sources.isWrittenInMainFile(sources.getExpansionLoc(token.getLocation()))) {
        trace.tokens.push_back(token);
      }
    });
  }
  llvm::consumeError(action.Execute());
  if (compiler.getLangOpts().OpenCL) {
    AttributeGiver().TraverseAST(compiler.getASTContext());
  }
  use(Unit{compiler.getASTContext(), preprocessor, sources, trace, job.options, job.root});
}

bool Unit::in_project(SourceLocation location) const { return is_project_location(sources, location); }

std::map<std::string, bool> Unit::project_macros() const {
  std::map<std::string, bool> macros;
  for (const auto& entry : preprocessor.macros()) {
    const llvm::StringRef name = entry.first->getName();
    const auto is_projects = [&](const clang::DefMacroDirective* definition) {
      // Some of the compiler's own are given as -D.
      return in_project(definition->getLocation()) &&
             !(name.starts_with("_") && sources.isWrittenInCommandLineFile(definition->getLocation()));
    };
    const auto definitions = definitions_of(preprocessor, entry.first);
    if (!definitions.empty() && std::ranges::all_of(definitions, is_projects)) {
      macros.emplace(name.str(), definitions.front()->getInfo()->isFunctionLike());
    }
  }
  return macros;
}

bool Unit::is_redefined(const std::string& macro) const {
  const auto definitions = definitions_of(preprocessor, preprocessor.getIdentifierInfo(macro));
  return std::ranges::adjacent_find(definitions, [&](const auto* later, const auto* earlier) {
           return !later->getInfo()->isIdenticalTo(*earlier->getInfo(), preprocessor, true);
         }) != definitions.end();
}

FileSpan Unit::span_of(clang::SourceRange range) const {
  const auto [file, begin] = sources.getDecomposedExpansionLoc(range.getBegin());
  const clang::CharSourceRange last =
      sources.getExpansionRange(range.getEnd().isValid() ? range.getEnd() : range.getBegin());
  const auto [last_file, end] = sources.getDecomposedLoc(last.getEnd());
  if (file.isInvalid() || last_file != file || end < begin) {
    return {file, {begin, begin}};
  }
  const unsigned length =
      last.isTokenRange() ? clang::Lexer::MeasureTokenLength(last.getEnd(), sources, context.getLangOpts())
                          : 0;
  return {file, {begin, std::size_t{end} + length}};
}

std::string_view Unit::bytes_of(clang::FileID file) const { return sources.getBufferData(file); }

std::string Unit::text_of(const FileSpan& span) const {
  return clean_text(span.bytes.in(bytes_of(span.file)));
}

SourceRange Unit::place_of(const FileSpan& span) const {
  const auto entry = sources.getFileEntryRefForID(span.file);
  const fs::path path = entry ? sources.getFileManager().getCanonicalName(*entry).str() : "";
  return {path.lexically_relative(root).string(), span.bytes,
          static_cast<int>(sources.getLineNumber(span.file, static_cast<unsigned>(span.bytes.begin)))};
}

std::string Unit::key_of(const clang::NamedDecl& declaration) const {
  const SourceRange place = place_of(span_of(declaration.getLocation()));
  return fmt::format("{}:{}:{}", place.file, place.bytes.begin, declaration.getQualifiedNameAsString());
}

bool is_host_only(const clang::FunctionDecl& function) {
  return !function.getASTContext().getLangOpts().OpenCL && !function.hasAttr<clang::CUDADeviceAttr>() &&
         !function.hasAttr<clang::CUDAGlobalAttr>() && !function.isConstexpr() && !function.isDefaulted() &&
         !clang::isLambdaCallOperator(&function);
}

const clang::FunctionDecl& as_written(const clang::FunctionDecl& function) {
  const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  const clang::FunctionDecl& written = pattern != nullptr ? *pattern : function;
  return written.getDefinition() != nullptr ? *written.getDefinition() : written;
}

}  // namespace kernhone
