// Preloaded into every process of a build. A CUDA or HIP compiler's folder and words are added to the file
// that KERNHONE_BUILD_LOG names, each ending in a NUL, after their number.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string>

// glibc hands a library's constructors the program's arguments.
__attribute__((constructor)) static void log_compiler(int count, char** words) {
  const char* log = std::getenv("KERNHONE_BUILD_LOG");
  if (log == nullptr || count < 2) {
    return;
  }
  const std::string_view program = words[0];
  const std::string_view name = program.substr(program.find_last_of('/') + 1);
  std::array<char, PATH_MAX> folder{};
  if ((name != "nvcc" && !name.starts_with("clang")) || std::string_view(words[1]) == "-cc1" ||
      getcwd(folder.data(), folder.size()) == nullptr) {
    return;
  }
  std::string entry = std::to_string(count) + '\0' + folder.data() + '\0';
  for (int i = 0; i < count; ++i) {
    entry.append(words[i]).push_back('\0');
  }
  // One write, so that the entries of a parallel build do not mix.
  if (const int file = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666); file >= 0) {
    [[maybe_unused]] const ssize_t written = write(file, entry.data(), entry.size());
    close(file);
  }
}
