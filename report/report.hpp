#pragma once

#include <string>

#include "record/record.hpp"

namespace kernhone {

// Each is drawn from the record alone, at any stage of a run.
std::string result_json(const Record& record);
std::string report_html(const Record& record, const fs::path& folder);
// A table of the kernels, the verdict, and the command that applies the patches in `folder`.
std::string summary_text(const RunState& state, const fs::path& folder);

// A sentence or two on what holds in the application, and on what is only estimated.
std::string verdict_text(const RunState& state);
// What the model was asked, and why no more; "" if there was none.
std::string usage_text(const Usage& usage);
std::string_view status_name(Status status);
std::size_t patch_count(const RunState& state);

// result.json and report.html.
void write_reports(const Record& record, const fs::path& folder);

}  // namespace kernhone
