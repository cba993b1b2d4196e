#include "inspect/sql/reader.hpp"

#include "inspect/names.hpp"

namespace blastwall::sql {
namespace {

constexpr std::size_t kLongestObject = 80;
constexpr std::size_t kMostNameParts = 4;

/// The statement that an EXPLAIN runs: none, unless it has ANALYZE.
Tokens explained_by(Tokens explain) {
  const Tokens options = explain[1].is("(") ? explain.inside(1) : explain.first(4);
  const std::size_t analyze = options.find("ANALYZE ANALYSE");
  if (analyze == options.size() || options[analyze + 1].is_any("FALSE OFF 0")) return {};
  return explain.from(explain[1].is("(") ? explain.after(1) : 1)
      .without("ANALYZE ANALYSE VERBOSE FORMAT = TREE JSON");
}

}  // namespace

void Reader::read(Tokens tokens) {
  place_ = tokens.place();
  if (tokens[0].kind == Token::Kind::command) {
    read_client_command(tokens[0]);
    return;
  }
  if (tokens[0].is_any("EXPLAIN DESCRIBE DESC")) {
    issue("EXPLAIN");
    tokens = explained_by(tokens);
  }
  const std::vector<Tokens> statements = statements_in(tokens, budget_);
  auto statement = statements.begin();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (statement != statements.end() && &(*statement)[0] == &tokens[i]) {
      place_ = statement->place();
      read_statement(*statement++);
    }
    if (tokens[i].is_any("= := += DEFAULT")) read_assignment(tokens, i);
    if (!tokens[i].is_name()) continue;
    if (tokens[i + 1].is("(")) {
      read_function(tokens.first(i), tokens.first(tokens.after(i + 1)).from(i));
    } else {
      read_file_clause(tokens.first(i), tokens.from(i).first(2));
    }
  }
}

std::string Reader::name_in(Tokens tokens) const {
  std::string name;
  for (std::size_t i = 0; i < 2 * kMostNameParts; i += 2) {
    if (tokens[i].is("#")) name += tokens[i++].text;
    // MySQL takes double quotes for a name's if told to.
    if (!tokens[i].is_name() && !tokens[i].text.starts_with('"')) break;
    name += value_of(tokens[i], code_);
    if (!tokens[i + 1].is(".")) break;
    name += '.';
    if (tokens[i + 2].is(".")) ++i;  // master..xp_cmdshell
  }
  return name;
}

IssuesSql& Reader::issue(std::string_view verb, std::string_view kind, Tokens name) {
  const std::string object = name_in(name);
  const std::string key = uppercase(object);
  const auto attached = attached_files_.find(key.substr(0, key.find('.')));
  if (attached != attached_files_.end() && attached->first != key) {
    touch(attached->second, Access::write, Side::client);
  }
  const bool is_temporary =
      is_listed(key, "#* @* TEMP.* PG_TEMP.* TEMPDB.*#*") || temporary_tables_.contains(key);
  emit(IssuesSql{shorten(verb, kLongestObject), std::string{kind}, shorten(object, kLongestObject), false,
                 is_temporary});
  return std::get<IssuesSql>(effects_.back());
}

void Reader::run(Language language, std::string code, Side side) {
  budget_.allocate(code.size());
  if (code.find_first_not_of(kUnknownPart) == kNowhere) {
    if (!code.empty()) emit(Unknowable{"code that is built when the statement runs"});
    return;
  }
  const bool is_elsewhere = side == Side::server && language != Language::sql;
  emit(RunsCode{.language = language,
                .code = std::move(code),
                .cwd = std::string{is_elsewhere ? kUnknownText : ""},
                .dialect = dialect_});
}

void Reader::emit(Effect effect) {
  budget_.allocate(sizeof(Effect));
  place_of(effect) = place_;
  effects_.push_back(std::move(effect));
}

}  // namespace blastwall::sql
