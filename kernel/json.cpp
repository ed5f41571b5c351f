#include "kernel/json.hpp"

#include "support/json.hpp"

namespace kernhone {

KERNHONE_JSON_DEFINE(Field, name, offset, type)
KERNHONE_JSON_DEFINE(Type, kind, spelling, size, element, count, fields)
KERNHONE_JSON_DEFINE(TextRange, begin, end)
KERNHONE_JSON_DEFINE(SourceRange, file, bytes, line)

KERNHONE_JSON_DEFINE(CompileCommand, folder, file, words, preamble, literal)
KERNHONE_JSON_DEFINE(Flags, compiler, standard, options, include_folders, language)
KERNHONE_JSON_DEFINE(Parameter, name, declaration, default_value)
KERNHONE_JSON_DEFINE(TemplateArgument, name, text, is_type)
KERNHONE_JSON_DEFINE(Slot, offset, type)
KERNHONE_JSON_DEFINE(Global, name, type)
KERNHONE_JSON_DEFINE(Instance, signature, expression, template_arguments, constants, slots, globals, types)
KERNHONE_JSON_DEFINE(CallOperator, functor, preamble, surroundings, parameters, is_lambda, called_on_host,
                     in_macro, commas_split, capturable)
KERNHONE_JSON_DEFINE(Function, name, extracted, original, on_host, shared, call)
KERNHONE_JSON_DEFINE(LaunchSyntax, callee, configuration, arguments, written_out)
KERNHONE_JSON_DEFINE(LaunchFacts::Argument, integer, real, bytes, buffer)
KERNHONE_JSON_DEFINE(LaunchFacts, grid, block, shared, arguments, repeats)
KERNHONE_JSON_DEFINE(LaunchSite, range, syntax, obstacle, instance, declaration, facts, launches_others,
                     setters)
KERNHONE_JSON_DEFINE(Features, thread_axes, block_axes, atomics, barriers, shared_memory, warp_operations,
                     assembly, reinterprets, textures)
KERNHONE_JSON_DEFINE(Kernel, id, name, scope, file, line, internal, template_header, parameters, flags,
                     source, functions, instances, launches, features, body, functor, obstacle, literal,
                     project_macros, redefined_macros)

KERNHONE_JSON_DEFINE(Dim3, x, y, z)
KERNHONE_JSON_DEFINE(Geometry, grid, block, shared, cooperative)
KERNHONE_JSON_DEFINE(Region, offset, count, type)
KERNHONE_JSON_DEFINE(Allocation, name, address, size, global, before, after, regions, on_host)
KERNHONE_JSON_DEFINE(Pointer, at, allocation, offset)
KERNHONE_JSON_DEFINE(Workload, name, synthesised, instance, geometry, arguments, pointers, allocations,
                     needs_addresses, launches, seconds, just_written)

KERNHONE_JSON_DEFINE(DeviceInfo, backend, name, measured, arch, sms, warp, max_threads, shared, l2, memory,
                     bandwidth, clock, sm_threads, sm_blocks, sm_registers, sm_shared, single_lanes,
                     double_lanes, amd_target, is_cpu)
KERNHONE_JSON_DEFINE(Bottleneck, limit, floor_seconds, facts, bytes, operations, bandwidth, operation_rate)
KERNHONE_JSON_DEFINE(Counts, warps, warp_instructions, requests, sectors, shared_requests, bank_conflicts,
                     atomics, active_lanes, least_sectors)
KERNHONE_JSON_DEFINE(Finding, kind, message, memory, same_value)
KERNHONE_JSON_DEFINE(Proposal, origin, strategy, text, keeps_statements)
KERNHONE_JSON_DEFINE(Timing, original, variant, low, high, samples)
KERNHONE_JSON_DEFINE(Evidence, workloads, probes, bit_exact, largest_error, tolerance, checks, checks_missing,
                     notes)
KERNHONE_JSON_DEFINE(Trial, config, outcome, detail, timing, evidence, registers, spilled_bytes, counts)

}  // namespace kernhone
