#include "runner/nsight.hpp"

#include <algorithm>
#include <cstdlib>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr double warp_size = 32;

// One launch's values.
struct Row {
  double duration = 0;
  double instructions = 0;
  double thread_instructions = 0;
  double load_requests = 0;
  double store_requests = 0;
  double load_sectors = 0;
  double store_sectors = 0;
  double load_use = 0;
  double store_use = 0;
  double atomic_requests = 0;
  double shared_requests = 0;
  double bank_conflicts = 0;
  double memory_bytes = 0;
  double occupancy = 0;
  double l1_busy = 0;
  double l2_busy = 0;
  double sm_busy = 0;
  double single_additions = 0;
  double single_multiplications = 0;
  double single_fused = 0;
  double double_additions = 0;
  double double_multiplications = 0;
  double double_fused = 0;
};

// Metrics with one field are added up.
constexpr std::pair<std::string_view, double Row::*> metrics[] = {
    {"gpu__time_duration.sum", &Row::duration},
    {"smsp__inst_executed.sum", &Row::instructions},
    {"smsp__thread_inst_executed.sum", &Row::thread_instructions},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", &Row::load_requests},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", &Row::store_requests},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", &Row::load_sectors},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", &Row::store_sectors},
    {"smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", &Row::load_use},
    {"smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", &Row::store_use},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum", &Row::atomic_requests},
    {"l1tex__t_requests_pipe_lsu_mem_global_op_red.sum", &Row::atomic_requests},
    {"smsp__inst_executed_op_shared_atom.sum", &Row::atomic_requests},
    {"smsp__inst_executed_op_shared_ld.sum", &Row::shared_requests},
    {"smsp__inst_executed_op_shared_st.sum", &Row::shared_requests},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", &Row::bank_conflicts},
    {"dram__bytes.sum", &Row::memory_bytes},
    {"sm__warps_active.avg.pct_of_peak_sustained_active", &Row::occupancy},
    {"l1tex__throughput.avg.pct_of_peak_sustained_elapsed", &Row::l1_busy},
    {"lts__throughput.avg.pct_of_peak_sustained_elapsed", &Row::l2_busy},
    {"sm__throughput.avg.pct_of_peak_sustained_elapsed", &Row::sm_busy},
    {"smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", &Row::single_additions},
    {"smsp__sass_thread_inst_executed_op_fmul_pred_on.sum", &Row::single_multiplications},
    {"smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", &Row::single_fused},
    {"smsp__sass_thread_inst_executed_op_dadd_pred_on.sum", &Row::double_additions},
    {"smsp__sass_thread_inst_executed_op_dmul_pred_on.sum", &Row::double_multiplications},
    {"smsp__sass_thread_inst_executed_op_dfma_pred_on.sum", &Row::double_fused},
};

std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char c : trim(line)) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  return cells;
}

// The line of units and "n/a" give zeros.
Row row_of(const std::vector<std::string>& header, const std::vector<std::string>& cells) {
  Row row;
  for (const auto& [name, field] : metrics) {
    if (const auto column = std::ranges::find(header, name); column != header.end()) {
      const double value = std::strtod(replace_all(cells[column - header.begin()], ",", "").c_str(), nullptr);
      row.*field += value > 0 ? value : 0;
    }
  }
  return row;
}

// A request for one value takes a whole sector, however little of it is used.
double least_sectors(double requests, double sectors, double percent_used) {
  return percent_used > 0 ? std::min(std::max(requests, sectors * percent_used / 100), sectors) : sectors;
}

void add(Counters& counters, const Row& row, double share_of_time) {
  Counts& counts = counters.counts;
  counts.warp_instructions += row.instructions;
  counts.active_lanes += row.thread_instructions / warp_size;
  counts.requests += row.load_requests + row.store_requests;
  counts.sectors += row.load_sectors + row.store_sectors;
  counts.least_sectors += least_sectors(row.load_requests, row.load_sectors, row.load_use) +
                          least_sectors(row.store_requests, row.store_sectors, row.store_use);
  counts.shared_requests += row.shared_requests;
  counts.bank_conflicts += row.bank_conflicts;
  counts.atomics += row.atomic_requests * row.thread_instructions / row.instructions;
  counters.memory_bytes += row.memory_bytes;
  counters.singles.additions += row.single_additions + row.single_fused;
  counters.singles.multiplications += row.single_multiplications + row.single_fused;
  counters.doubles.additions += row.double_additions + row.double_fused;
  counters.doubles.multiplications += row.double_multiplications + row.double_fused;
  counters.occupancy += share_of_time * row.occupancy / 100;
  counters.l1_busy += share_of_time * row.l1_busy / 100;
  counters.l2_busy += share_of_time * row.l2_busy / 100;
  counters.sm_busy += share_of_time * row.sm_busy / 100;
}

// The clocks are left alone, as other programs may share the GPU.
std::vector<std::string> wrapper_of(const fs::path& program, const fs::path& log) {
  std::vector<std::string> names;
  for (const auto& [name, field] : metrics) {
    names.emplace_back(name);
  }
  return {program.string(),  "--csv",         "--page",          "raw",  "--print-units", "base",
          "--clock-control", "none",          "--cache-control", "none", "--log-file",    log.string(),
          "--metrics",       join(names, ",")};
}

}  // namespace

Demand demand_of(const Counters& counters, double buffer_bytes) {
  return {.read = std::min(counters.memory_bytes, buffer_bytes),
          .footprint = buffer_bytes,
          .singles = counters.singles,
          .doubles = counters.doubles};
}

std::optional<Counters> read_nsight_report(std::string_view report) {
  std::vector<std::string> header;
  std::vector<Row> rows;
  double duration = 0;
  for (const std::string& line : lines_of(report)) {
    const std::vector<std::string> cells = cells_of(line);
    if (cells[0] == "ID") {
      header = cells;
    } else if (const Row row = cells.size() == header.size() ? row_of(header, cells) : Row();
               row.instructions > 0) {
      rows.push_back(row);
      duration += row.duration;
    }
  }
  if (rows.empty()) {
    return std::nullopt;
  }
  Counters counters{.counts = {.active_lanes = 0}};
  for (const Row& row : rows) {
    add(counters, row, duration > 0 ? row.duration / duration : 0);
  }
  Counts& counts = counters.counts;
  counts.active_lanes = counts.active_lanes > 0 ? counts.active_lanes / counts.warp_instructions : 1;
  return counters;
}

std::optional<Counters> Nsight::watch(const fs::path& program,
                                      const std::function<void(std::vector<std::string>)>& run) {
  if (chances_ <= 0) {
    return std::nullopt;
  }
  const TempFolder folder;
  const fs::path log = folder.path() / "report.csv";
  bool started = true;
  try {
    run(wrapper_of(program, log));
  } catch (const Error&) {
    started = false;
  }
  const std::string report = fs::exists(log) ? read_file(log) : "";
  const std::optional<Counters> counters = read_nsight_report(report);
  if (!counters) {
    // Silence may be one kernel's fault, or another job's turn on the GPU. A refusal lasts.
    chances_ = !started || contains(report, "==ERROR==") ? 0 : chances_ - 1;
  }
  return counters;
}

}  // namespace kernhone
