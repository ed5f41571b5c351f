#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "support/json.hpp"
#include "tests/cli/night.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::SizeIs;

int free_port() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  close(listener);
  return ntohs(address.sin_port);
}

// A real Slurm of one node, which listens only on loopback. Its partition `closed` starts no job.
class Cluster : public Night {
 protected:
  void SetUp() override {
    if (!fs::exists("/usr/sbin/slurmctld") || !fs::exists("/usr/sbin/slurmd") ||
        !fs::exists("/usr/sbin/munged")) {
      GTEST_SKIP() << "this needs Slurm and MUNGE";
    }
    Night::SetUp();
    const std::string folder = home() / "slurm";
    fs::permissions(home(), fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
    write_file(folder + "/key", std::string(64, 'k'));
    fs::permissions(folder + "/key", fs::perms::owner_read);
    write_file(folder + "/slurm.conf",
               fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={1}
SlurmdPort={2}
SlurmUser={3}
SlurmdUser={3}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={0}/socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=open Nodes=localhost Default=YES
PartitionName=closed Nodes=localhost State=DOWN
)",
                           folder, free_port(), free_port(), trim(types("id -un").output)));
    environment_["SLURM_CONF"] = folder + "/slurm.conf";
    start({"/usr/sbin/munged", "--foreground", "--force", "--socket=" + folder + "/socket",
           "--key-file=" + folder + "/key", "--pid-file=" + folder + "/munged.pid",
           "--seed-file=" + folder + "/seed"});
    waits_for("[ -S " + shell_word(folder + "/socket") + " ]");
    start({"/usr/sbin/slurmctld", "-D"});
    start({"/usr/sbin/slurmd", "-D", "-N", "localhost"});
    waits_for("sinfo --noheader --format=%T --partition=open | grep -qx idle");
  }

  void TearDown() override {
    if (!daemons_.empty()) {
      tries("scancel --me; timeout 30 sh -c 'while [ -n \"$(squeue --noheader)\" ]; do sleep 0.1; done'");
    }
    for (Server& daemon : daemons_) {
      const std::string printed = daemon.stop().errors;
      fmt::print("{}", HasFailure() ? last_lines(printed, 15) : "");
    }
  }

  void start(std::vector<std::string> words) {
    daemons_.emplace_back(Command{.words = std::move(words), .environment = environment_});
  }
  void waits_for(const std::string& condition) const {
    types("timeout 60 sh -c " + shell_word("until " + condition + "; do sleep 0.1; done"));
  }
  void has_no_jobs() const { waits_for("[ -z \"$(squeue --noheader)\" ]"); }

  std::list<Server> daemons_;
};

TEST_F(Cluster, TheJobGoesOutAsJobsAndOutlivesWorkersThatAreKilled) {
  types(optimize());
  const FileTexts here = patches();
  const std::size_t calls = take_calls().size();
  start_afresh();
  // Each kernel loses a worker at its first variant: one outright, and one with the signals of a pre-emption.
  write_file(home() / "bin/clang++-22", R"sh(#!/bin/sh
job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
source=$(mktemp) && cat > "$source"
if grep -q row_dot_tuned "$source" && mkdir "$0.killed"; then scancel --batch --signal=KILL "$job"; sleep 60; fi
if grep -q SPARE "$source" && mkdir "$0.cancelled"; then scancel "$job"; sleep 60; fi
exec < "$source" && rm "$source"
PATH=${PATH#*:} exec clang++-22 "$@"
)sh");
  const Finished finished = types("chmod +x ../bin/* && PATH=$PWD/../bin:$PATH " + optimize() +
                                  " --slurm '--partition=open --time=10'");
  for (const std::string kernel : {"row_dot", "total"}) {
    EXPECT_THAT(
        finished.errors,
        ContainsRegex(kernel + ": its worker ended as [A-Z]+ in job [0-9]+_[01], so another goes on"));
  }
  EXPECT_EQ(patches(), here);
  EXPECT_THAT(take_calls(), SizeIs(calls));
  EXPECT_EQ(result().at("model").at("calls"), calls);
  EXPECT_THAT(types("kernhone patterns").output, HasSubstr("use the closed form"));
  EXPECT_FALSE(fs::exists(root() / "kernhone-run/tasks"));
  has_no_jobs();
}

TEST_F(Cluster, FailedRequestsAreSentAgain) {
  write_file(home() / "model/answer", "[ -e ../up ] || exit 1\n" + read_file(home() / "model/answer"));
  types(replace_all(optimize(), " -k row_dot", "") + " --slurm ''");
  EXPECT_EQ(result().at("model").at("incomplete"), true);
  write_file(home() / "up", "");
  types("kernhone resume");
  EXPECT_THAT(patches(), SizeIs(1));
  EXPECT_THAT(types("kernhone resume").errors, testing::IsEmpty());
}

TEST_F(Cluster, PendingJobsAreExplainedAndCancelled) {
  EXPECT_THAT(refused("kernhone optimize --slurm --partition=absent"),
              AllOf(HasSubstr("invalid partition"), HasSubstr("mend the options of --slurm")));
  const std::string is_pending = until("grep -q 'capture: pending: PartitionDown' ../log");
  EXPECT_EQ(interferes("kernhone optimize -k row_dot --configurations 1 --slurm --partition=closed",
                       is_pending + "kill -USR1 $job")
                .status,
            128 + SIGUSR1);
  has_no_jobs();
  EXPECT_EQ(interferes("kernhone resume", is_pending + "kill -KILL $job").status, 128 + SIGKILL);
  EXPECT_THAT(lines_of(types("squeue --noheader").output), SizeIs(1));
  types("kernhone resume --slurm off");
  has_no_jobs();
  EXPECT_THAT(patches(), SizeIs(1));
}

TEST_F(Cluster, AJobWhoseReceiptIsLostIsNotSubmittedAgain) {
  write_file(home() / "bin/sbatch",
             "#!/bin/sh\n" + shell_word(find_program("sbatch")->string()) +
                 " \"$@\" > /dev/null\necho >> ../submissions\necho 'Socket timed out' >&2\nexit 1\n");
  types("chmod +x ../bin/sbatch && PATH=$PWD/../bin:$PATH kernhone optimize sum.cu --dry-run --slurm ''");
  EXPECT_EQ(read_file(home() / "submissions"), "\n");
}

TEST_F(Cluster, JobsThatKeepFailingAreGivenUp) {
  // As on a node whose libraries are not those of the login node.
  write_file(home() / "libraries/libsqlite3.so.0", "");
  const Finished finished = types(
      "kernhone optimize --slurm --export=ALL,LD_LIBRARY_PATH=" + shell_word((home() / "libraries").string()),
      1);
  EXPECT_THAT(finished.errors,
              AllOf(HasSubstr("4 workers in a row got nowhere"), HasSubstr("libsqlite3.so.0")));
}

TEST_F(Cluster, TheWholeJobRunsInOneScriptAndKeepsToItsTime) {
  write_file(root() / "night.sbatch",
             replace_all(source_text("examples/night.sbatch"), "#SBATCH --gres", "##"));
  types("sbatch --wait --cpus-per-task=2 --output=../log night.sbatch rows.cu --configurations 1");
  EXPECT_THAT(patches(), SizeIs(1)) << read_file(home() / "log");
  EXPECT_THAT(read_file(home() / "log"), HasSubstr("h in all"));
}

}  // namespace
}  // namespace kernhone
