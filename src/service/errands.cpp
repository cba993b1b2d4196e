#include "service/errands.hpp"

#include <future>
#include <map>

#include "base/clock.hpp"

namespace blastwall::service {
namespace {

constexpr int kErrandVersion = 1;
constexpr std::chrono::milliseconds kBetweenLooksForErrands{100};
constexpr std::chrono::milliseconds kBetweenLooksForAnswer{20};
constexpr std::chrono::seconds kBetweenBeats{2};

std::string text_of(const Errand& errand) {
  return to_line({{"version", kErrandVersion},
                  {"verb", errand.verb},
                  {"role", errand.caller.role},
                  {"tenant", errand.caller.tenant},
                  {"id", errand.id},
                  {"call", errand.call ? Json(*errand.call) : Json()},
                  {"all", errand.all},
                  {"force", errand.force}});
}

Result<Errand> errand_in(const std::string& text) {
  BW_TRY(const Json fields, parse_json(text));
  if (member_at(fields, "version") != kErrandVersion)
    return fail("the replicas are of different releases; upgrade them together");
  Errand errand{.verb = text_at(fields, "verb"),
                .caller = {fields.at("role"), text_at(fields, "tenant")},
                .id = text_at(fields, "id"),
                .all = fields.at("all") == true,
                .force = fields.at("force") == true};
  if (fields.at("call").is_number()) errand.call = fields.at("call").get<std::uint64_t>();
  return errand;
}

Result<Json> result_in(const std::string& answer) {
  Json fields = Json::parse(answer, nullptr, false);
  if (!fields.is_object()) return fail("the other replica's answer can't be read");
  if (fields.contains("value")) return std::move(fields["value"]);
  return fail(text_at(fields, "failure"), fields.value("fault", Fault::other));
}

}  // namespace

std::optional<Result<Json>> send_errand(ErrandBox& box, const std::string& replica, const Errand& errand) {
  using State = ErrandBox::Progress::State;
  const auto id = box.post(replica, text_of(errand));
  if (!id) return Result<Json>{tl::unexpected(id.error())};
  if (!*id) return std::nullopt;
  while (true) {
    std::this_thread::sleep_for(kBetweenLooksForAnswer);
    const auto progress = box.collect(**id);
    if (progress && progress->state == State::waiting) continue;
    if (progress && progress->state == State::never_taken) return std::nullopt;
    if (progress && progress->state == State::answered) return result_in(progress->answer);
    return Result<Json>{fail(concat(
        progress ? "the replica that has the run's files has stopped answering" : progress.error().message,
        "; the run's log shows whether this was done"))};
  }
}

ErrandRunner::ErrandRunner(const std::string& state_dir, std::string replica, Work work)
    : box_{state_dir}, replica_{std::move(replica)}, work_{std::move(work)} {
  // Before the first request, whose errands would otherwise find no server here.
  static_cast<void>(box_.beat(replica_, {}));
  thread_ = std::jthread{std::bind_front(&ErrandRunner::attend, this)};
}

void ErrandRunner::attend(const std::stop_token& stop) {
  std::map<std::string, std::future<void>> busy;
  auto next_beat = Clock::now();
  while (!stop.stop_requested() || !busy.empty()) {
    if (Clock::now() >= next_beat) {
      Strings ids;
      for (const auto& errand : busy) ids.push_back(errand.first);
      static_cast<void>(box_.beat(replica_, ids));
      next_beat = Clock::now() + kBetweenBeats;
    }
    if (const auto taken = stop.stop_requested() ? std::vector<ErrandBox::Taken>{} : box_.take(replica_)) {
      for (const ErrandBox::Taken& errand : *taken)
        busy[errand.id] = std::async(std::launch::async, &ErrandRunner::answer, this, errand);
    }
    std::this_thread::sleep_for(kBetweenLooksForErrands);
    std::erase_if(busy, [](const auto& errand) {
      return errand.second.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
    });
  }
}

void ErrandRunner::answer(const ErrandBox::Taken& taken) {
  Result<Json> done;
  try {
    done = errand_in(taken.request).and_then(work_);
  } catch (const std::exception& error) {
    done = fail(concat("internal error: ", error.what()));
  }
  const Json fields = done ? Json{{"value", std::move(*done)}}
                           : Json{{"failure", done.error().message}, {"fault", done.error().fault()}};
  static_cast<void>(box_.answer(taken.id, to_line(fields)));
}

}  // namespace blastwall::service
