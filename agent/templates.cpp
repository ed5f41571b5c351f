#include "agent/templates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {

EmbeddedFiles prompt_files();

namespace {

constexpr std::size_t template_limit = std::size_t{1} << 20;

// Where each `{{name}}` begins, and the name. Other braces, as in `{{1, 2}}`, are text.
std::map<std::size_t, std::string> fields_in(std::string_view text) {
  std::map<std::size_t, std::string> fields;
  for (std::size_t at = text.find("{{"); at != text.npos; at = text.find("{{", at + 1)) {
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 2);
    if (end != text.npos && end > at + 2 && text.substr(end).starts_with("}}")) {
      fields[at] = text.substr(at + 2, end - at - 2);
    }
  }
  return fields;
}

void require_known_fields(const fs::path& file, std::string_view text, std::string_view built_in) {
  std::vector<std::string> known;
  for (const auto& [at, name] : fields_in(built_in)) {
    known.push_back(name);
  }
  for (const auto& [at, name] : fields_in(text)) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError(fmt::format("{}:{}: this prompt has no field `{}`\n  {}", file.string(),
                                   line_at(text, at), name,
                                   known.empty() ? "it has none" : "its fields are " + join(known, ", ")));
    }
  }
  for (std::size_t at = text.find("{{"); at != text.npos; at = text.find("{{", at + 1)) {
    const std::string_view inside = text.substr(at + 2, text.find_first_of("{}", at + 2) - at - 2);
    const std::string name = lower_case(trim(inside));
    if (name != inside && std::ranges::count(known, name) > 0) {
      throw InputError(fmt::format("{}:{}: this field would not be filled in\n  write it as {{{{{}}}}}",
                                   file.string(), line_at(text, at), name));
    }
  }
}

}  // namespace

std::map<std::string, std::string> built_in_templates() {
  std::map<std::string, std::string> texts;
  for (const EmbeddedFile& file : prompt_files()) {
    texts[fs::path(file.path).filename()] = file.text;
  }
  return texts;
}

Templates::Templates(const fs::path& folder) : texts_(built_in_templates()) {
  if (fs::is_directory(config_folder() / "prompts")) {
    read_overrides(config_folder() / "prompts");
  }
  if (folder.empty()) {
    return;
  }
  if (!fs::is_directory(folder)) {
    throw InputError(fmt::format(
        "{}: there is no such folder of prompts\n  `kernhone prompts DIR` writes one", folder.string()));
  }
  read_overrides(folder);
}

void Templates::read_overrides(const fs::path& folder) {
  const std::map<std::string, std::string> built_in = built_in_templates();
  std::vector<std::string> names;
  for (const auto& [name, text] : built_in) {
    names.push_back(name);
  }
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    if (name.starts_with('.') || (file.extension() != ".md" && file.extension() != ".txt")) {
      continue;
    }
    if (!built_in.contains(name)) {
      throw InputError(fmt::format("{}: there is no prompt of that name\n  the closest is {}", file.string(),
                                   closest(name, names)));
    }
    texts_[name] = read_text(file, template_limit);
    if (trim(texts_[name]).empty()) {
      throw InputError(fmt::format("{}: it is empty\n  remove it to use the built-in prompt", file.string()));
    }
    require_known_fields(file, texts_[name], built_in.at(name));
  }
}

std::string Templates::render(const std::string& name, const Fields& fields) const {
  const std::string& text = texts_.at(name + ".md");
  std::string rendered;
  std::size_t done = 0;
  for (const auto& [at, field] : fields_in(text)) {
    rendered.append(text, done, at - done).append(fields.at(field));
    done = at + field.size() + 4;
  }
  return rendered.append(text, done);
}

}  // namespace kernhone
