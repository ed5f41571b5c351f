#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

// The keys in the environment, and the credentials in its base URLs and proxies. Services quote a wrong one
// back, and what they say is printed and stored.
class Secrets {
 public:
  Secrets();

  std::string hidden_in_message(std::string_view message) const;
  // Leaves what could be a word of a program: local servers are given keys such as EMPTY.
  std::string hidden_in_reply(std::string_view reply) const;

 private:
  void add_url(std::string_view url);

  // The longest first, since one may hold another.
  std::vector<std::string> values_;
};

}  // namespace kernhone
