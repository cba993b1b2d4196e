#include <fcntl.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/mman.h>

#include <filesystem>

#include "base/files.hpp"
#include "runtime/link/mirror.hpp"
#include "runtime/link/multiplexer.hpp"
#include "support/fake_history.hpp"
#include "support/scratch.hpp"

namespace blastwall::link {
namespace {

using namespace testing;
using Type = Entry::Type;
using Access = Share::Access;
namespace fs = std::filesystem;

Fd empty_file() { return Fd{memfd_create("transfer", MFD_CLOEXEC)}; }

Fd rewound(Fd file) {
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

/// A file's content is "new".
Fd transfer_of(const std::vector<Entry>& entries) {
  Outbox outbox;
  for (Entry entry : entries) {
    if (entry.type == Type::file && entry.size == 0) entry.size = 3;
    outbox.add_record(Kind::entry, entry);
    if (entry.type == Type::file) outbox.add_frame(Kind::content, "new");
  }
  outbox.add_frame(Kind::done);
  Fd file = empty_file();
  EXPECT_TRUE(outbox.drain(file.get(), 0));
  return rewound(std::move(file));
}

Result<Strings> receive(Mirror& mirror, const Fd& transfer) {
  Inbox inbox{kLargestPayload};
  return mirror.receive(inbox, transfer.get());
}

Result<std::uint64_t> staged(const Fd& transfer, std::uint64_t budget = 100) {
  Inbox inbox{kLargestPayload};
  return stage(inbox, transfer.get(), empty_file().get(), budget);
}

std::string listing(const std::string& folder) {
  Strings lines;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    const std::string content =
        entry.is_symlink() ? fs::read_symlink(entry).string() : read_file(entry.path(), 100).value_or("/");
    lines.push_back(concat(entry.path().string().substr(folder.size()), " ",
                           std::to_string(link_status(entry.path())->st_mode), " ", content));
  }
  std::ranges::sort(lines);
  return join(lines, "\n");
}

class FromGuest : public Test {
 protected:
  FromGuest() {
    for (const char* file : {"outside/canary", "ws/sealed/hook", "ws/hidden/key", "ws/plain"})
      scratch.write(file, "old");
  }

  Scratch scratch;
  Mirror host{Mirror::Side::host,
              {{Access::write, "/w", scratch.path("ws")},
               {Access::none, "/w/hidden", scratch.path("ws/hidden"), true, false},
               {Access::read, "/w/sealed", scratch.path("ws/sealed"), true, false}}};
};

TEST_F(FromGuest, HistoryHearsOfEachChangeAndMayRefuseIt) {
  const std::string ws = scratch.path("ws");
  for (const char* file : {"ws/gone", "ws/stays", "ws/refused", "ws/both"}) scratch.write(file, "old");
  Mirror mirror{Mirror::Side::host, {{Access::write, ws, ws}}};
  ASSERT_TRUE(mirror.send(empty_file().get(), 1000));
  scratch.write("ws/both", "person");
  FakeHistory history{{ws}};
  history.refused = {"stays", "refused", "folder", "link"};
  history.notes = {"from history"};
  Announcer announcer{history, 7, scratch.path("aside")};
  const Fd transfer =
      transfer_of({{Type::removed, ws + "/gone"},
                   {Type::removed, ws + "/stays"},
                   {Type::file, ws + "/plain", 0644},
                   {Type::file, ws + "/both", 0644},
                   {Type::file, ws + "/refused", 0644},
                   {Type::folder, ws + "/folder", 0755},
                   {Type::file, ws + "/folder/inner", 0644},
                   {.type = Type::link, .path = ws + "/link", .target = scratch.path("outside")},
                   {Type::file, ws + "/link/escaped", 0644},
                   {Type::file, ws + "/made", 0644}});
  Inbox inbox{kLargestPayload};
  EXPECT_THAT(mirror.receive(inbox, transfer.get(), &announcer).value(), ElementsAre(ws + "/link/escaped"));
  EXPECT_THAT(history.told, ElementsAre("7 remove gone old", "7 remove plain old", "7 remove both person",
                                        "7 make both.yours -", "7 make made -"));
  EXPECT_THAT(announcer.finish(),
              AllOf(Contains(HasSubstr("No space left")), Contains(HasSubstr(scratch.path("aside"))),
                    Contains("from history")));
  EXPECT_EQ(scratch.read("ws/stays") + scratch.read("ws/refused") + scratch.read("ws/made"), "oldoldnew");
  EXPECT_EQ(scratch.read("aside" + ws + "/refused") + scratch.read("aside" + ws + "/folder/inner"), "newnew");
  EXPECT_FALSE(exists(ws + "/folder") || exists(scratch.path("outside/escaped")));
}

TEST_F(FromGuest, FilesLandOnlyWhereTheyMay) {
  const std::string outside = scratch.path("outside");
  fs::create_hard_link(outside + "/canary", scratch.path("ws/hard"));
  const std::string before = listing(outside);
  const auto left_alone = receive(host, transfer_of({{Type::link, "/w/out", 0, 0, 0, outside},
                                                     {Type::file, "/w/out/canary", 0644},
                                                     {Type::link, "/w/to-file", 0, 0, 0, outside + "/canary"},
                                                     {Type::file, "/w/to-file", 0644},
                                                     {Type::file, "/w/hard", 0644},
                                                     {Type::file, outside + "/canary", 0644},
                                                     {Type::file, "/w/sealed/hook", 0644},
                                                     {Type::removed, "/w/hidden/key"},
                                                     {Type::link, "/w", 0, 0, 0, outside},
                                                     {Type::file, "/w/plain", 06755}}));
  EXPECT_THAT(left_alone.value(),
              ElementsAre("/w/out/canary", outside + "/canary", "/w/sealed/hook", "/w/hidden/key", "/w"));
  EXPECT_EQ(listing(outside), before);
  EXPECT_EQ(scratch.read("ws/sealed/hook") + scratch.read("ws/hidden/key") + scratch.read("ws/plain"),
            "oldoldnew");
  EXPECT_EQ(link_status(scratch.path("ws/plain"))->st_mode & 07777U, 0755U);
}

TEST_F(FromGuest, NoSequenceOfEntriesReachesOut) {
  const auto protected_parts = [&] {
    return listing(scratch.path("outside")) + listing(scratch.path("ws/sealed")) +
           listing(scratch.path("ws/hidden"));
  };
  const std::string before = protected_parts();
  EXPECT_TRUE(rc::check([&] {
    std::vector<Entry> entries(*rc::gen::inRange(1, 12));
    for (Entry& entry : entries) {
      entry = {*rc::gen::element(Type::removed, Type::folder, Type::file, Type::link), "/w", 0777};
      for (int depth = *rc::gen::inRange(0, 3); depth > 0; --depth)
        entry.path += *rc::gen::element<std::string>("/a", "/b", "/canary", "/hook", "/sealed", "/hidden");
      if (entry.type == Type::link)
        entry.target = *rc::gen::element<std::string>("../outside", "../outside/canary", "sealed", "hidden");
    }
    RC_ASSERT(receive(host, transfer_of(entries)).has_value());
    RC_ASSERT(protected_parts() == before);
  }));
}

TEST(Transfer, WhatMakesNoSenseIsRefusedBeforeAnythingIsApplied) {
  EXPECT_EQ(staged(transfer_of({{Type::file, "/w/a"}, {Type::file, "/w/b"}})).value(), 6U);
  for (const std::string& path : Strings{"", "w/a", "/", "/w/../a", "/w//a", "/w/a/",
                                         std::string{"/w/a\0b", 6}, "/" + std::string(5000, 'a')})
    EXPECT_FALSE(staged(transfer_of({{Type::file, path}}))) << path;
  EXPECT_FALSE(staged(transfer_of({{Type::file, "/w/a", 0, 0, 2}})));
  EXPECT_FALSE(staged(transfer_of({{Type::file, "/w/a", 0, 0, 4}})));
  EXPECT_EQ(staged(transfer_of({{Type::file, "/w/a"}, {Type::file, "/w/b", 0, 0, ~std::uint64_t{0}}}))
                .error()
                .error_number(),
            EDQUOT);
  EXPECT_EQ(staged(transfer_of({{Type::folder, "/w/a"}})).error().error_number(), EDQUOT);
  const Fd cut = transfer_of({{Type::file, "/w/a"}});
  ASSERT_EQ(ftruncate(cut.get(), lseek(cut.get(), 0, SEEK_END) - 1), 0);
  lseek(cut.get(), 0, SEEK_SET);
  EXPECT_EQ(staged(cut).error().error_number(), EPIPE);
  EXPECT_THAT(staged(memory_file("\xff\xff\xff\xff\1").value()).error().message, HasSubstr("larger"));
}

TEST(Mirror, KeepsTwoTreesAlikeWhicheverChanges) {
  const Scratch scratch;
  const std::array<std::string, 2> roots{scratch.path("ws"), scratch.path("home")};
  std::array sides{Mirror{Mirror::Side::host, {{Access::write, roots[1], roots[0]}}},
                   Mirror{Mirror::Side::guest, {{Access::write, roots[1]}}}};
  const auto pass = [&](std::size_t from) {
    Fd file = empty_file();
    RC_ASSERT(sides.at(from).send(file.get(), 1000).has_value());
    RC_ASSERT(receive(sides.at(1 - from), rewound(std::move(file))) == Strings{});
  };
  EXPECT_TRUE(rc::check([&] {
    const auto side = *rc::gen::inRange<std::size_t>(0, 2);
    for (int count = *rc::gen::inRange(1, 5); count > 0; --count) {
      const std::string path =
          roots.at(side) + *rc::gen::element<std::string>("/a", "/a/b", "/a/b/c", "/a.b", "/d");
      std::error_code ignored;
      const int change = *rc::gen::inRange(0, 5);
      if (change <= 1) fs::remove_all(path, ignored);
      if (change == 1) fs::create_symlink("nowhere/at-all", path, ignored);
      if (change == 2) fs::create_directories(path, ignored);
      if (change == 3) fs::permissions(path, static_cast<fs::perms>(*rc::gen::element(0700, 0755)), ignored);
      if (const auto file = change == 4 ? open_file(path, O_WRONLY | O_CREAT) : fail(""))
        RC_ASSERT(write_all(file->get(), *rc::gen::element("x", "y")));
    }
    pass(side);
    RC_ASSERT(listing(roots[0]) == listing(roots[1]));
  }));
}

class Link : public Test {
 protected:
  static Result<> pump(Multiplexer& side) {
    std::vector<pollfd> events;
    side.add_events(events);
    poll(events.data(), events.size(), 0);
    return side.pump(events);
  }

  StreamPair wire = make_stream_pair();
  std::vector<Fd> accepted;
  Multiplexer::Handlers handlers{[this](const Opening&) {
                                   StreamPair pair = make_stream_pair();
                                   accepted.push_back(std::move(pair.ours));
                                   return std::move(pair.theirs);
                                 },
                                 [](const Frame&) { return false; }};
  Multiplexer host{Multiplexer::Side::host, wire.ours.get(), wire.ours.get(), Inbox{kLargestPayload},
                   handlers};
  Multiplexer guest{Multiplexer::Side::guest, wire.theirs.get(), wire.theirs.get(), Inbox{kLargestPayload},
                    handlers};
};

TEST_F(Link, AConnectionThatNobodyReadsHoldsUpNoOtherAndLosesNothing) {
  const Fd stalled = guest.open(Service::proxy_port);
  Fd lively = guest.open(Service::proxy_port);
  const std::string piece(kPieceSize, 'x');
  std::size_t sent = 0;
  for (int round = 0; round < 200; ++round) {
    sent += static_cast<std::size_t>(std::max<ssize_t>(write(stalled.get(), piece.data(), piece.size()), 0));
    ASSERT_TRUE(pump(guest) && pump(host));
  }
  EXPECT_LT(sent, std::size_t{2} << 20);
  ASSERT_TRUE(write_all(lively.get(), "hello"));
  lively.reset();
  for (int round = 0; round < 3; ++round) ASSERT_TRUE(pump(guest) && pump(host));
  EXPECT_EQ(read_all(accepted.at(1), "", 10), "hello");

  std::string room(kPieceSize, ' ');
  for (int round = 0; round < 200; ++round) {
    sent -= static_cast<std::size_t>(std::max<ssize_t>(read(accepted[0].get(), room.data(), room.size()), 0));
    ASSERT_TRUE(pump(host) && pump(guest));
  }
  EXPECT_EQ(sent, 0U);
}

TEST_F(Link, AGuestThatIgnoresItsWindowIsCutOff) {
  Outbox flood;
  flood.add_record(Kind::open, Opening{1, Service::proxy_port});
  for (int count = 0; count < 64; ++count)
    flood.add_frame(Kind::data, {"\0\0\0\1", 4}, std::string(kPieceSize, 'x'));
  Result<> pumped;
  while (pumped && flood.size() > 0 && flood.flush(wire.theirs.get())) pumped = pump(host);
  EXPECT_FALSE(pumped);
  EXPECT_GT(flood.size(), std::size_t{2} << 20);
}

}  // namespace
}  // namespace blastwall::link
