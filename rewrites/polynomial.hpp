#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace kernhone::rewrites {

// An integer polynomial over atoms, which are of two sorts.
//
// A uniform atom is the same in every thread and is spelt as a guard would spell it: "n", "grid.x", "(n /
// 2)". Any other holds a marker such as "#7;" for each thread index or loop that its value may depend on, so
// that "a[#7;]" is seen to depend on loop 7, and becomes another atom when that loop's marker is renamed.
class Polynomial {
 public:
  using Monomial = std::vector<std::string>;

  Polynomial(std::int64_t number = 0);
  static Polynomial atom(const std::string& name);

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * -1; }
  bool operator==(const Polynomial&) const = default;

  const std::map<Monomial, std::int64_t>& terms() const { return terms_; }
  std::optional<std::int64_t> constant() const;
  std::set<std::string> atoms() const;
  // Inside other atoms too.
  bool mentions(const std::string& marker) const;
  bool uniform() const { return !mentions("#"); }
  // Empty unless it is linear in `marker`.
  std::optional<Polynomial> coefficient(const std::string& marker) const;
  // 1 or -1 if every term has that sign, else 0.
  int sign() const;
  // The terms that are multiples of a single term, divided by it, and the others.
  std::pair<Polynomial, Polynomial> divided(const Polynomial& term) const;

  Polynomial with(const std::string& name, const Polynomial& value) const;
  Polynomial renamed(const std::string& marker, const std::string& other) const;

  std::string text() const;
  // In parentheses unless it is a single name or number.
  std::string operand_text() const;

 private:
  void add(Monomial monomial, std::int64_t factor);
  std::string sum_text() const;

  std::map<Monomial, std::int64_t> terms_;
};

// Each is known not to be negative.
using Facts = std::vector<Polynomial>;

// Markers with higher numbers belong to inner loops.
std::string marker(int number);

// False means "cannot tell" in both.
bool contradictory(Facts facts);
bool implies(Facts facts, const Polynomial& fact);

// A fact as a comparison with no negative terms: "m <= STRIDE".
std::string fact_text(const Polynomial& fact);

}  // namespace kernhone::rewrites
