#include "tests/cli/user.hpp"

#include "kernel/toolkit.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {

fs::path source_path(const std::string& path) {
  return fs::absolute(environment_value("KERNHONE_SOURCE_DIR").value_or(KERNHONE_SOURCE_DIR)) / path;
}

std::string source_text(const std::string& path) { return read_file(source_path(path)); }

FileTexts example_files(const std::string& name) {
  FileTexts files = files_under(source_path("examples/" + name));
  std::erase_if(files, [&](const auto& file) {
    return file.first == "app" || file.first == name || file.first.ends_with(".o") ||
           file.first.starts_with("kernhone-run/");
  });
  return files;
}

Json User::json_file(const std::string& path) const { return Json::parse(file(path)); }

void User::has_project(const FileTexts& files) {
  write_files(root(), files);
  types("git init -q && git add . && git commit -q -m start");
}

void User::has_amd_gpu() {
  fs::create_directories(home() / "sources");
  environment_ = {{"KERNHONE_DEVICE", ""},
                  {"LD_LIBRARY_PATH", kernhone_program().parent_path().parent_path() / "stand-in"},
                  {"REAL_HIPCC", *find_hipcc()},
                  {"STAND_IN_SOURCES", home() / "sources"},
                  {"HCC_AMDGPU_TARGET", "gfx906"},
                  {"PATH", source_path("tests/hip").string() + ":" +
                               kernhone_program().parent_path().string() + ":" + *environment_value("PATH")}};
}

Finished User::tries(const std::string& line) const {
  Command command = shell_command("unset KERNHONE_MODEL KERNHONE_TARGET_GPU MAKEFLAGS; " + line);
  command.folder = root();
  command.environment = environment_;
  command.environment.insert(
      {{"PATH", kernhone_program().parent_path().string() + ":" + environment_value("PATH").value_or("")},
       {"XDG_CACHE_HOME", home() / "cache"},
       {"XDG_CONFIG_HOME", home() / "config"},
       {"XDG_DATA_HOME", home() / "data"},
       {"KERNHONE_DEVICE", "emulator"},
       {"GIT_CONFIG_GLOBAL", "/dev/null"},
       {"GIT_CONFIG_NOSYSTEM", "1"},
       {"GIT_AUTHOR_NAME", "Test"},
       {"GIT_AUTHOR_EMAIL", "test@localhost"},
       {"GIT_COMMITTER_NAME", "Test"},
       {"GIT_COMMITTER_EMAIL", "test@localhost"}});
  return run(command);
}

Finished User::types(const std::string& line, int status) const {
  Finished finished = tries(line);
  EXPECT_EQ(finished.status, status) << line << "\n" << finished.output << finished.errors;
  return finished;
}

std::string User::refused(const std::string& line) const {
  const Finished finished = types(line, 2);
  EXPECT_EQ(finished.output, "");
  return finished.errors;
}

void Gpu::SetUp() {
  const auto toolkit = find_toolkit();
  if (!toolkit || !contains(run({{kernhone_program(), "doctor"}}).output, "ok       device cuda")) {
    GTEST_SKIP() << "this needs an NVIDIA GPU and the CUDA Toolkit";
  }
  environment_ = {{"KERNHONE_DEVICE", "cuda"}, {"NVCC", toolkit->nvcc}};
}

}  // namespace kernhone
