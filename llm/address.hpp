#pragma once

#include <string>
#include <string_view>

namespace kernhone {

// A base URL, taken apart: scheme, credentials, host and path, query.
struct Address {
  // With its "://".
  std::string scheme;
  // USER or USER:PASSWORD, as written, or "".
  std::string credentials;
  // With the port.
  std::string host;
  // With no slash at its end.
  std::string path;
  std::string query;

  // `route` goes after the path, and may have a query of its own. A "/v1" that both have is written once.
  std::string url(std::string_view route) const;
  // The same without what may be secret, for a message.
  std::string shown(std::string_view route) const;
  bool is_loopback() const;
};

Address address_of(std::string_view url);

}  // namespace kernhone
