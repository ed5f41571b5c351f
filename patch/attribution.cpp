#include "patch/attribution.hpp"

#include <algorithm>

#include "kernel/program.hpp"
#include "kernel/symbol.hpp"
#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {

std::vector<Part> parts_of(const Profile& profile, const Winner& winner) {
  const Kernel& kernel = winner.kernel;
  const Variant variant = parse_variant(winner.proposal.text);
  const Placement placement = place(kernel, variant, winner.trial.config);
  const std::string space = placement.space + "::";
  const std::vector<PlannedLaunch> plan = plan_of(kernel, variant);
  const bool launches_original = std::ranges::any_of(plan, [&](const PlannedLaunch& launch) {
    return variant.plan.empty() || !variant.defines(launch.kernel);
  });

  // For each of the profile's entries, its name if it is this kernel's, and whether the patch can launch it.
  std::vector<std::pair<std::string, bool>> names;
  for (const Profile::Entry& entry : profile.entries) {
    // OpenCL has no namespaces, and its plan has one launch.
    if (kernel.flags.language == Language::opencl && entry.symbol == placement.space) {
      names.emplace_back(plan.at(0).kernel, true);
      continue;
    }
    const std::string name = base_name(entry.signature);
    const std::string head = " " + entry.signature.substr(0, entry.signature.find_first_of("(<"));
    const bool is_new = head.ends_with(" " + space + name) || head.ends_with(":" + space + name);
    const bool is_original = std::ranges::count(kernel.instances, entry.signature, &Instance::signature) > 0;
    names.emplace_back(is_new || is_original ? name : "", is_new || (is_original && launches_original));
  }

  std::vector<Part> parts;
  for (const auto& events : profile.processes) {
    auto next = plan.end();
    double last_end = 0;
    for (const Profile::Event& event : events) {
      const auto& [name, is_planned] = names[event.entry];
      if (name.empty()) {
        continue;
      }
      // A launch with an empty grid is left out, so the plan goes on at any later line.
      const auto line =
          is_planned ? std::ranges::find(next, plan.end(), name, &PlannedLaunch::kernel) : plan.end();
      const bool continues = line != plan.end();
      parts.push_back({&event, continues, continues ? std::max(event.start - last_end, 0.0) : 0, is_planned});
      next = continues || !is_planned ? line : std::ranges::find(plan, name, &PlannedLaunch::kernel);
      next += next != plan.end() ? 1 : 0;
      last_end = event.end;
    }
  }
  return parts;
}

bool has_built_splice(const Profile& profile, const Winner& winner) {
  // A patch may put parentheses around a name, and a prefix before it.
  const auto code_of = [&](std::string_view text) {
    std::string code;
    for (const Token& token : tokenize(text)) {
      code += token.kind == Token::Kind::directive || contains("()", token.text)
                  ? ""
                  : replace_all(token.text, winner.kernel.name + "_", "");
    }
    return code;
  };
  const Placement placement = place(winner.kernel, parse_variant(winner.proposal.text), winner.trial.config);
  return std::ranges::any_of(profile.builds, [&](const Profile::Build& build) {
    const std::string built = code_of(clean_text(build.source));
    return build.kernel == winner.kernel.name &&
           std::ranges::all_of(placement.pieces, [&](const Placement::Piece& piece) {
             const std::string code = code_of(piece.text);
             return piece.replaces < 0 || contains(built, code.substr(code.find('{')));
           });
  });
}

}  // namespace kernhone
