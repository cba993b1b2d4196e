#include "workspace/history/recorder.hpp"

#include <cerrno>
#include <list>
#include <thread>

#include "base/path.hpp"
#include "workspace/history/byproducts.hpp"
#include "workspace/history/file_tools.hpp"
#include "workspace/history/open_files.hpp"
#include "workspace/history/span_writer.hpp"

namespace blastwall::history {
namespace {

using std::chrono::milliseconds;

/// Few, because a call that arrives meanwhile waits.
constexpr std::size_t kSettledAtOnce = 8;
constexpr milliseconds kPauseWhileCallsRun{10};
constexpr milliseconds kPauseInBackground{250};
constexpr milliseconds kLongestDeath{1000};
constexpr int kPausePerWork = 20;
constexpr std::uint64_t kLargestRecopied = std::uint64_t{16} << 20;
constexpr std::size_t kMostNotes = 5;

class Recorder final : public ChangeKeeper {
 public:
  Recorder(const Recorders& run, ChangeKeepers::Patience patience)
      : run_{run}, patience_{std::move(patience)} {}

  void charge_to(std::uint64_t call, bool is_background) override {
    if (bench_) bench_->is_background = is_background;
    is_background_ = is_background;
    if (open_calls_.empty()) latest_call_ = std::max(latest_call_, call);
    charged_ = open_calls_.contains(call) ? call : 0;
  }

  Result<> before(const Target& target, Intent intent) override {
    return told(target.path, [&](SpanWriter& span) -> Result<> {
      BW_TRY(const Stamp stamp, bench_->stamper.stamp(target));
      BW_CHECK(note(span, target.path, stamp));
      last_ = {target.path, stamp};
      if (intent == Intent::remove) return keep_last_name(span, target.path, stamp);
      span.expect_change(id_of(stamp));
      return intent == Intent::make || stamp.is_folder()
                 ? span.save()
                 : keep_in_place(span, target.path, stamp, intent, "");
    });
  }

  Result<> before_move(const Target& from, const Target& to, bool exchanges) override {
    return told(from.path, [&](SpanWriter& span) -> Result<> {
      BW_TRY(const Stamp moved, bench_->stamper.stamp(from));
      BW_TRY(const Stamp replaced, bench_->stamper.stamp(to));
      BW_CHECK(note(span, to.path, replaced));
      last_ = {to.path, replaced};
      // A rename between two names of one file does nothing.
      if (!exchanges && id_of(moved) != id_of(replaced)) BW_CHECK(keep_last_name(span, to.path, replaced));
      BW_CHECK(note_move(span, from.path, moved, to.path));
      if (exchanges) BW_CHECK(note_move(span, to.path, replaced, from.path));
      if (moved.is_folder() || replaced.is_folder()) bench_->stamper.forget();
      return span.save();
    });
  }

  void cancel() override {
    for (SpanWriter& span : spans_) span.drop_link(id_of(last_.stamp));
    for (const auto& [file, path] : std::exchange(moved_open_files_, {}))
      open_files_.add(file, path.path, path.stamp.bytes_used);
  }

  void opened(FileId file) override {
    SpanWriter* span = span_of(call());
    if (span == nullptr) return;
    if (!last_.stamp.exists()) {
      span->arrives(file, last_.path, true);
      if (is_in_output_folder(parent_path(last_.path), run_.setup().workspace)) bench_->outputs.insert(file);
    }
    open_files_.measure(last_.stamp);
    open_files_.add(file, last_.path, last_.stamp.bytes_used);
  }

  bool is_covered(FileId file, Intent intent) override {
    SpanWriter* span = span_of(call());
    if (span == nullptr || !span->renew(file, intent == Intent::write)) return false;
    span->expect_change(file);
    return span->save().has_value();
  }

  void begin_call(std::uint64_t call) override {
    latest_call_ = std::max(latest_call_, call);
    open_calls_.insert(call);
    close_spans(false);
  }

  Strings end_call(std::uint64_t call, bool leaves_processes) override {
    open_calls_.erase(call);
    if (!leaves_processes) open_calls_.clear();
    has_processes_ = leaves_processes;
    if (leaves_processes) open_files_.watch_for_others();
    flush_ended();
    if (!leaves_processes) close_spans(false);
    has_processes_ = true;
    return std::exchange(notes_, {});
  }

  void cut() override { close_spans(true); }

  int tend(bool is_idle) override {
    if (!bench_) return -1;
    if (!is_idle) {
      open_files_.measure_some(bench_->stamper);
      return 0;
    }
    for (SpanWriter& span : spans_) {
      if (!span.has_unsettled()) continue;
      span.settle(kSettledAtOnce, open_test_);
      return 0;
    }
    const auto now = Clock::now();
    const bool watches = std::ranges::any_of(spans_, &SpanWriter::has_watched);
    if (watches && now >= next_look_) {
      for (SpanWriter& span : spans_) span.look_at_watched(open_test_);
      next_look_ =
          now + std::max<Clock::duration>(open_calls_.empty() ? kPauseInBackground : kPauseWhileCallsRun,
                                          (Clock::now() - now) * kPausePerWork);
    }
    if (next_report_ && now >= *next_report_) flush_ended();
    if (!watches && !next_report_) return -1;
    const auto due = watches ? std::min(next_look_, next_report_.value_or(next_look_)) : *next_report_;
    return static_cast<int>(std::max<std::int64_t>(std::chrono::ceil<milliseconds>(due - now).count(), 0));
  }

  std::uint64_t bytes_added() const override { return open_files_.growth(); }

  void await_writers() override {
    const auto deadline = Clock::now() + kLongestDeath;
    for (;; std::this_thread::sleep_for(kPauseWhileCallsRun)) {
      for (SpanWriter& span : spans_) {
        span.settle(SIZE_MAX, open_test_);
        span.look_at_watched(open_test_);
      }
      if (std::ranges::none_of(spans_, &SpanWriter::has_watched) || Clock::now() > deadline) return;
    }
  }

  Strings finish() override { return end_call(0, false); }

 private:
  struct Named {
    std::string path;
    Stamp stamp;
  };

  std::uint64_t call() const {
    if (charged_ != 0) return charged_;
    return open_calls_.empty() ? latest_call_ : *open_calls_.rbegin();
  }

  SpanWriter* span_of(std::uint64_t number) {
    const auto found =
        std::ranges::find(spans_, number, [](const SpanWriter& span) { return span.name().call; });
    return found == spans_.end() ? nullptr : &*found;
  }

  Result<SpanWriter*> current_span() {
    if (SpanWriter* span = span_of(call())) return span;
    const Setup& setup = run_.setup();
    if (!bench_) {
      BW_TRY(Space space, Space::open(setup));
      bench_ = std::make_unique<Workbench>(setup, run_.roots(), std::move(space), patience_);
      bench_->is_background = is_background_;
      catalog_.emplace(setup.state_dir, setup.workspace);
      if (call() > 1) bench_->take_long([&] { settle_forerunner(); });
    }
    if (bench_->space.is_due_for_trimming()) bench_->take_long([&] { bench_->space.drop_what_is_too_old(); });
    BW_TRY(SpanName name, catalog_->make(setup.run_id, SpanName::Kind::call, call()));
    Result<Span> span = Span::create(name.folder);
    if (!span) Span::remove(name.folder);
    if (!span) return tl::unexpected(span.error());
    return &spans_.emplace_back(*bench_, std::move(name), std::move(*span));
  }

  /// If the run's last recorder was killed, its results must be noted before anything changes again.
  void settle_forerunner() {
    constexpr std::ptrdiff_t kMostOpenAtOnce = 8;
    std::vector<SpanName> spans = catalog_->spans();
    std::erase_if(spans, [&](const SpanName& span) {
      return span.run_id != run_.setup().run_id || span.kind != SpanName::Kind::call;
    });
    drop_awaited(*catalog_, spans);
    settle_abandoned(run_.setup(), {spans.end() - std::min(std::ssize(spans), kMostOpenAtOnce), spans.end()});
  }

  /// The program learns only an error's number, so the user gets its cause.
  template <class Work>
  Result<> told(const std::string& path, const Work& work) {
    moved_open_files_.clear();
    last_ = {};
    Result<> done = current_span().and_then([&](SpanWriter* span) { return work(*span); });
    if (bench_) bench_->stamper.disk.relock();
    if (!open_calls_.contains(call()) && !next_report_) next_report_ = Clock::now() + kPauseInBackground;
    if (done) return done;
    cancel();
    if (done.error().error_number() != ESTALE)
      add_note(concat("a change to ", path,
                      " was refused, because it couldn't be made undoable: ", done.error().message));
    return done;
  }

  void add_note(std::string note) {
    if (notes_.size() < kMostNotes && !contains(notes_, note)) notes_.push_back(std::move(note));
  }

  Result<> note(SpanWriter& span, const std::string& path, const Stamp& stamp) {
    for (SpanWriter& other : spans_) {
      if (&other != &span) other.release(path, stamp);
    }
    return span.note(path, stamp);
  }

  Result<> keep_last_name(SpanWriter& span, const std::string& path, const Stamp& stamp) {
    if (stamp.is_folder()) bench_->stamper.forget();
    const FileId file = id_of(stamp);
    BW_CHECK(span.keep(path, stamp,
                       {.may_link = !open_files_.has(file), .is_output = bench_->outputs.contains(file)}));
    if (stamp.links != 1 || !open_files_.has(file)) return {};
    open_files_.measure(stamp);
    open_files_.remove(file);
    moved_open_files_.emplace_back(file, Named{path, stamp});
    return {};
  }

  /// A large file is copied only once, or a job that writes it anew in each call would fill history.
  bool saves_large_file(const Stamp& stamp, Intent intent) {
    return intent == Intent::empty && stamp.bytes_used <= run_.setup().most_bytes / 2 &&
           emptied_.insert(id_of(stamp)).second;
  }

  Result<> keep_in_place(SpanWriter& span, const std::string& path, const Stamp& stamp, Intent intent,
                         std::string same_as) {
    if (stamp.bytes_used > kLargestCopy && !saves_large_file(stamp, intent)) span.give_up_on(stamp);
    return span.keep(path, stamp,
                     {.is_output = bench_->outputs.contains(id_of(stamp)), .same_as = std::move(same_as)});
  }

  /// Only names are recorded, whatever the files hold.
  Result<> note_move(SpanWriter& span, const std::string& from, const Stamp& top, const std::string& to) {
    const auto visit = [&](const std::string& path, const Stamp& stamp) -> Result<bool> {
      const std::string destination = to + path.substr(from.size());
      BW_CHECK(note(span, path, stamp));
      if (path != from) {
        BW_TRY(const Stamp there, bench_->stamper.stamp(destination));
        BW_CHECK(note(span, destination, there));
      }
      span.arrives(id_of(stamp), destination, false);
      if (open_files_.has(id_of(stamp))) {
        open_files_.measure(stamp);
        open_files_.move(id_of(stamp), destination);
        moved_open_files_.emplace_back(id_of(stamp), Named{path, stamp});
      }
      return true;
    };
    if (!top.is_folder()) return visit(from, top).map([](bool) {});
    Result<> walked;
    bench_->take_long([&] { walked = bench_->stamper.disk.walk(from, visit); });
    return walked;
  }

  Writers writers_of(const std::string& path, Stamp& stamp) {
    if (has_processes_ || open_files_.is_watched(id_of(stamp)))
      return open_files_.writers_of(bench_->stamper, path, stamp);
    open_files_.measure(stamp);
    return {};
  }

  void flush(SpanWriter& span) {
    for (std::string& note : span.flush(open_test_)) add_note(std::move(note));
  }

  void flush_ended() {
    next_report_.reset();
    for (SpanWriter& span : spans_) {
      if (!open_calls_.contains(span.name().call)) flush(span);
    }
  }

  /// A file that is still open can be written without a word to the broker, so the next span keeps it at
  /// once.
  void close_spans(bool also_of_open_calls) {
    std::list<SpanWriter> closing;
    for (auto span = spans_.begin(); span != spans_.end();) {
      const auto next = std::next(span);
      if (also_of_open_calls || !open_calls_.contains(span->name().call)) {
        flush(*span);
        closing.splice(closing.end(), spans_, span);
      }
      span = next;
    }
    if (!has_processes_) open_files_.clear();
    charge_to(0, true);
    for (const std::string& path : closing.empty() ? Strings{} : open_files_.paths())
      keep_open_file(path, closing);
    for (SpanWriter& span : closing) span.close();
  }

  void keep_open_file(const std::string& path, std::list<SpanWriter>& closing) {
    bench_->stamper.forget();
    const Stamp stamp = bench_->stamper.stamp(path).value_or(Stamp{});
    const FileId file = id_of(stamp);
    if (!open_files_.has(file) ||
        std::ranges::any_of(spans_, [&](SpanWriter& span) { return span.renew(file, true); }))
      return;
    std::string same_as;
    for (SpanWriter& span : closing) {
      span.hand_over(path, stamp);
      if (stamp.size > kLargestRecopied && span.is_as_kept(stamp)) same_as = span.version_of(stamp);
    }
    const Result<SpanWriter*> span = current_span();
    const Result<> kept = span.and_then([&](SpanWriter* writer) {
      return note(*writer, path, stamp).and_then([&] {
        return keep_in_place(*writer, path, stamp, Intent::write, same_as);
      });
    });
    bench_->stamper.disk.relock();
    if (kept) return;
    if (span) (*span)->give_up_on(stamp);
    add_note(concat(path, " is open for writing, and couldn't be kept: ", kept.error().message));
  }

  const Recorders& run_;
  ChangeKeepers::Patience patience_;
  std::unique_ptr<Workbench> bench_;  ///< From the first change on.
  std::optional<Catalog> catalog_;
  std::list<SpanWriter> spans_;
  std::set<std::uint64_t> open_calls_;
  std::uint64_t latest_call_ = 0;
  std::uint64_t charged_ = 0;
  bool is_background_ = false;
  bool has_processes_ = true;
  OpenFiles open_files_;
  std::set<FileId> emptied_;
  const SpanWriter::OpenTest open_test_ = [this](const std::string& path, Stamp& stamp) {
    return writers_of(path, stamp);
  };
  Named last_;
  std::vector<std::pair<FileId, Named>> moved_open_files_;  ///< As they were before the last change.
  Clock::time_point next_look_;
  std::optional<Clock::time_point> next_report_;
  Strings notes_;
};

}  // namespace

std::unique_ptr<ChangeKeeper> Recorders::open(Patience patience) const {
  return std::make_unique<Recorder>(*this, std::move(patience));
}

}  // namespace blastwall::history
