#include "rewrites/polynomial.hpp"

#include <algorithm>
#include <numeric>

#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

constexpr std::size_t fact_limit = 400;
constexpr std::int64_t factor_limit = std::int64_t{1} << 31;

Polynomial product(const Polynomial::Monomial& monomial, std::int64_t factor) {
  Polynomial result = factor;
  for (const std::string& name : monomial) {
    result = result * Polynomial::atom(name);
  }
  return result;
}

std::int64_t factor_of(const Polynomial& polynomial, const Polynomial::Monomial& monomial) {
  const auto found = polynomial.terms().find(monomial);
  return found == polynomial.terms().end() ? 0 : found->second;
}

// Over the integers, 2x - 1 >= 0 means x - 1 >= 0.
Polynomial tightened(const Polynomial& fact) {
  std::int64_t divisor = 0;
  for (const auto& [monomial, factor] : fact.terms()) {
    divisor = monomial.empty() ? divisor : std::gcd(divisor, factor);
  }
  if (divisor <= 1) {
    return fact;
  }
  const std::int64_t number = factor_of(fact, {});
  return (fact - (number % divisor + divisor) % divisor).divided(divisor).first;
}

// One step of Fourier-Motzkin elimination, with each monomial taken as an unknown of its own.
Facts without(const Facts& facts, const Polynomial::Monomial& monomial) {
  Facts rest;
  const auto keep = [&](const Polynomial& fact) {
    const bool small = std::ranges::all_of(
        fact.terms(), [](const auto& term) { return std::abs(term.second) < factor_limit; });
    if (small && rest.size() < fact_limit && std::ranges::count(rest, fact) == 0) {
      rest.push_back(fact);
    }
  };
  for (const Polynomial& lower : facts) {
    const std::int64_t factor = factor_of(lower, monomial);
    if (factor == 0) {
      keep(lower);
    }
    for (const Polynomial& upper : facts) {
      if (factor > 0 && factor_of(upper, monomial) < 0) {
        keep(tightened(lower * -factor_of(upper, monomial) + upper * factor));
      }
    }
  }
  return rest;
}

}  // namespace

Polynomial::Polynomial(std::int64_t number) { add({}, number); }

Polynomial Polynomial::atom(const std::string& name) {
  Polynomial result;
  result.add({name}, 1);
  return result;
}

void Polynomial::add(Monomial monomial, std::int64_t factor) {
  std::ranges::sort(monomial);
  std::int64_t& sum = terms_[monomial];
  __builtin_add_overflow(sum, factor, &sum);
  if (sum == 0) {
    terms_.erase(monomial);
  }
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, factor] : b.terms_) {
    a.add(monomial, factor);
  }
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, left_factor] : a.terms_) {
    for (const auto& [right, right_factor] : b.terms_) {
      Polynomial::Monomial both = left;
      both.insert(both.end(), right.begin(), right.end());
      std::int64_t factor = 0;
      __builtin_mul_overflow(left_factor, right_factor, &factor);
      result.add(std::move(both), factor);
    }
  }
  return result;
}

std::optional<std::int64_t> Polynomial::constant() const {
  return terms_.size() == terms_.count({}) ? std::optional(factor_of(*this, {})) : std::nullopt;
}

std::set<std::string> Polynomial::atoms() const {
  std::set<std::string> names;
  for (const auto& [monomial, factor] : terms_) {
    names.insert(monomial.begin(), monomial.end());
  }
  return names;
}

bool Polynomial::mentions(const std::string& marker) const {
  return std::ranges::any_of(atoms(), [&](const std::string& name) { return contains(name, marker); });
}

std::optional<Polynomial> Polynomial::coefficient(const std::string& marker) const {
  const auto [quotient, rest] = divided(atom(marker));
  return quotient.mentions(marker) || rest.mentions(marker) ? std::nullopt : std::optional(quotient);
}

int Polynomial::sign() const {
  const auto positive = std::ranges::count_if(terms_, [](const auto& term) { return term.second > 0; });
  return terms_.empty() ? 0 : positive == 0 ? -1 : positive == std::ssize(terms_) ? 1 : 0;
}

std::pair<Polynomial, Polynomial> Polynomial::divided(const Polynomial& term) const {
  const auto& [divisor, number] = *term.terms_.begin();
  std::pair<Polynomial, Polynomial> parts;
  for (const auto& [monomial, factor] : terms_) {
    if (factor % number == 0 && std::ranges::includes(monomial, divisor)) {
      Monomial rest;
      std::ranges::set_difference(monomial, divisor, std::back_inserter(rest));
      parts.first.add(rest, factor / number);
    } else {
      parts.second.add(monomial, factor);
    }
  }
  return parts;
}

Polynomial Polynomial::with(const std::string& name, const Polynomial& value) const {
  Polynomial result;
  for (const auto& [monomial, factor] : terms_) {
    Polynomial term = factor;
    for (const std::string& each : monomial) {
      term = term * (each == name ? value : atom(each));
    }
    result = result + term;
  }
  return result;
}

Polynomial Polynomial::renamed(const std::string& marker, const std::string& other) const {
  Polynomial result;
  for (const auto& [monomial, factor] : terms_) {
    Monomial names;
    for (const std::string& name : monomial) {
      names.push_back(replace_all(name, marker, other));
    }
    result.add(names, factor);
  }
  return result;
}

std::string Polynomial::text() const {
  // A stride is taken out of its terms, as in "(rows - 1) * stride + columns".
  std::pair<std::size_t, bool> most = {1, true};
  std::string stride;
  for (const std::string& name : atoms()) {
    const Polynomial rows = divided(atom(name)).first;
    if (const std::pair score(rows.terms_.size(), rows.sign() == 0); score > most && rows.sign() >= 0) {
      most = score;
      stride = name;
    }
  }
  if (stride.empty()) {
    return sum_text();
  }
  const auto [rows, rest] = divided(atom(stride));
  const std::string head = "(" + rows.text() + ") * " + stride;
  const std::string tail = rest.text();
  return rest == 0 ? head : tail.starts_with("-") ? head + " - " + tail.substr(1) : head + " + " + tail;
}

std::string Polynomial::sum_text() const {
  std::vector<std::pair<Monomial, std::int64_t>> ordered(terms_.begin(), terms_.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& term) { return std::pair(term.first.size(), term.second > 0); });
  if (const auto positive = std::ranges::find_if(ordered, [](const auto& term) { return term.second > 0; });
      positive != ordered.end()) {
    std::rotate(ordered.begin(), positive, positive + 1);
  }
  std::string text;
  for (auto& [names, factor] : ordered) {
    std::ranges::reverse(names);
    if (std::abs(factor) != 1 || names.empty()) {
      names.insert(names.begin(), std::to_string(std::abs(factor)));
    }
    text += text.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
    text += join(names, " * ");
  }
  return text.empty() ? "0" : text;
}

std::string Polynomial::operand_text() const {
  const bool single = constant() ? *constant() >= 0 : *this == atom(*atoms().begin());
  return single ? text() : "(" + text() + ")";
}

std::string marker(int number) {
  const std::string digits = std::to_string(number);
  return "#" + std::string(8 - digits.size(), '0') + digits + ";";
}

bool contradictory(Facts facts) {
  std::ranges::transform(facts, facts.begin(), tightened);
  while (true) {
    if (std::ranges::any_of(facts, [](const Polynomial& fact) { return fact.constant().value_or(0) < 0; })) {
      return true;
    }
    std::erase_if(facts, [](const Polynomial& fact) { return fact.constant().has_value(); });
    if (facts.empty()) {
      return false;
    }
    facts = without(facts, facts.back().terms().rbegin()->first);
  }
}

bool implies(Facts facts, const Polynomial& fact) {
  facts.push_back(-1 - fact);
  return contradictory(std::move(facts));
}

std::string fact_text(const Polynomial& fact) {
  const bool strict = factor_of(fact, {}) < 0;
  const Polynomial whole = strict ? fact + 1 : fact;
  Polynomial larger;
  for (const auto& [monomial, factor] : whole.terms()) {
    larger = larger + product(monomial, std::max<std::int64_t>(factor, 0));
  }
  const Polynomial smaller = larger - whole;
  return smaller.constant() ? larger.text() + (strict ? " > " : " >= ") + smaller.text()
                            : smaller.text() + (strict ? " < " : " <= ") + larger.text();
}

}  // namespace kernhone::rewrites
