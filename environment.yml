# All that the build and the tests need, for systems without Debian's packages or without root.
name: kernhone
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=13
  # The program then runs on this glibc and any later one.
  - sysroot_linux-64=2.28
  - clangdev=22
  - clangxx=22
  - llvmdev=22
  - cmake>=3.25
  - git
  - make
  - ninja
  - cli11
  - fmt=10
  - libboost-devel
  - libcurl>=7.83
  - libsqlite
  - nlohmann_json>=3.11
  - opencl-headers
  - sqlitecpp
  - tomlplusplus
  - xxhash
  - zlib
  - zstd
  - gmock
  - gtest
  - rapidcheck
