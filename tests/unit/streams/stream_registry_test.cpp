#include <fmt/core.h>
#include <gtest/gtest.h>

#include "control/streams/registry.h"
#include "tests/unit/watched_store.h"

namespace switchyard {
namespace {

// A real store, and shards that only note what they are asked.
class StoredStreams : public ::testing::Test, public WatchedStore {
 protected:
  StoredStreams() { restart(); }

  void restart() {
    streams_ = std::make_unique<StreamRegistry>(*this);
    rules_ = std::make_unique<AccessRegistry>(*this);
    ASSERT_TRUE(streams_->load());
    ASSERT_TRUE(rules_->load({}, {}));
    const auto offsets_of = [this](const char* step) {
      return [this, step](const stream::Stream& stream, auto...) -> Result<stream::Offsets> {
        if (Result<> done = take_step(step); !done) return done.error();
        return stream::Offsets(stream.partitions(), 7);
      };
    };
    streams_->attach({[this](const auto& directory) {
                        installed_ = directory;
                        return take_step("install");
                      },
                      offsets_of("fence"), offsets_of("offsets_at")});
  }
  Status apply(const std::string& document, bool is_dry_run = false) {
    steps_.clear();
    try {
      Transaction transaction(*this, {.actor = "test", .action = "config.apply"}, is_dry_run);
      streams_->apply(transaction, Json::parse(document), *rules_);
      transaction.commit();
      return Status::ok;
    } catch (const Refusal& refusal) {
      return refusal.status;
    }
  }
  Status set_stream(const std::string& body) {
    return apply(R"({"streams": {"a/b": )" + body + "}}");
  }
  Status set_subscription(const std::string& body) {
    return apply(R"({"subscriptions": {"a/b/c": )" + body + "}}");
  }
  // A document of `count` members, each named `prefix` and a number.
  Status set_many(const char* section, const char* prefix, int count, const char* body = "{}") {
    std::string members;
    for (int number = 0; number < count; ++number)
      members += fmt::format(R"({}"{}{}": {})", number ? "," : "", prefix, number, body);
    return apply(fmt::format(R"({{"{}": {{{}}}}})", section, members));
  }
  void remove_stream() {
    streams_->change({}, [](StreamRevision& revision) { revision.remove_stream("a/b"); });
  }
  stream::Stream stream() { return streams_->snapshot()->stream_at("a/b"); }
  stream::Subscription subscription() { return streams_->snapshot()->subscription_at("a/b/c"); }
  std::string exported() { return Json(describe_streams(*streams_->snapshot())).dump(); }

  std::unique_ptr<StreamRegistry> streams_;
  std::unique_ptr<AccessRegistry> rules_;
  std::shared_ptr<const stream::Directory> installed_;
};

TEST_F(StoredStreams, GrowthIsFencedThenStoredThenInstalled) {
  ASSERT_EQ(set_stream(R"({"partitions": 2})"), Status::ok);
  EXPECT_EQ(steps_, (Steps{"store", "install"}));
  const stream::Stream before = stream();
  ASSERT_EQ(set_stream(R"({"partitions": 3})"), Status::ok);
  EXPECT_EQ(steps_, (Steps{"fence", "store", "install"}));
  EXPECT_EQ(installed_->find(before.id)->gauges[1], before.gauges[1]);
  EXPECT_EQ(set_stream(R"({"partitions": 2})"), Status::conflict);
  EXPECT_EQ(set_stream(R"({"partitions": 3})"), Status::ok);
  EXPECT_EQ(steps_, Steps{});
  restart();
  EXPECT_EQ(stream().partitions(), 3);
  EXPECT_EQ(stream().growths, (std::vector<stream::Offsets>{{7, 7}}));
}

TEST_F(StoredStreams, AGrowthThatFailsInstallsTheOldDirectoryAgain) {
  set_stream("{}");
  const auto before = installed_;
  for (const char* step : {"fence", "store"}) {
    failing_step_ = step;
    installed_ = nullptr;
    EXPECT_NE(set_stream(R"({"partitions": 2})"), Status::ok);
    EXPECT_EQ(installed_, before) << step;
    EXPECT_EQ(streams_->directory(), before) << step;
    EXPECT_EQ(stream().growths.size(), 0);
  }
}

TEST_F(StoredStreams, TheStartIsResolvedOnce) {
  const std::pair<const char*, std::uint64_t> rows[] = {
      {"null", 9}, {R"("earliest")", 3}, {R"("2030-01-01T01:00:00+01:00")", 7}};
  for (const auto& [start, offset] : rows) {
    set_stream("{}");
    stream().gauges[0]->first_offset.set(3);
    stream().gauges[0]->next_offset.set(9);
    ASSERT_EQ(set_subscription(fmt::format(R"({{"start": {}}})", start)), Status::ok);
    const stream::Subscription first = subscription();
    stream().gauges[0]->next_offset.set(20);
    ASSERT_EQ(set_subscription(R"({"ack_deadline": "1s"})"), Status::ok);
    EXPECT_EQ(subscription().gauge, first.gauge);
    EXPECT_EQ(set_subscription(R"({"start": "2031-01-01T00:00:00Z"})"), Status::conflict);
    EXPECT_EQ(set_subscription(R"({"type": "failover"})"), Status::conflict);
    restart();
    EXPECT_EQ(subscription().id, first.id);
    EXPECT_EQ(subscription().start, stream::Offsets{offset}) << start;
    EXPECT_EQ(subscription().ack_deadline, std::chrono::seconds(1));
    remove_stream();
  }
}

TEST_F(StoredStreams, AStreamTakesItsSubscriptionsAlongAndNoIdIsUsedAgain) {
  set_stream("{}");
  set_subscription("{}");
  remove_stream();
  EXPECT_TRUE(installed_->spaces.empty());
  EXPECT_EQ(streams_->snapshot()->partitions + streams_->snapshot()->subscriptions, 0);
  restart();
  EXPECT_EQ(exported(), "{}");
  set_stream("{}");
  EXPECT_EQ(stream().id, 3);
}

TEST_F(StoredStreams, AChangeSharesWhatItDoesNotTouchAndLeavesTheOldSnapshotAlone) {
  apply(R"({"streams": {"a/b": {}, "a/other": {}}})");
  const auto before = installed_;
  apply(R"({"namespaces": {"a": {"max_bytes": 5}}, "subscriptions": {"a/b/c": {}}})");
  EXPECT_EQ(installed_->find(2), before->find(2));
  EXPECT_EQ(installed_->spaces.at("a").bytes, before->spaces.at("a").bytes);
  EXPECT_EQ(installed_->spaces.at("a").max_bytes, 5);
  EXPECT_EQ(before->spaces.at("a").max_bytes, 0);
  EXPECT_TRUE(before->find(1)->subscriptions.empty());
}

TEST_F(StoredStreams, ADocumentIsAppliedWholeOrNotAtAll) {
  const std::string document = R"({"users": {"u": {}}, "streams": {"a/b": {"partitions": 2}}})";
  ASSERT_EQ(apply(document, true), Status::ok);
  EXPECT_EQ(steps_, Steps{});
  EXPECT_EQ(apply(R"({"users": {"u": {}}, "subscriptions": {"a/b/c": {}}})"), Status::invalid);
  EXPECT_EQ(apply(R"({"users": {"u": {"profile": "p"}}, "streams": {"a/b": {}}})"),
            Status::invalid);
  EXPECT_EQ(exported(), "{}");
  EXPECT_EQ(rules_->snapshot()->acl_snapshot->users.size(), 0);
  // What is stored stands, even if the shards never hear of it.
  failing_step_ = "install";
  EXPECT_EQ(apply(document), Status::unavailable);
  EXPECT_EQ(steps_, (Steps{"store", "install"}));
  for (int round = 0; round < 2; ++round, restart()) {
    EXPECT_EQ(stream().partitions(), 2);
    EXPECT_EQ(rules_->snapshot()->acl_snapshot->users.size(), 1);
  }
}

TEST_F(StoredStreams, EachLimitHolds) {
  EXPECT_EQ(set_many("streams", "a/", 17, R"({"partitions": 1024})"), Status::conflict);
  EXPECT_EQ(set_many("streams", "a/", 2), Status::ok);
  EXPECT_EQ(apply(R"({"namespaces": {"a": {"max_streams": 1}}})"), Status::conflict);
  EXPECT_EQ(apply(R"({"namespaces": {"a": {"max_streams": 2}}})"), Status::ok);
  EXPECT_EQ(set_stream("{}"), Status::conflict);
  EXPECT_EQ(set_many("subscriptions", "a/0/", 256), Status::ok);
  EXPECT_EQ(set_many("subscriptions", "a/0/", 257), Status::conflict);
  EXPECT_EQ(set_many("streams", "b/", kMostStreams - 1), Status::conflict);
  EXPECT_EQ(set_many("namespaces", "n", kMostNamespaces), Status::conflict);
}

TEST_F(StoredStreams, AnEntryWithAnothersIdStopsTheStart) {
  apply(R"({"streams": {"a/b": {}}})");
  const Store::Write twin{"stream", "a/twin", R"({"id": 1, "growths": [], "definition": {}})"};
  ASSERT_TRUE(store_->commit({&twin, 1}, {}));
  const std::string message = StreamRegistry(*store_).load().error().message;
  EXPECT_NE(message.find(R"(the stream "a/twin": id)"), std::string::npos) << message;
}

TEST_F(StoredStreams, NothingChangesOnceItIsClosed) {
  streams_->close();
  EXPECT_EQ(set_stream("{}"), Status::unavailable);
  EXPECT_EQ(steps_, Steps{});
}

}  // namespace
}  // namespace switchyard
