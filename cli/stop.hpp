#pragma once

#include <string>

#include "support/files.hpp"

namespace kernhone {

// SIGINT, SIGTERM, SIGUSR1 and SIGHUP then end the children and the process.
void stop_on_signals();

// From now on they also cancel that run's jobs, write its report, and say how to go on. So does the time
// limit, in that many seconds, unless it is 0.
void guard_run(const fs::path& folder, double time_limit);

// `kernhone stopped SIGNAL RUN`, which the process becomes to do that.
int stopped_command(int signal, const fs::path& folder);

// "`kernhone resume RUN`".
std::string resume_text(const fs::path& folder);

}  // namespace kernhone
