#include <fmt/core.h>

#include <utility>

#include "llm/providers.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// A saved reply may hold all of its thinking.
constexpr std::size_t file_limit = 16 * reply_limit;

class FolderModel : public Model {
 public:
  explicit FolderModel(fs::path folder) : folder_(std::move(folder)) {}

  Reply answer(const Request& request, const std::stop_token& /*stop*/) override {
    Reply reply{.id = request.id, .note = write_prompt(request)};
    const fs::path file = path_of(request.id, "reply");
    reply.text = fs::exists(file) ? read_text(file, file_limit) : "";
    reply.pending = trim(reply.text).empty();
    return reply;
  }

 private:
  fs::path path_of(const std::string& id, std::string_view kind) const {
    return folder_ / fmt::format("{}.{}.md", id, kind);
  }

  // Says so if a reply to another prompt had to be put aside.
  std::string write_prompt(const Request& request) const {
    const fs::path prompt = path_of(request.id, "prompt");
    const fs::path reply = path_of(request.id, "reply");
    const std::string text = clean_text(whole_prompt(request));
    const bool written = fs::exists(prompt);
    if (written && trim(clean_text(read_file(prompt))) == trim(text)) {
      return "";
    }
    std::string note;
    if (written && fs::exists(reply)) {
      const fs::path stale = path_of(request.id, "stale");
      fs::rename(reply, stale);
      note = fmt::format("{}: it answers a prompt that has changed since, so it is now {}\n  answer {} again",
                         reply.string(), stale.filename().string(), prompt.filename().string());
    }
    write_file(prompt, text);
    return note;
  }

  fs::path folder_;
};

}  // namespace

std::unique_ptr<Model> make_folder(const std::string& /*name*/, const ModelOptions& options) {
  return std::make_unique<FolderModel>(options.exchange_folder);
}

}  // namespace kernhone
