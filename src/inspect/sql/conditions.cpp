#include "inspect/sql/conditions.hpp"

#include <charconv>
#include <compare>

namespace blastwall::sql {
namespace {

using Kind = Token::Kind;
using Truth = std::optional<bool>;  ///< Nothing if it depends on the row.

constexpr std::string_view kComparisons = "= == <> != < > <= >= LIKE ILIKE IS IN";

Truth negated(Truth truth) { return truth ? Truth{!*truth} : truth; }

Tokens unwrapped(Tokens tokens) {
  while (tokens[0].is("(") && tokens.after(0) == tokens.size()) tokens = tokens.inside(0);
  return tokens[0].is("SELECT") && tokens.size() == 2 ? tokens.from(1) : tokens;
}

std::optional<double> number_in(Tokens tokens) {
  const bool is_negative = tokens[0].is("-");
  const Token& token = tokens.back();
  if (tokens.size() != (is_negative ? 2 : 1)) return std::nullopt;
  if (token.is_any("TRUE FALSE")) return token.is("TRUE") ? 1 : 0;
  const std::string_view text =
      token.kind == Kind::string ? token.text.substr(1, token.text.size() - 2) : token.text;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (token.is_name() || error != std::errc{} || end != text.end()) return std::nullopt;
  return is_negative ? -number : number;
}

bool is_literal(Tokens tokens) {
  return tokens.size() == 1 && tokens[0].text.starts_with('\'') && tokens[0].is_known();
}

/// Two placeholders or two calls may look the same and differ.
bool are_same(Tokens left, Tokens right) {
  if (left.empty() || left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i].text != right[i].text || !left[i].is_known() || left[i].is_any("? % (")) return false;
  }
  return true;
}

std::partial_ordering order_of(Tokens left, Tokens right) {
  if (are_same(left, right)) return std::partial_ordering::equivalent;
  const auto first = number_in(left);
  const auto second = number_in(right);
  if (first && second) return *first <=> *second;
  if (is_literal(left) && is_literal(right)) return left[0].text <=> right[0].text;
  return std::partial_ordering::unordered;
}

/// `id > 0` and `id IS NOT NULL` are the usual ways past a guard that asks for a WHERE.
bool holds_for_every_id(const Token& comparison, Tokens right) {
  if (comparison.is("IS")) return right[0].is("NOT") && right.back().is("NULL");
  const auto bound = number_in(right);
  return bound && *bound <= 0 && comparison.is_any("> >= <> !=");
}

Truth compared(Tokens left, const Token& comparison, Tokens right) {
  if (left.size() == 1 && left[0].is_any("ID ROWID") && holds_for_every_id(comparison, right)) return true;
  if (comparison.is("IN")) {
    const auto is_equal = [&](Tokens item) { return std::is_eq(order_of(left, item)); };
    return std::ranges::any_of(right.split(","), is_equal) ? Truth{true} : std::nullopt;
  }
  if (comparison.is("IS") && right.back().is("NULL") && (number_in(left) || is_literal(left))) {
    return right[0].is("NOT");
  }
  if (comparison.is_any("LIKE ILIKE")) {
    const bool matches_all =
        is_literal(right) && right[0].text.size() > 2 && right[0].text.find_first_not_of("'%") == kNowhere;
    return matches_all || are_same(left, right) ? Truth{true} : std::nullopt;
  }
  const std::partial_ordering order = order_of(left, right);
  if (order == std::partial_ordering::unordered) return std::nullopt;
  if (std::is_eq(order)) return comparison.is_any("= == <= >= IS");
  return comparison.is_any(std::is_lt(order) ? "<> != < <=" : "<> != > >=");
}

Truth truth_of(Tokens condition, Budget& budget);

/// `decisive` is the value of one term that settles the whole: true for OR, false for AND.
Truth combined(const std::vector<Tokens>& terms, bool decisive, Budget& budget) {
  Truth whole = !decisive;
  for (const Tokens term : terms) {
    const Truth truth = truth_of(term, budget);
    if (truth == decisive) return decisive;
    if (!truth) whole = std::nullopt;
  }
  return whole;
}

Truth truth_of(Tokens condition, Budget& budget) {
  const Budget::Level level{budget};
  budget.work(condition.size());
  const Tokens tokens = unwrapped(condition);
  if (tokens[0].is_any("SELECT WITH")) return std::nullopt;
  if (tokens.has("OR")) return combined(tokens.split("OR"), true, budget);
  if (tokens.has("BETWEEN")) return std::nullopt;
  if (tokens.has("AND &&")) return combined(tokens.split("AND &&"), false, budget);
  if (tokens[0].is("NOT")) return negated(truth_of(tokens.from(1), budget));
  if (tokens[0].is("EXISTS") && number_in(unwrapped(tokens.from(1)))) return true;
  if (const auto number = number_in(tokens)) return *number != 0;
  const std::size_t at = tokens.find(kComparisons);
  if (at == tokens.size()) return std::nullopt;
  const bool is_negated = tokens[at - 1].is("NOT");
  const Truth truth =
      compared(unwrapped(tokens.first(is_negated ? at - 1 : at)), tokens[at], unwrapped(tokens.from(at + 1)));
  return is_negated ? negated(truth) : truth;
}

}  // namespace

bool is_always_true(Tokens condition, Budget& budget) { return truth_of(condition, budget).value_or(false); }

}  // namespace blastwall::sql
