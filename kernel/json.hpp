#pragma once

#include "kernel/bottleneck.hpp"
#include "kernel/kernel.hpp"
#include "kernel/program.hpp"
#include "kernel/trial.hpp"
#include "kernel/workload.hpp"
#include "support/json_fwd.hpp"

namespace kernhone {

KERNHONE_JSON_DECLARE(Bottleneck);
KERNHONE_JSON_DECLARE(CompileCommand);
KERNHONE_JSON_DECLARE(Counts);
KERNHONE_JSON_DECLARE(DeviceInfo);
KERNHONE_JSON_DECLARE(Dim3);
KERNHONE_JSON_DECLARE(Evidence);
KERNHONE_JSON_DECLARE(Finding);
KERNHONE_JSON_DECLARE(Flags);
KERNHONE_JSON_DECLARE(Geometry);
KERNHONE_JSON_DECLARE(Instance);
KERNHONE_JSON_DECLARE(Kernel);
KERNHONE_JSON_DECLARE(Proposal);
KERNHONE_JSON_DECLARE(TextRange);
KERNHONE_JSON_DECLARE(Timing);
KERNHONE_JSON_DECLARE(Trial);
KERNHONE_JSON_DECLARE(Workload);

}  // namespace kernhone
