#include "extractor/opencl_sites.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "extractor/file_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::uintmax_t largest_source = std::uintmax_t{16} << 20;
constexpr std::array host_endings = {".c", ".cc", ".cpp", ".cxx", ".C", ".h", ".hh", ".hpp", ".hxx", ".inc"};
constexpr std::array harmless_calls = {"clReleaseKernel",
                                       "clRetainKernel",
                                       "clGetKernelInfo",
                                       "clGetKernelArgInfo",
                                       "clGetKernelWorkGroupInfo",
                                       "if",
                                       "assert"};

// The uses of one variable of type cl_kernel, in one file.
class Handle {
 public:
  Handle(const std::string& file, const std::string& bytes, std::span<const Token> tokens,
         std::string_view name)
      : file_(file), bytes_(bytes), tokens_(tokens), name_(name) {
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (tokens[at].text == name) {
        read_use(at);
      } else if (tokens[at].kind == Token::Kind::directive &&
                 std::ranges::count(identifiers_in(tokens[at].text), name) > 0) {
        refuse(at);
      }
    }
    if (!declaration_) {
      obstacle_ = fmt::format("`{}` is no plain cl_kernel variable of this file", name);
    }
  }

  bool is_visible_elsewhere() const { return is_visible_elsewhere_; }

  void add_sites(std::vector<LaunchSite>& sites, const std::string& obstacle) const {
    for (const std::size_t callee : enqueues_) {
      LaunchSite& site = sites.emplace_back(LaunchSite{.range = place(callee, closing(callee + 1)),
                                                       .obstacle = obstacle_.empty() ? obstacle : obstacle_,
                                                       .instance = 0});
      if (site.obstacle.empty()) {
        site.syntax = {.callee = tokens_[callee].range};
        site.declaration = declaration_;
        site.setters = setters_;
      }
    }
  }

 private:
  std::string_view word(std::size_t at) const { return at < tokens_.size() ? tokens_[at].text : ""; }

  SourceRange place(std::size_t first, std::size_t last) const {
    const std::size_t begin = tokens_[first].range.begin;
    return {file_, {begin, tokens_[last].range.end}, line_at(bytes_, begin)};
  }

  std::size_t closing(std::size_t at) const {
    for (int depth = 0; at + 1 < tokens_.size(); ++at) {
      depth += static_cast<int>(word(at) == "(") - static_cast<int>(word(at) == ")");
      if (depth == 0) {
        break;
      }
    }
    return at;
  }

  // The token before the parenthesis that is open at `at`, and the commas since. Else the statement's first.
  std::pair<std::size_t, int> context_of(std::size_t at) const {
    int commas = 0;
    for (int depth = 0;
         at > 0 && !contains(";{}", word(at - 1)) && tokens_[at - 1].kind != Token::Kind::directive; --at) {
      depth += static_cast<int>(word(at - 1) == ")") - static_cast<int>(word(at - 1) == "(");
      commas += static_cast<int>(depth == 0 && word(at - 1) == ",");
      if (depth < 0) {
        return {at - 2, commas};
      }
    }
    return {at, -1};
  }

  void read_use(std::size_t at) {
    const auto [head, argument] = context_of(at);
    const std::string_view before = word(at - 1);
    const std::string_view after = word(at + 1);
    const bool is_whole_argument = contains("(,", before) && contains(",)", after);
    const bool is_static = word(head) == "static";
    if (argument < 0 && word(head + (is_static ? 1 : 0)) == "cl_kernel" &&
        (before == "cl_kernel" || before == ",") && contains(",;=", after) &&
        (after != "=" || is_fresh(at + 2))) {
      read_declaration(head, at, is_static);
    } else if (is_whole_argument && argument == 0 && word(head) == "clSetKernelArg") {
      setters_.push_back(tokens_[head].range);
    } else if (is_whole_argument && argument == 1 && word(head) == "clEnqueueNDRangeKernel") {
      enqueues_.push_back(head);
    } else if (!(is_whole_argument && argument == 0 && std::ranges::count(harmless_calls, word(head)) > 0) &&
               !is_test(at) && !(at == head && after == "=" && is_fresh(at + 2))) {
      refuse(at);
    }
  }

  bool is_fresh(std::size_t value) const {
    return word(value) == "clCreateKernel" || word(value) == "NULL" || word(value) == "nullptr" ||
           word(value) == "0";
  }

  bool is_test(std::size_t at) const {
    return word(at - 1) == "!" || (contains("=!", word(at + 1)) && word(at + 2) == "=");
  }

  // Helpers go in front of the outermost declaration that holds the first one.
  void read_declaration(std::size_t head, std::size_t at, bool is_static) {
    int depth = 0;
    std::size_t outermost = 0;
    for (std::size_t i = 0; i < head; ++i) {
      depth += static_cast<int>(word(i) == "{") - static_cast<int>(word(i) == "}");
      const bool ends = word(i) == ";" || word(i) == "}" || tokens_[i].kind == Token::Kind::directive;
      outermost = depth == 0 && ends ? i + 1 : outermost;
    }
    const auto opens_a_class = [](const Token& token) {
      return token.text == "struct" || token.text == "class";
    };
    const auto brace = std::ranges::find(tokens_.subspan(outermost), "{", &Token::text);
    if (depth > 0 && std::any_of(tokens_.subspan(outermost).begin(), brace, opens_a_class) &&
        brace[-1].text != ")") {
      refuse(at);
    }
    is_visible_elsewhere_ |= depth == 0 && !is_static;
    declaration_ = declaration_.value_or(place(outermost, at));
  }

  void refuse(std::size_t at) {
    obstacle_ = fmt::format("`{}` is used at line {} in a way that may set its arguments unseen", name_,
                            place(at, at).line);
  }

  const std::string& file_;
  const std::string& bytes_;
  std::span<const Token> tokens_;
  std::string_view name_;
  std::optional<SourceRange> declaration_;
  std::vector<TextRange> setters_;
  std::vector<std::size_t> enqueues_;
  bool is_visible_elsewhere_ = false;
  std::string obstacle_;
};

// The variables in `NAME = clCreateKernel(PROGRAM, "kernel", ...)`.
std::set<std::string_view> handles_of(const std::string& kernel, std::span<const Token> tokens) {
  std::set<std::string_view> names;
  for (std::size_t at = 2; at < tokens.size(); ++at) {
    if (tokens[at].text == "clCreateKernel" && tokens[at - 1].text == "=" &&
        tokens[at - 2].kind == Token::Kind::identifier) {
      const std::span rest = tokens.subspan(at);
      const auto end = std::ranges::find(rest, ";", &Token::text);
      if (std::ranges::count(rest.begin(), end, '"' + kernel + '"', &Token::text) > 0) {
        names.insert(tokens[at - 2].text);
      }
    }
  }
  return names;
}

bool declares_extern(std::string_view bytes, std::string_view name) {
  bool is_extern = false;
  for (const Token& token : contains(bytes, name) ? tokenize(bytes) : std::vector<Token>()) {
    is_extern = token.text == "extern" || (is_extern && !contains(";{(", token.text));
    if (is_extern && token.text == name) {
      return true;
    }
  }
  return false;
}

std::ptrdiff_t common_folders(const fs::path& one, const fs::path& other) {
  const fs::path folder = one.parent_path();
  return std::distance(folder.begin(),
                       std::mismatch(folder.begin(), folder.end(), other.begin(), other.end()).first);
}

}  // namespace

OpenClHosts::OpenClHosts(const fs::path& root) {
  for (auto entry = fs::recursive_directory_iterator(root, fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& path = entry->path();
    if (is_generated_folder(path)) {
      entry.disable_recursion_pending();
    } else if (!entry->is_regular_file() || entry->file_size() > largest_source) {
      continue;
    } else if (path.extension() == ".cl") {
      programs_.push_back(path.lexically_relative(root));
    } else if (std::ranges::count(host_endings, path.extension()) > 0) {
      if (std::string bytes = read_file(path); contains(bytes, "cl_kernel") || contains(bytes, "__kernel") ||
                                               contains(bytes, "kernel void") ||
                                               contains(bytes, "cl::Kernel")) {
        files_.emplace(path.lexically_relative(root), std::move(bytes));
      }
    }
  }
  std::ranges::sort(programs_);
}

std::vector<LaunchSite> OpenClHosts::launches_of(const Kernel& kernel) const {
  std::map<std::ptrdiff_t, std::vector<LaunchSite>> by_nearness;
  for (const auto& [file, bytes] : files_) {
    const std::vector<Token> tokens =
        contains(bytes, '"' + kernel.name + '"') ? tokenize(bytes) : std::vector<Token>();
    for (const std::string_view name : handles_of(kernel.name, tokens)) {
      const Handle handle(file, bytes, tokens, name);
      const auto shares = [&](const auto& other) { return declares_extern(other.second, name); };
      handle.add_sites(by_nearness[common_folders(file, kernel.file)],
                       handle.is_visible_elsewhere() && std::ranges::any_of(files_, shares)
                           ? fmt::format("other files can set the arguments of `{}`", name)
                           : "");
    }
  }
  return by_nearness.empty() ? std::vector<LaunchSite>() : by_nearness.rbegin()->second;
}

}  // namespace kernhone
