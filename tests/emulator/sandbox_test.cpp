#include "devices/emulator/sandbox.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <thread>

#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/emulator/fixture.hpp"

namespace kernhone {
namespace {

class EmulatorSandbox : public testing::Test {
 protected:
  static constexpr int unprotected = 3;

  void SetUp() override {
    fs::create_directory(scratch);
    write_file(outside, "text");
    if (status_of([] { return true; }) == unprotected) {
      GTEST_SKIP() << "this system lacks Landlock or seccomp filters";
    }
  }

  // Whether the attempt succeeds in a confined child.
  bool allows(const std::function<bool()>& attempt) const {
    const int status = status_of(attempt);
    EXPECT_TRUE(status == 0 || status == 1) << status;
    return status == 0;
  }

  const TempFolder folder;
  const fs::path scratch = folder.path() / "scratch";
  const fs::path outside = folder.path() / "outside";

 private:
  int status_of(const std::function<bool()>& attempt) const {
    const pid_t child = fork();
    if (child == 0) {
      const bool whole = emulator_backend().confine({.scratch_folder = scratch}).empty();
      _exit(!whole ? unprotected : attempt() ? 0 : 1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
};

TEST_F(EmulatorSandbox, KernelsStillLoadAndRunOnHugeBuffers) {
  const Binary binary = compiled(kernel_around("__syncthreads(); out[t] = logf(out[t] + 8.f);"));
  EXPECT_TRUE(allows([&] {
    const auto device = emulator_backend().open({});
    const auto module = device->load(binary);
    const auto memory = device->allocate(std::size_t{64} << 30);
    const Address out = memory->address();
    Bytes argument(sizeof out);
    std::memcpy(argument.data(), &out, sizeof out);
    const std::vector<Buffer> buffers = {{"out", {out, 256}}};
    device->run(std::vector<Launch>{{module.get(), 0, {{1}, {64}}, {argument}}},
                {RunOptions::Purpose::inspect, buffers});
    int value = 0;
    device->read(&value, out + 252, sizeof value);
    return value == 2;
  }));
}

TEST_F(EmulatorSandbox, OnlyTheScratchFolderCanBeUsed) {
  EXPECT_TRUE(allows([&] {
    write_file(scratch / "new" / "file", "text");
    return read_file(scratch / "new" / "file") == "text";
  }));
  EXPECT_FALSE(allows([&] { return open(outside.c_str(), O_RDONLY) >= 0; }));
  EXPECT_FALSE(allows([&] { return open(outside.c_str(), O_WRONLY) >= 0; }));
  EXPECT_FALSE(allows([&] { return open((folder.path() / "new").c_str(), O_WRONLY | O_CREAT, 0600) >= 0; }));
  EXPECT_FALSE(allows([&] { return truncate(outside.c_str(), 0) == 0 || unlink(outside.c_str()) == 0; }));
  EXPECT_EQ(read_file(outside), "text");
}

TEST_F(EmulatorSandbox, AnInheritedChannelWorksButNoConnectionCanBeMade) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  ASSERT_TRUE(bind(listener, generic, size) == 0 && listen(listener, 4) == 0 &&
              getsockname(listener, generic, &size) == 0);
  EXPECT_FALSE(allows([&] { return connect(socket(AF_INET, SOCK_STREAM, 0), generic, size) == 0; }));
  close(listener);

  int ends[2] = {};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  const Channel ours(ends[0]);
  const Channel theirs(ends[1]);
  ours.send("question");
  ASSERT_TRUE(
      allows([&] { return theirs.ready(1) && theirs.receive() == "question" && theirs.send("answer"); }));
  EXPECT_EQ(ours.receive(), "answer");
}

TEST_F(EmulatorSandbox, ThreadsCanStartButProcessesCannot) {
  EXPECT_TRUE(allows([] {
    bool ran = false;
    std::thread([&] { ran = true; }).join();
    return ran;
  }));
  EXPECT_FALSE(allows([] { return fork() >= 0; }));
}

TEST(EmulatorSandboxDeathTest, EndsAProcessThatIsOverItsMemoryCap) {
  EXPECT_EXIT((emulator::cap_memory(1 << 20), sleep(60)), testing::ExitedWithCode(1),
              "more than its 1.0 MiB");
}

}  // namespace
}  // namespace kernhone
