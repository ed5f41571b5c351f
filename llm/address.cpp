#include "llm/address.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace kernhone {
namespace {

std::string joined(const std::string& path, std::string_view route) {
  const bool version_twice = path.ends_with("/v1") && route.starts_with("/v1/");
  return fmt::format("{}{}", path, route.substr(version_twice ? 3 : 0));
}

std::string cut_off(std::string_view& text, std::size_t count) {
  const std::string_view head = text.substr(0, count);
  text.remove_prefix(head.size());
  return std::string(head);
}

}  // namespace

std::string Address::url(std::string_view route) const {
  const std::string_view before_query = contains(route, "?") ? "&" : "?";
  return fmt::format("{}{}{}{}{}{}{}", scheme, credentials, credentials.empty() ? "" : "@", host,
                     joined(path, route), query.empty() ? "" : before_query, query);
}

std::string Address::shown(std::string_view route) const { return scheme + host + joined(path, route); }

bool Address::is_loopback() const {
  const std::string name = host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
  // Servers print 0.0.0.0 as their address, and a connection to it stays on this machine.
  return name == "localhost" || name.ends_with(".localhost") || name == "[::1]" || name == "0.0.0.0" ||
         (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
}

Address address_of(std::string_view url) {
  Address address;
  if (const std::size_t at = url.find("://"); at != std::string_view::npos) {
    address.scheme = cut_off(url, at + 3);
  }
  address.host = cut_off(url, url.find_first_of("/?"));
  if (const std::size_t at = address.host.rfind('@'); at != std::string::npos) {
    address.credentials = address.host.substr(0, at);
    address.host.erase(0, at + 1);
  }
  address.path = cut_off(url, url.find('?'));
  address.path.erase(address.path.find_last_not_of('/') + 1);
  address.query = url.substr(std::min<std::size_t>(url.size(), 1));
  return address;
}

}  // namespace kernhone
