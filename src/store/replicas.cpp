#include "store/replicas.hpp"

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "store/postgres.hpp"

namespace blastwall {

Result<std::string> replica_id(const std::string& state_dir) {
  constexpr std::size_t kLongestFile = 100;
  const std::string path = state_dir + "/replica-1";
  if (!exists(path)) {
    const std::string id = new_uuid();
    const std::string draft = concat(path, ".", id);
    BW_CHECK(make_folders(state_dir));
    BW_CHECK(replace_file(draft, id));
    // Unlike a rename, a link keeps the id of a process that was quicker.
    const int cause = link(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
    unlink(draft.c_str());
    if (cause != 0 && cause != EEXIST) return fail(cause, "write", path);
  }
  BW_TRY(const std::string text, read_file(path, kLongestFile));
  if (!is_uuid(trim(text))) return fail(path + " is damaged; remove it");
  return std::string{trim(text)};
}

Result<std::string> other_holder_of_layers(const Database& database, const std::string& own,
                                           const std::string& run_id) {
  BW_TRY(const Json row,
         database.row("SELECT layers_at FROM run_sandboxes WHERE id = :id AND layers_at != :own",
                      {{"id", run_id}, {"own", own}}));
  return text_at(row, "layers_at");
}

Result<std::string> other_holder_of_layers(const std::string& state_dir, const std::string& run_id) {
  Connections connections{state_dir, database_url()};
  std::string holder;
  if (!connections.is_postgres()) return holder;
  BW_TRY(const std::string own, replica_id(state_dir));
  BW_CHECK(connections.use([&](const Database& database) -> Result<> {
    BW_TRY(holder, other_holder_of_layers(database, own, run_id));
    return {};
  }));
  return holder;
}

ErrandBox::ErrandBox(const std::string& state_dir) : connections_{state_dir, database_url()} {}

Result<> ErrandBox::query(const std::string& sql, const Json& parameters, const Database::OnRow& on_row) {
  return connections_.use([&](const Database& database) { return database.query(sql, parameters, on_row); });
}

Result<std::optional<std::string>> ErrandBox::post(const std::string& replica, const std::string& request) {
  std::optional<std::string> id;
  BW_CHECK(query(concat("INSERT INTO errands (id, replica, request) SELECT :id, id, :request FROM replicas "
                        "WHERE id = :replica AND seen_at > ",
                        kSilentSince, " RETURNING id"),
                 {{"id", new_uuid()}, {"replica", replica}, {"request", request}},
                 [&](const Json& row) { id = text_at(row, "id"); }));
  return id;
}

Result<ErrandBox::Progress> ErrandBox::collect(const std::string& id) {
  using State = Progress::State;
  // A row that is gone was lost with the database, and nobody knows how far it had got.
  Progress progress{State::abandoned};
  const auto note = [&](Json row) {
    if (row["answer"].is_string()) {
      progress = {State::answered, std::move(row["answer"].get_ref<std::string&>())};
    } else {
      progress.state = row["is_taken"] == true ? State::abandoned : State::never_taken;
    }
  };
  bool is_over = false;
  BW_CHECK(query(concat("DELETE FROM errands WHERE id = :id AND (answer IS NOT NULL OR seen_at < ",
                        kSilentSince, ") RETURNING answer, is_taken"),
                 {{"id", id}}, [&](Json row) {
                   is_over = true;
                   note(std::move(row));
                 }));
  if (is_over) return progress;
  BW_CHECK(query("SELECT 1 FROM errands WHERE id = :id", {{"id", id}},
                 [&](const Json&) { progress.state = State::waiting; }));
  return progress;
}

Result<> ErrandBox::beat(const std::string& replica, const Strings& errands) {
  return query(concat(R"sql(
      WITH busy AS (UPDATE errands SET seen_at = now()
                    WHERE id IN (SELECT json_array_elements_text(CAST(:errands AS JSON)))),
           unclaimed AS (DELETE FROM errands WHERE seen_at < now() - INTERVAL '1 minute'),
           forgotten AS (DELETE FROM replicas WHERE seen_at < now() - INTERVAL '90 days' AND id != :replica)
      INSERT INTO replicas SELECT :replica, now() WHERE )sql",
                      kUnsynced, " ON CONFLICT (id) DO UPDATE SET seen_at = now()"),
               {{"replica", replica}, {"errands", errands}});
}

Result<std::vector<ErrandBox::Taken>> ErrandBox::take(const std::string& replica) {
  std::vector<Taken> taken;
  BW_CHECK(
      query(concat("UPDATE errands SET is_taken = TRUE, seen_at = now() WHERE replica = :replica AND NOT "
                   "is_taken AND seen_at > ",
                   kSilentSince, " RETURNING id, request"),
            {{"replica", replica}},
            [&](const Json& row) { taken.push_back({text_at(row, "id"), text_at(row, "request")}); }));
  return taken;
}

Result<> ErrandBox::answer(const std::string& id, const std::string& text) {
  return query("UPDATE errands SET answer = :answer, seen_at = now() WHERE id = :id",
               {{"id", id}, {"answer", text}});
}

}  // namespace blastwall
