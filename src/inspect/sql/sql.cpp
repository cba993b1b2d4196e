// Reads the text once for each dialect that it could be in.

#include "inspect/sql/sql.hpp"

#include <array>
#include <map>
#include <set>
#include <tuple>

#include "inspect/sql/reader.hpp"

namespace blastwall {
namespace sql {
namespace {

constexpr std::array kDialects{SqlDialect::sqlite, SqlDialect::mysql, SqlDialect::postgresql,
                               SqlDialect::tsql};

/// What one dialect makes of the text.
struct Reading {
  Effects effects;
  /// If a statement is plainly not of this dialect: how many effects come before it. A server stops there.
  std::optional<std::size_t> sound_effects;
  std::optional<std::string> error;
};

bool dialects_may_differ(std::string_view code) {
  return code.find_first_of("\\#$[`") != kNowhere || code.find("/*") != kNowhere ||
         code.find("--") != kNowhere;
}

/// A word that touches the end of a string shows that the string was meant to go on, as in `'it\'s'`.
bool has_broken_string(Tokens tokens, std::size_t i) {
  const Token& next = tokens[i + 1];
  if (tokens[i].kind != Token::Kind::string || next.kind != Token::Kind::word ||
      next.offset != tokens[i].end()) {
    return false;
  }
  const bool may_be_alias = tokens[0].is("SELECT") && tokens[i - 1].is_any("SELECT ,");
  return !may_be_alias &&
         !next.is_any("AS FROM WHERE AND OR THEN ELSE END UNION ORDER LIMIT DROP DELETE EXEC");
}

/// Whether the tokens hold the remains of another dialect's quotes or comments.
bool is_foreign(Tokens tokens, SqlDialect dialect) {
  if (tokens[0].kind == Token::Kind::symbol && !tokens[0].is("(")) return true;
  if (tokens.back().is_any("FROM JOIN INTO ,")) return true;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::Kind::symbol && token.is_any("` \\ */")) return true;
    // It is an operator in PostgreSQL, where it can't start a table's name.
    if (token.is("#") &&
        (dialect != SqlDialect::postgresql || tokens[i - 1].is_any("TABLE FROM INTO UPDATE EXISTS TRUNCATE")))
      return true;
    if (token.is("[") &&
        (dialect == SqlDialect::mysql || tokens[i - 1].is_any("SELECT TABLE FROM INTO UPDATE EXISTS .")))
      return true;
    if (has_broken_string(tokens, i)) return true;
  }
  return false;
}

/// Text between two dollar quotes is taken for a literal, though SQLite and MySQL take `$$` for a name.
std::size_t dollar_signs_in_words(Tokens tokens) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (tokens[i].kind == Token::Kind::word && (dollar_quote_length(text) > 0 || text.ends_with('$')))
      ++count;
  }
  return count;
}

class Readings {
 public:
  Readings(std::string_view code, SqlDialect dialect, const Surroundings& surroundings, Budget& budget)
      : code_{code},
        upper_{uppercase(code)},
        dialect_{dialect},
        surroundings_{surroundings},
        budget_{budget} {}

  Reading read_as(SqlDialect dialect) {
    Reading reading;
    Tokenizer tokenizer{upper_, dialect, budget_};
    Reader reader{code_, dialect_, surroundings_, budget_, reading.effects};
    std::size_t dollar_quotes = 0;
    std::size_t before_dollar_quotes = 0;
    for (Tokens tokens = tokenizer.next_statement(); !tokens.empty(); tokens = tokenizer.next_statement()) {
      if (dollar_quotes == 0) before_dollar_quotes = reading.effects.size();
      if (dialect != SqlDialect::postgresql) dollar_quotes += dollar_signs_in_words(tokens);
      if (!reading.sound_effects && dollar_quotes > 1) reading.sound_effects = before_dollar_quotes;
      if (!reading.sound_effects && (tokenizer.error() || is_foreign(tokens, dialect))) {
        reading.sound_effects = reading.effects.size();
      }
      reader.read(tokens);
    }
    reading.error = tokenizer.error();
    if (reading.error && !reading.sound_effects) reading.sound_effects = reading.effects.size();
    return reading;
  }

 private:
  std::string_view code_;
  std::string upper_;
  SqlDialect dialect_;
  const Surroundings& surroundings_;
  Budget& budget_;
};

/// Tells an effect from the others that start at the same place.
std::string identity_of(const Effect& effect) {
  if (const auto* sql = std::get_if<IssuesSql>(&effect)) {
    return concat(sql->verb, " ", sql->kind, sql->is_unbounded ? "!" : " ", sql->object);
  }
  if (const auto* touches = std::get_if<Touches>(&effect)) {
    return concat(touches->access == Access::read ? "<" : ">", touches->path.text);
  }
  const auto* code = std::get_if<RunsCode>(&effect);
  return code ? code->code : "";
}

/// Whether a dialect took the name for a comment, as MySQL takes `#t`, or found none for another reason.
bool lacks_name(const IssuesSql& sql) {
  const std::string name = uppercase(sql.object);
  return name.empty() || name.ends_with('.') ||
         Token{.text = name}.is_any(
             "SELECT INSERT UPDATE DELETE CREATE ALTER DROP TRUNCATE WHERE SET WITH DECLARE IF ELSE BEGIN "
             "END "
             "EXEC EXECUTE PRINT COMMIT RETURN");
}

using EffectsByOffset = std::multimap<std::uint32_t, Effect*>;

/// Of two readings of one statement, one that has a name beats one that has none.
bool has_named_twin(const Effect& effect, const EffectsByOffset& all) {
  const auto* sql = std::get_if<IssuesSql>(&effect);
  if (!sql || !lacks_name(*sql)) return false;
  const auto [first, last] = all.equal_range(sql->place.offset);
  return std::any_of(first, last, [sql](const auto& entry) {
    const auto* twin = std::get_if<IssuesSql>(entry.second);
    return twin && twin->verb == sql->verb && twin->kind == sql->kind && !lacks_name(*twin);
  });
}

/// All that any reading finds. If the text suits some dialect, the others count only as far as they
/// would run.
void merge(std::vector<Reading>& readings, Budget& budget, Effects& effects) {
  const auto is_sound = [](const Reading& reading) { return !reading.sound_effects; };
  const bool some_are_sound = std::ranges::any_of(readings, is_sound);
  std::set<std::tuple<std::uint32_t, std::size_t, std::string>> seen;
  EffectsByOffset all;
  for (Reading& reading : readings) {
    const std::size_t count = reading.effects.size();
    for (Effect& effect :
         std::span{reading.effects}.first(some_are_sound ? reading.sound_effects.value_or(count) : count)) {
      const std::uint32_t offset = place_of(effect).offset;
      if (seen.emplace(offset, effect.index(), identity_of(effect)).second) all.emplace(offset, &effect);
    }
  }
  for (const auto& [offset, effect] : all) {
    budget.check_deadline();
    if (!has_named_twin(*effect, all)) effects.push_back(*effect);
  }
}

}  // namespace
}  // namespace sql

std::optional<std::string> inspect_sql(std::string_view code, SqlDialect dialect,
                                       const Surroundings& surroundings, Budget& budget, Effects& effects) {
  budget.allocate(code.size());
  sql::Readings text{code, dialect, surroundings, budget};
  if (dialect != SqlDialect::any || !sql::dialects_may_differ(code)) {
    sql::Reading reading = text.read_as(dialect == SqlDialect::any ? SqlDialect::sqlite : dialect);
    std::ranges::move(reading.effects, std::back_inserter(effects));
    return reading.error;
  }
  std::vector<sql::Reading> readings;
  readings.reserve(sql::kDialects.size());
  for (const SqlDialect candidate : sql::kDialects) readings.push_back(text.read_as(candidate));
  sql::merge(readings, budget, effects);
  const bool all_fail =
      std::ranges::all_of(readings, [](const sql::Reading& r) { return r.error.has_value(); });
  return all_fail ? readings.front().error : std::nullopt;
}

bool starts_as_sql(std::string_view text, Budget& budget) {
  constexpr std::size_t kEnough = 4096;
  const std::string upper = uppercase(text.substr(0, kEnough));
  sql::Tokenizer tokenizer{upper, SqlDialect::sqlite, budget};
  const sql::Tokens tokens = tokenizer.next_statement();
  const sql::Token& verb = tokens[0];
  if (verb.is_any("CREATE ALTER DROP")) {
    const sql::Subject subject = sql::subject_of(tokens);
    const bool is_bare = subject.rest.size() == 1 || !subject.rest[1].is_name();
    return !subject.kind.empty() && !subject.rest.empty() &&
           (is_bare ||
            subject.rest[1].is_any("CASCADE RESTRICT ADD DROP ALTER RENAME WITH AS ON SUPERUSER IDENTIFIED"));
  }
  if (verb.is_any("DELETE TRUNCATE INSERT")) {
    const sql::Tokens rest = tokens.from(2);
    return tokens[1].is_any("FROM TABLE INTO") && !rest.empty() &&
           (!rest[1].is_name() || rest.has("WHERE VALUES SELECT CASCADE"));
  }
  if (verb.is("UPDATE")) return tokens.has("SET") && tokens.has("=");
  if (verb.is_any("GRANT REVOKE"))
    return tokens[1].is_any("ALL SELECT INSERT UPDATE DELETE") && tokens.has("ON") && tokens.has("TO FROM");
  if (verb.is("WITH")) return tokens[2].is("AS") && tokens[3].is("(");
  return verb.is("SELECT") && (tokens.has("FROM") || !tokens[2].is_name());
}

}  // namespace blastwall
