#pragma once

#include <map>
#include <set>
#include <string>

#include "inspect/sql/boundaries.hpp"

namespace blastwall::sql {

/// Whose disk a path is on. A relative path on the server starts in its data folder, which is unknown.
enum class Side { client, server };

/// Turns statements into effects, and remembers what later ones depend on.
class Reader {
 public:
  /// `dialect` is what SQL nested in the code will be read as.
  Reader(std::string_view code, SqlDialect dialect, const Surroundings& surroundings, Budget& budget,
         Effects& effects)
      : code_{code}, dialect_{dialect}, surroundings_{surroundings}, budget_{budget}, effects_{effects} {}

  /// Takes what Tokenizer::next_statement gives.
  void read(Tokens tokens);

 private:
  // statements.cpp
  void read_statement(Tokens statement);
  void read_create(Tokens statement);
  void read_drop(Tokens statement);
  void read_alter(Tokens statement);
  void read_table_change(Tokens table, Tokens change);
  void read_role(Tokens statement, const Subject& subject);
  void read_truncate(Tokens statement);
  void read_row_change(Tokens statement);
  void read_insert(Tokens statement);
  void read_grant(Tokens statement);
  void read_set(Tokens statement);

  // routines.cpp
  void read_execute(Tokens statement);
  void read_procedure(Tokens call);
  void read_prepare(Tokens statement);
  void read_body(Tokens statement);
  void read_function(Tokens before, Tokens call);

  // files.cpp
  void read_copy(Tokens statement);
  void read_attach(Tokens statement);
  void read_file_clause(Tokens before, Tokens clause);
  void read_client_command(const Token& command);
  void read_client_copy(std::string_view line);
  void touch(std::string_view path, Access access, Side side);

  // values.cpp
  /// The text that an expression gives, with kUnknownPart for what can't be known.
  std::string text_of(Tokens expression);
  std::string text_of_term(Tokens term);
  std::string text_of_call(const Token& function, Tokens arguments);
  void read_assignment(Tokens tokens, std::size_t sign);

  // reader.cpp
  /// The dotted name that the tokens start with, without its quotes.
  std::string name_in(Tokens tokens) const;
  IssuesSql& issue(std::string_view verb, std::string_view kind = "", Tokens name = {});
  void run(Language language, std::string code, Side side = Side::server);
  void emit(Effect effect);

  std::string_view code_;
  SqlDialect dialect_;
  const Surroundings& surroundings_;
  Budget& budget_;
  Effects& effects_;
  Place place_;                                        ///< Of what is being read.
  std::set<std::string> temporary_tables_;             ///< In upper case, as the keys below are.
  std::map<std::string, std::string> attached_files_;  ///< By the name of the schema.
  std::map<std::string_view, std::string> variables_;
};

}  // namespace blastwall::sql
