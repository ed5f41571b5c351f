#include "support/embedded.hpp"

#include <string>

#include "support/error.hpp"

namespace kernhone {

std::string_view embedded_text(EmbeddedFiles files, std::string_view path) {
  for (const EmbeddedFile& file : files) {
    if (file.path == path) {
      return file.text;
    }
  }
  throw Error(std::string(path) + " was not built into kernhone");
}

}  // namespace kernhone
