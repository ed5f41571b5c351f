#include "extractor/facts.hpp"

#include <algorithm>
#include <utility>

#include "extractor/interpreter.hpp"

namespace kernhone {

const std::set<std::string>& LaunchGraph::of(const HostNode& node) {
  const auto [entry, is_new] = sites_.try_emplace(&node);
  if (is_new) {
    collect(node, entry->second);
  }
  return entry->second;
}

void LaunchGraph::collect(const HostNode& node, std::set<std::string>& sites) {
  if (node.kind == HostNode::Kind::launch || node.kind == HostNode::Kind::allocate ||
      node.kind == HostNode::Kind::kernel || node.kind == HostNode::Kind::indirect_launch) {
    sites.insert(node.text);
  } else if (node.kind == HostNode::Kind::call && functions_.contains(node.text)) {
    called_.insert(node.text);
    sites.merge(std::set(of(functions_.at(node.text)->body)));
  }
  for (const HostNode& child : node.children) {
    collect(child, sites);
  }
}

FactsBySite find_launch_facts(const std::vector<const LoweredCode*>& units) {
  // A project may hold several programs, and then each has its own `main` and prefers its own functions.
  std::vector<const LoweredCode*> programs;
  std::ranges::copy_if(units, std::back_inserter(programs),
                       [](const LoweredCode* unit) { return unit->functions.contains("main"); });
  programs.push_back(nullptr);
  FactsBySite facts;
  for (const LoweredCode* program : programs) {
    std::vector<const LoweredCode*> linked;
    HostFunctions functions;
    for (const LoweredCode* unit : units) {
      if (program == nullptr || unit == program || !unit->functions.contains("main")) {
        linked.push_back(unit);
        for (const auto& [key, function] : unit->functions) {
          functions[key] = unit == program || !functions.contains(key) ? &function : functions[key];
        }
      }
    }
    LaunchGraph graph(functions);
    const auto run_if_needed = [&](const std::string& root, bool with_defaults) {
      const auto is_open = [&](const std::string& site) { return !site.empty() && !facts.contains(site); };
      if (std::ranges::any_of(graph.of(functions.at(root)->body), is_open)) {
        facts.merge(interpret_host_code(functions, graph, linked, root, with_defaults));
      }
    };
    if (program != nullptr) {
      run_if_needed("main", true);
      run_if_needed("main", false);
      continue;
    }
    // What no `main` reaches is run from its outermost callers, and at last from its own function.
    for (const auto& [key, function] : functions) {
      graph.of(function->body);
    }
    for (const bool outermost : {true, false}) {
      for (const auto& [key, function] : functions) {
        if (key != "main" && graph.called().contains(key) != outermost) {
          run_if_needed(key, false);
        }
      }
    }
  }
  return facts;
}

std::vector<LaunchFacts> facts_at(const FactsBySite& facts, const Kernel& kernel, const LaunchSite& site) {
  std::vector<std::string> keys = {site_key(kernel.name, site.range)};
  for (const Instance& instance : kernel.instances) {
    keys.push_back(functor_site_key(keys.front(), instance.signature));
  }
  std::vector<LaunchFacts> named;
  for (const std::string& key : keys) {
    if (const auto found = facts.find(key); found != facts.end()) {
      named.insert(named.end(), found->second.begin(), found->second.end());
    }
  }
  const auto is_global = [&](const std::string& path) {
    return std::ranges::any_of(kernel.instances, [&](const Instance& instance) {
      return std::ranges::count(instance.globals, path.substr(0, path.find_first_of(".[")), &Global::name) >
             0;
    });
  };
  for (LaunchFacts& one : named) {
    for (const auto& [key, argument] : std::exchange(one.arguments, {})) {
      std::size_t digits = 0;
      if (key.front() == device_variable_mark) {
        if (is_global(key.substr(1))) {
          one.arguments.emplace(key.substr(1), argument);
        }
      } else if (const std::size_t index = std::stoul(key, &digits); index < kernel.parameters.size()) {
        one.arguments[kernel.parameters[index].name + key.substr(digits)] = argument;
      }
    }
  }
  return named;
}

}  // namespace kernhone
