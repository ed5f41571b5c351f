# Defines clang_libraries, and copies the headers that Clang needs at run time into the resource folder.
# Clang's own CMake package is not used: Debian's links the shared libLLVM, which users' machines lack.
find_path(CLANG_PREFIX include/clang/Driver/CreateInvocationFromArgs.h
          HINTS ${CMAKE_PREFIX_PATH} ENV CONDA_PREFIX PATHS /usr/lib/llvm-22 /usr/lib64/llvm22 /usr/local /usr
          DOC "Where Clang 22's include and lib folders are")
set(clang_headers ${CLANG_PREFIX}/lib/clang/22/include)
if(NOT CLANG_PREFIX OR NOT EXISTS ${clang_headers}/stddef.h)
  message(FATAL_ERROR "Clang 22's libraries were not found. Install libclang-22-dev and llvm-22-dev (Debian) or "
                      "clangdev=22 and llvmdev=22 (conda-forge), or set CLANG_PREFIX.")
endif()

# Only the members that are used are linked. The archives refer to each other, so they form one group.
set(archives "")
foreach(name clangToolingInclusionsStdlib clangFrontend clangDriver clangOptions clangParse clangSerialization
             clangSema clangAPINotes clangEdit clangAnalysisLifetimeSafety clangAnalysis clangASTMatchers clangAST
             clangLex clangBasic clangSupport LLVMFrontendOpenMP LLVMFrontendOffloading LLVMFrontendAtomic
             LLVMFrontendDirective LLVMFrontendDriver LLVMFrontendHLSL LLVMWindowsDriver LLVMOption LLVMPlugins
             LLVMScalarOpts LLVMTransformUtils LLVMAnalysis LLVMProfileData LLVMSymbolize LLVMDebugInfoDWARF
             LLVMDebugInfoDWARFLowLevel LLVMObjectYAML LLVMObject LLVMTextAPI LLVMIRReader LLVMAsmParser LLVMBitReader
             LLVMMCParser LLVMMC LLVMCore LLVMRemarks LLVMBitstreamReader LLVMBinaryFormat LLVMTargetParser
             LLVMSupport LLVMDemangle)
  list(APPEND archives ${CLANG_PREFIX}/lib/lib${name}.a)
endforeach()
find_library(CLANG_ZLIB NAMES libz.a z HINTS ${CLANG_PREFIX}/lib REQUIRED)
find_library(CLANG_ZSTD NAMES libzstd.a zstd HINTS ${CLANG_PREFIX}/lib REQUIRED)

add_library(clang_libraries INTERFACE)
target_include_directories(clang_libraries SYSTEM INTERFACE ${CLANG_PREFIX}/include)
list(JOIN archives "," group)
target_link_libraries(clang_libraries INTERFACE "$<LINK_GROUP:RESCAN,${group}>" ${CLANG_ZLIB} ${CLANG_ZSTD})

# Those of C, CUDA and OpenCL. The rest are processors' intrinsics, which device code cannot use.
file(COPY ${clang_headers}/ DESTINATION ${KERNHONE_RESOURCE_DIR}/clang/include FILES_MATCHING
     REGEX "/(__clang_cuda_|__std|__float_|std)[a-z_]*\\.h$|/(float|inttypes|iso646|limits|opencl-c-base|unwind)\\.h$|/cuda_wrappers/"
     REGEX "/(fuzzer|orc|profile|sanitizer|xray|(llvm|openmp|ppc|zos)[a-z_]*_wrappers)$" EXCLUDE)
