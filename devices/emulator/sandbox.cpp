#include "devices/emulator/sandbox.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <thread>
#include <tuple>

#include "devices/emulator/linux_abi.hpp"
#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
#else
#error "The emulator's sandbox knows the system calls of x86-64 and AArch64 only."
#endif

constexpr rlim_t file_size_limit = rlim_t{1} << 36;

// What it takes to compute, to talk over descriptors that are open already, and to load a library.
constexpr long harmless_calls[] = {
    SYS_read,
    SYS_write,
    SYS_readv,
    SYS_writev,
    SYS_pread64,
    SYS_pwrite64,
    SYS_sendto,
    SYS_recvfrom,
    SYS_ppoll,
    SYS_close,
    SYS_lseek,
    SYS_fstat,
    SYS_newfstatat,
    SYS_statx,
    SYS_getdents64,
    SYS_readlinkat,
    SYS_faccessat,
    SYS_getcwd,
    SYS_fsync,
    SYS_ftruncate,
    SYS_flock,
    SYS_memfd_create,
    SYS_mmap,
    SYS_munmap,
    SYS_mremap,
    SYS_mprotect,
    SYS_madvise,
    SYS_brk,
    SYS_futex,
    SYS_set_robust_list,
    __NR_rseq,
    SYS_sched_yield,
    SYS_sched_getaffinity,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_sigaltstack,
    SYS_restart_syscall,
    SYS_getpid,
    SYS_gettid,
    SYS_getrandom,
    SYS_sysinfo,
    SYS_getrusage,
    SYS_clock_gettime,
    SYS_clock_nanosleep,
    SYS_exit,
    SYS_exit_group,
#ifdef __x86_64__
    SYS_poll,
    SYS_stat,
    SYS_lstat,
    SYS_readlink,
    SYS_access,
#endif
};

// Allowed only when Landlock says where.
constexpr long writing_calls[] = {
    SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2,
#ifdef __x86_64__
    SYS_mkdir,   SYS_rmdir,    SYS_unlink,   SYS_rename,
#endif
};

// The rights of Landlock's first version, and those that its second and third add: to link, and to truncate.
std::uint64_t rights_of(long version) {
  return (linux_abi::may_make_symbolic_link << std::min(version, 3L)) - 1;
}

// Modules are loaded from memory and need only the libraries that are loaded already, so nothing else is
// opened up.
bool restrict_files(const std::string& scratch_folder) {
  const long version = syscall(linux_abi::landlock_create_ruleset, nullptr, 0, linux_abi::ask_for_version);
  if (version < 1) {
    return false;
  }
  const std::uint64_t handled = rights_of(version);
  const auto rules =
      static_cast<int>(syscall(linux_abi::landlock_create_ruleset, &handled, sizeof handled, 0));
  const linux_abi::PathRule scratch{
      .rights = rights_of(version) & ~(linux_abi::may_execute | linux_abi::may_make_character_device |
                                       linux_abi::may_make_block_device),
      .folder = open(scratch_folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (scratch.folder >= 0) {
    syscall(linux_abi::landlock_add_rule, rules, linux_abi::rule_for_path, &scratch, 0);
    close(scratch.folder);
  }
  const bool restricted = syscall(linux_abi::landlock_restrict_self, rules, 0) == 0;
  close(rules);
  return restricted;
}

// Each rule ends the program if the call is its own, and otherwise leaves the call's number in place for the
// next.
class Filter {
 public:
  Filter() {
    load(offsetof(seccomp_data, arch));
    jump(BPF_JEQ, architecture, 1, 0);
    answer(SECCOMP_RET_KILL_PROCESS);
    load(offsetof(seccomp_data, nr));
  }

  void on(long call, std::uint32_t verdict) {
    jump(BPF_JEQ, call, 0, 1);
    answer(verdict);
  }

  // Allows the call if the low half of an argument, masked, has the value.
  void allow_if(long call, std::size_t argument, std::uint32_t mask, std::uint32_t value) {
    jump(BPF_JEQ, call, 0, 5);
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    code_.push_back({BPF_ALU | BPF_AND | BPF_K, 0, 0, mask});
    jump(BPF_JEQ, value, 0, 1);
    answer(SECCOMP_RET_ALLOW);
    load(offsetof(seccomp_data, nr));
  }

  bool install() {
    answer(SECCOMP_RET_ERRNO | EPERM);
    const sock_fprog program{static_cast<unsigned short>(code_.size()), code_.data()};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
  }

 private:
  void load(std::uint32_t offset) { code_.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, offset}); }
  void answer(std::uint32_t verdict) { code_.push_back({BPF_RET | BPF_K, 0, 0, verdict}); }
  void jump(std::uint16_t test, std::uint32_t value, std::uint8_t if_true, std::uint8_t if_false) {
    code_.push_back({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), if_true, if_false, value});
  }

  std::vector<sock_filter> code_;
};

bool restrict_calls(bool files_are_restricted) {
  Filter filter;
  for (const long call : harmless_calls) {
    filter.on(call, SECCOMP_RET_ALLOW);
  }
  filter.allow_if(SYS_openat, 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY);
  if (files_are_restricted) {
    // Before its third version, Landlock lets a file that is opened for reading be truncated.
    filter.allow_if(SYS_openat, 2, O_ACCMODE, O_WRONLY);
    filter.allow_if(SYS_openat, 2, O_ACCMODE, O_RDWR);
    for (const long call : writing_calls) {
      filter.on(call, SECCOMP_RET_ALLOW);
    }
  }
  // Threads, but no processes. A filter cannot read clone3's flags, and this answer makes the C library use
  // clone.
  filter.allow_if(SYS_clone, 0, CLONE_THREAD, CLONE_THREAD);
  filter.on(linux_abi::clone3, SECCOMP_RET_ERRNO | ENOSYS);
  filter.allow_if(SYS_tgkill, 0, ~0U, getpid());
  return filter.install();
}

void lower_limit(decltype(RLIMIT_AS) resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

// When memory runs out, this process goes first.
void volunteer_for_the_oom_killer() {
  const int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  std::ignore = write(file, "1000", 4);
  close(file);
}

}  // namespace

// Without privileges, Linux caps only address space, and finding a kernel's extents takes far more of that
// than of memory.
void cap_memory(std::size_t bytes) {
  std::thread([bytes] {
    rusage usage{};
    while (getrusage(RUSAGE_SELF, &usage) == 0 && static_cast<std::size_t>(usage.ru_maxrss) * 1024 <= bytes) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    fmt::print(stderr, "the emulator used more than its {} of memory\n  use a smaller workload\n",
               size_text(bytes));
    _exit(1);
  }).detach();
}

std::vector<std::string> confine(const DeviceOptions& options) {
  const std::size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  lower_limit(RLIMIT_FSIZE, file_size_limit);
  lower_limit(RLIMIT_CORE, 0);
  volunteer_for_the_oom_killer();
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const bool files = restrict_files(options.scratch_folder);
  const bool calls = restrict_calls(files);
  cap_memory(memory / 4 * 3);
  std::vector<std::string> missing;
  if (!files) {
    missing.push_back(
        fmt::format("this system has no Landlock, so emulated code can read{} the files that you can",
                    calls ? "" : " and write"));
  }
  if (!calls) {
    missing.emplace_back(
        "this system has no seccomp filters, so emulated code can use the network and start processes");
  }
  return missing;
}

}  // namespace kernhone::emulator
