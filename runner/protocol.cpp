#include "runner/protocol.hpp"

#include "support/json.hpp"

namespace kernhone {

KERNHONE_JSON_DEFINE(Tolerance, relative, absolute)
KERNHONE_JSON_DEFINE(Accuracy, exact, lower_precision, tolerances)
KERNHONE_JSON_DEFINE(Resources, registers, spilled_bytes, static_shared)
KERNHONE_JSON_DEFINE(Binary, ok, unsupported, log, image, entries, globals, registers, spilled_bytes,
                     resources)
KERNHONE_JSON_DEFINE(DeviceOptions, target_gpu, scratch_folder)
KERNHONE_JSON_DEFINE(Mep, kernel, workloads, snapshots)
KERNHONE_JSON_DEFINE(Job, backend, device, mep, accuracy, jobs, failed_steps)
KERNHONE_JSON_DEFINE(Originals, plain, widened, halves)
KERNHONE_JSON_DEFINE(PointerParameter, entry, index, restricted, to_const)
KERNHONE_JSON_DEFINE(Restrictions, original, variant)
KERNHONE_JSON_DEFINE(Question, kind, variant, config, binaries, depth, timed, rival, restrictions, workload)
KERNHONE_JSON_DEFINE(Operations, additions, multiplications)
KERNHONE_JSON_DEFINE(Demand, read, written, footprint, singles, doubles, overstated)
KERNHONE_JSON_DEFINE(ObservedLaunch, geometry, resources)
KERNHONE_JSON_DEFINE(Reading, launches, seconds, idle_seconds, counts, demand)
KERNHONE_JSON_DEFINE(Baseline, obstacle, reproduced, hides_errors, seconds, registers, counts, notes)
KERNHONE_JSON_DEFINE(Step, name, time_limit)
KERNHONE_JSON_DEFINE(Program, source, entries, globals, flags)
KERNHONE_JSON_DEFINE(Compilation, backend, program, device, compiler)
KERNHONE_JSON_DEFINE(Survey::Touched, begin, end)
KERNHONE_JSON_DEFINE(Survey, failure, accesses, seconds, touched)

}  // namespace kernhone
