#include "llm/secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "llm/address.hpp"
#include "llm/http.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::string_view mask = "[key]";

// As an Authorization header carries it, less the padding.
std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto byte = [&](std::size_t i) {
    return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U;
  };
  std::string text;
  for (std::size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    text.push_back(digits[((byte(bit / 8) << 8 | byte(bit / 8 + 1)) >> (10 - bit % 8)) & 63]);
  }
  return text;
}

bool could_be_a_word(const std::string& value) {
  return value.size() < 8 ||
         (value.size() < 16 &&
          std::ranges::all_of(value, [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; }));
}

}  // namespace

Secrets::Secrets() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    const std::string_view value =
        trim(std::string_view(*entry).substr(std::min(name.size() + 1, std::strlen(*entry))));
    if (name.ends_with("_API_KEY") || name == "ANTHROPIC_AUTH_TOKEN") {
      values_.emplace_back(value);
    } else if (name.ends_with("_BASE_URL") || name.ends_with("_proxy") || name.ends_with("_PROXY")) {
      add_url(value);
    }
  }
  // To hide a key such as "x" would leave no message readable.
  std::erase_if(values_, [](const std::string& value) { return value.size() < 4; });
  std::ranges::sort(values_, std::greater(), &std::string::size);
}

void Secrets::add_url(std::string_view url) {
  const Address address = address_of(url);
  // A user's name that comes without a password is a token.
  const std::size_t colon = address.credentials.find(':');
  std::string password = address.credentials.substr(colon + 1);
  std::vector<std::string> written = {password.empty() ? address.credentials.substr(0, colon)
                                                       : std::move(password)};
  for (const std::string& field : split(address.query, '&')) {
    if (!field.starts_with("api-version=")) {
      written.push_back(field.substr(field.find('=') + 1));
    }
  }
  for (const std::string& value : written) {
    values_.insert(values_.end(), {value, url_decoded(value)});
  }
  values_.push_back(base64(url_decoded(address.credentials) + (colon == std::string::npos ? ":" : "")));
}

std::string Secrets::hidden_in_message(std::string_view message) const {
  std::string text(message);
  for (const std::string& value : values_) {
    text = replace_all(text, value, mask);
  }
  return text;
}

std::string Secrets::hidden_in_reply(std::string_view reply) const {
  std::string text(reply);
  for (const std::string& value : values_) {
    if (!could_be_a_word(value)) {
      text = replace_all(text, value, mask);
    }
  }
  return text;
}

}  // namespace kernhone
