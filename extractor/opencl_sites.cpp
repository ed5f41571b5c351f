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
constexpr std::array source_endings = {".c", ".cc", ".cpp", ".cxx", ".C"};
constexpr std::array header_endings = {".h", ".hh", ".hpp", ".hxx", ".inc"};
constexpr std::array harmless_calls = {
    "clRetainKernel", "clGetKernelInfo", "clGetKernelArgInfo", "clGetKernelWorkGroupInfo", "if", "assert"};

bool is_header(const fs::path& file) { return std::ranges::count(header_endings, file.extension()) > 0; }

// The uses of one variable of type cl_kernel, in one file.
class Handle {
 public:
  Handle(const std::string& file, const std::string& bytes, std::span<const Token> tokens,
         std::string_view name)
      : file_(file), bytes_(bytes), tokens_(tokens), name_(name) {
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (tokens[at].text == name) {
        read_use(at);
        if (is_local_ && may_share_) {
          refuse(at);
        }
      } else if (starts_other_thread(at)) {
        may_share_ = is_local_;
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
    } else if (is_whole_argument && argument == 0 &&
               (word(head) == "clSetKernelArg" || word(head) == "clReleaseKernel")) {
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

  // An OpenMP region, or a lambda that captures.
  bool starts_other_thread(std::size_t at) const {
    if (tokens_[at].kind == Token::Kind::directive) {
      return contains(word(at), "pragma") && contains(word(at), "omp ");
    }
    return word(at) == "[" && word(at + 1) != "]" && word(at + 1) != "[" &&
           (contains("(,={", word(at - 1)) || word(at - 1) == "return");
  }

  bool is_test(std::size_t at) const {
    return word(at - 1) == "!" || (contains("=!", word(at + 1)) && word(at + 2) == "=");
  }

  // Helpers go in front of the outermost declaration that holds the first one.
  void read_declaration(std::size_t head, std::size_t at, bool is_static) {
    enum class Brace { scope, type, block };
    std::vector<Brace> open;
    Brace next = Brace::block;
    std::size_t outermost = 0;
    for (std::size_t i = 0; i < head; ++i) {
      if (word(i) == "{") {
        open.push_back(next);
      } else if (word(i) == "}" && !open.empty()) {
        open.pop_back();
      }
      next = word(i) == "namespace" || word(i) == "extern"                     ? Brace::scope
             : word(i) == "struct" || word(i) == "class" || word(i) == "union" ? Brace::type
             : contains("{};()", word(i))                                      ? Brace::block
                                                                               : next;
      const bool ends = word(i) == ";" || word(i) == "}" || tokens_[i].kind == Token::Kind::directive;
      outermost = open.empty() && ends ? i + 1 : outermost;
    }
    const bool is_local = !open.empty() && open.back() == Brace::block;
    if ((!open.empty() && open.back() == Brace::type) || (is_local ? is_static : is_header(file_))) {
      refuse(at);
    }
    is_local_ |= is_local;
    may_share_ = false;
    is_visible_elsewhere_ |= !is_local && !is_static;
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
  // A local variable's arguments are noted for each thread, so no other thread may come to it.
  bool is_local_ = false;
  bool may_share_ = false;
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

// Whether it declares a cl_kernel of that name that may be another file's. A macro can stand for `extern`.
bool may_import(const std::string& file, std::string_view bytes, std::string_view name) {
  std::vector<std::string_view> statement;
  for (const Token& token : contains(bytes, name) ? tokenize(bytes) : std::vector<Token>()) {
    if (token.text == name && std::ranges::count(statement, "cl_kernel") > 0 &&
        std::ranges::count(statement, "(") == 0 && statement[0] != "static" &&
        (statement[0] != "cl_kernel" || is_header(file))) {
      return true;
    }
    statement.push_back(token.text);
    if (contains(";{}", token.text) || token.kind == Token::Kind::directive) {
      statement.clear();
    }
  }
  return false;
}

// Whether a macro of it names the variable, other than as a parameter of its own.
bool has_macro_for(std::string_view bytes, std::string_view name) {
  return contains(bytes, name) && std::ranges::any_of(tokenize(bytes), [&](const Token& token) {
           const std::vector<Token> words =
               token.kind == Token::Kind::directive ? tokenize(token.text.substr(1)) : std::vector<Token>();
           const auto first = std::ranges::find(words, name, &Token::text);
           const bool has_parameters =
               words.size() > 2 && words[2].text == "(" && words[2].range.begin == words[1].range.end;
           return first != words.end() && words[0].text == "define" &&
                  (!has_parameters || std::ranges::find(words, ")", &Token::text) < first);
         });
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
    } else if (is_header(path) || std::ranges::count(source_endings, path.extension()) > 0) {
      if (std::string bytes = read_file(path);
          contains(bytes, "cl_kernel") || contains(bytes, "__kernel") || contains(bytes, "kernel void") ||
          contains(bytes, "cl::Kernel") || contains(bytes, "clSetKernelArg")) {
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
      const auto shares = [&](const auto& other) {
        return (handle.is_visible_elsewhere() && may_import(other.first, other.second, name)) ||
               (is_header(other.first) && has_macro_for(other.second, name));
      };
      handle.add_sites(by_nearness[common_folders(file, kernel.file)],
                       std::ranges::any_of(files_, shares)
                           ? fmt::format("other files can set the arguments of `{}`", name)
                           : "");
    }
  }
  return by_nearness.empty() ? std::vector<LaunchSite>() : by_nearness.rbegin()->second;
}

}  // namespace kernhone
