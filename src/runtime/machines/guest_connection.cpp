#include "runtime/machines/guest_connection.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>

namespace blastwall::machines {
namespace {

using link::Kind;

constexpr std::chrono::seconds kPatienceWithAgent{60};
constexpr int kTickMillis = 25;

Result<> greet(int socket, const Order& order, const link::Setup& setup, link::Inbox& inbox) {
  link::make_non_blocking(socket);
  link::Outbox greeting;
  greeting.add_record(Kind::setup, setup);
  for (const auto deadline = Clock::now() + kPatienceWithAgent;
       Clock::now() < deadline && !order.is_cancelled();) {
    const bool is_sent = greeting.drain(socket, kTickMillis);
    const Result<link::Frame> answer = inbox.await(socket, is_sent ? kTickMillis : 0);
    if (!answer && answer.error().error_number() == ETIMEDOUT) continue;
    if (!answer) return tl::unexpected(answer.error());
    if (answer->kind == Kind::ready && answer->as<std::uint32_t>() == link::kVersion) return {};
    return fail(answer->kind == Kind::failed ? printable(shorten(answer->payload, 500))
                                             : "its greeting makes no sense");
  }
  return fail("it didn't answer");
}

}  // namespace

Result<std::unique_ptr<GuestConnection>> GuestConnection::make(Machine& machine, const Order& order,
                                                               const link::Setup& setup, Ports ports) {
  link::Inbox inbox{link::kLargestPayload};
  BW_CHECK(greet(machine.link(), order, setup, inbox));
  return std::unique_ptr<GuestConnection>{
      new GuestConnection{machine, order, std::move(inbox), std::move(ports)}};
}

GuestConnection::GuestConnection(Machine& machine, const Order& order, link::Inbox inbox, Ports ports)
    : machine_{machine},
      counters_{order.counters},
      caps_{order.caps},
      ports_{std::move(ports)},
      wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
      alarm_{eventfd(0, EFD_CLOEXEC)} {
  const auto on_open = [this](const link::Opening& opening) {
    return opening.service == link::Service::proxy_port ? ports_.connect_to_proxy_port(opening.number) : Fd{};
  };
  link_.emplace(
      link::Multiplexer::Side::host, machine.link(), machine.link(), std::move(inbox),
      link::Multiplexer::Handlers{on_open, [this](const link::Frame& frame) { return on_frame(frame); }});
  thread_ = std::thread{[this] { run(); }};
}

GuestConnection::~GuestConnection() {
  declare({Limit::run_ended});
  thread_.join();
}

void GuestConnection::run() {
  std::unique_lock lock{mutex_};
  while (!breach_) {
    std::vector<pollfd> events{{wake_.get(), POLLIN, 0}};
    for (const auto& [listener, port] : ports_.published) events.push_back({listener, POLLIN, 0});
    const std::size_t links_first = events.size();
    link_->add_events(events);
    const bool is_busy = open_calls_ > 0 || has_processes_;
    lock.unlock();
    poll(events.data(), events.size(), is_busy ? kTickMillis : 8 * kTickMillis);
    machine_.tend();
    lock.lock();
    if (eventfd_t count = 0; events[0].revents != 0) eventfd_read(wake_.get(), &count);
    for (std::size_t index = 0; index < ports_.published.size(); ++index) {
      const auto& [listener, port] = ports_.published[index];
      if (events[index + 1].revents != 0)
        link_->attach(Fd{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)}, link::Service::port, port);
    }
    const Result<> pumped = link_->pump(std::span{events}.subspan(links_first));
    keep_caps();
    if (!pumped && !breach_) breach_ = {std::nullopt, pumped.error().message};
  }
  link_.reset();
  eventfd_write(alarm_.get(), 1);
  has_news_.notify_all();
}

bool GuestConnection::on_frame(const link::Frame& frame) {
  const auto report = frame.kind == Kind::report ? frame.as<link::Report>() : std::nullopt;
  if (!report || report->limit > static_cast<int>(Limit::processes) + 1) return false;
  // Clamped, so that a guest's count can pass the cap and can't overflow the counter.
  const std::uint64_t bytes = std::min(report->new_bytes, caps_.bytes_written + 1);
  if (!breach_) counters_.bytes_written += bytes;
  reported_bytes_ += bytes;
  has_processes_ = report->has_processes;
  has_answer_ |= report->is_answer;
  if (report->limit != 0 && !breach_) breach_ = {static_cast<Limit>(report->limit - 1)};
  if (bytes > 0 && !breach_ && counters_.bytes_written > caps_.bytes_written) breach_ = {Limit::bytes};
  has_news_.notify_all();
  return true;
}

void GuestConnection::charge_time() {
  const auto elapsed = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - charged_until_);
  charged_until_ += elapsed;
  counters_.exec_micros += static_cast<std::uint64_t>(elapsed.count()) * open_calls_;
}

void GuestConnection::keep_caps() {
  charge_time();
  if (breach_) return;
  const bool is_busy = open_calls_ > 0 || has_processes_;
  if (counters_.status != Status::running) {
    breach_ = {Limit::run_ended};
  } else if (is_busy && counters_.exec_micros >= caps_.exec_micros) {
    breach_ = {Limit::time};
  } else if (is_busy && counters_.bytes_written > caps_.bytes_written) {
    breach_ = {Limit::bytes};
  } else if (machine_.is_billed() && counters_.cost_micros >= caps_.cost_micros) {
    breach_ = {Limit::cost};
  } else if (check_) {
    breach_ = check_();
  }
}

void GuestConnection::wake() const { eventfd_write(wake_.get(), 1); }

Fd GuestConnection::open(link::Service service) {
  const std::scoped_lock lock{mutex_};
  wake();
  return link_ ? link_->open(service) : Fd{};
}

void GuestConnection::set_open_calls(std::size_t count) {
  const std::scoped_lock lock{mutex_};
  charge_time();
  open_calls_ = count;
}

bool GuestConnection::await_report(bool ends_processes) {
  std::unique_lock lock{mutex_};
  if (!link_) return false;
  has_answer_ = false;
  link_->outbox().add_record(Kind::ask_report, link::ReportRequest{ends_processes});
  if (!link_->outbox().flush(machine_.link()) || link_->outbox().size() > 0) wake();
  if (!has_news_.wait_for(lock, kPatienceWithAgent, [this] { return has_answer_ || breach_; }))
    breach_ = {std::nullopt, "its agent doesn't answer"};
  return !breach_;
}

std::uint64_t GuestConnection::take_reported_bytes() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(reported_bytes_, 0);
}

bool GuestConnection::has_processes() const {
  const std::scoped_lock lock{mutex_};
  return has_processes_;
}

std::optional<Breach> GuestConnection::breach() const {
  const std::scoped_lock lock{mutex_};
  return breach_;
}

void GuestConnection::watch(std::function<std::optional<Breach>()> check) {
  const std::scoped_lock lock{mutex_};
  check_ = std::move(check);
}

void GuestConnection::declare(Breach breach) {
  const std::scoped_lock lock{mutex_};
  if (!breach_) breach_ = std::move(breach);
  wake();
}

}  // namespace blastwall::machines
