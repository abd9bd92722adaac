#include <gtest/gtest.h>

#include "control/streams/documents.h"
#include "control/streams/quantities.h"

namespace switchyard {
namespace {

using namespace std::chrono_literals;

template <typename Read>
auto draft_from(Read read, const char* path, std::string_view text) {
  return read(path, Field(Json::parse(text)));
}

// Such as "topics[1]:7", or "accepted".
template <typename Read>
std::string blame_of(Read read, const char* path, std::string_view text) {
  try {
    draft_from(read, path, text);
    return "accepted";
  } catch (const Refusal& refusal) {
    EXPECT_EQ(refusal.status, Status::invalid);
    return refusal.field + (refusal.column != 0 ? ':' + std::to_string(refusal.column) : "");
  }
}

TEST(StreamDocuments, AnEmptyStreamRecordsItsOwnName) {
  const StreamDraft draft = draft_from(read_stream, "fleet/engine", "{}");
  EXPECT_EQ(Json(draft.definition.fields).dump(),
            R"({"topics":["fleet/engine/#","/fleet/engine/#"],"partitions":1,)"
            R"("routing":"round_robin","key":null,"retention":{"max_age":null,"max_bytes":null}})");
  for (const char* topic : {"fleet/engine", "/fleet/engine", "fleet/engine/a/b", "/fleet/engine/a"})
    EXPECT_TRUE(draft.stream.topics.contains(topic)) << topic;
  for (const char* topic : {"fleet", "fleet/engines", "a/fleet/engine"})
    EXPECT_FALSE(draft.stream.topics.contains(topic)) << topic;
}

TEST(StreamDocuments, EveryFieldOfAStreamIsCompiled) {
  const StreamDraft draft = draft_from(read_stream, "a/b", R"json({
      "topics": ["$smart/fleet/*/>", "!fleet/test/>"], "partitions": 8, "key": "${topic(2)}",
      "routing": "single_partition", "retention": {"max_age": "7d", "max_bytes": "10GiB"}})json");
  EXPECT_TRUE(draft.stream.topics.contains("fleet/eu/7"));
  EXPECT_FALSE(draft.stream.topics.contains("fleet/test/7"));
  EXPECT_EQ(draft.partitions, 8);
  EXPECT_EQ(draft.stream.routing, stream::Routing::single_partition);
  EXPECT_EQ(draft.stream.key.value_or(access::Template()).evaluate({.topic = "fleet/eu/7"}), "eu");
  EXPECT_EQ(draft.stream.max_age, 7 * 24h);
  EXPECT_EQ(draft.stream.max_bytes, 10'737'418'240);
}

TEST(StreamDocuments, AnEmptySubscriptionIsSharedAndRetriesForEver) {
  const SubscriptionDraft draft = draft_from(read_subscription, "a/b/c", "{}");
  EXPECT_EQ(Json(draft.definition.fields).dump(),
            R"({"type":"shared","topics":[],"filter":null,"ack_deadline":"1m",)"
            R"("retry":{"min":"1s","max":"1m"},"dead_letter":null})");
  EXPECT_TRUE(draft.subscription.topics.contains("any/topic"));
  EXPECT_FALSE(draft.start);
}

TEST(StreamDocuments, OneBoundOfTheBackoffMovesTheOthersDefault) {
  const std::tuple<const char*, Duration, Duration> rows[] = {
      {R"({"retry": {"min": "5m"}})", 5min, 5min},
      {R"({"retry": {"max": "10ms"}})", 10ms, 10ms},
      {R"({"retry": {"min": "0s"}})", 0s, 60s},
      {R"({"retry": {"min": "2s", "max": "3s"}})", 2s, 3s}};
  for (const auto& [text, least, most] : rows) {
    const auto read = draft_from(read_subscription, "a/b/c", text).subscription;
    EXPECT_EQ(std::pair(read.least_retry, read.most_retry), std::pair(least, most)) << text;
  }
}

TEST(StreamDocuments, AFaultInAStreamIsPlaced) {
  const std::pair<std::string, const char*> rows[] = {
      {R"({"partition": 2})", "partition"},
      {R"({"name": "other"})", "name"},
      {R"({"partitions": 0})", "partitions"},
      {R"({"partitions": 1024})", "accepted"},
      {R"({"partitions": 8.0, "retention": {"max_bytes": 1e9}})", "accepted"},
      {R"({"partitions": 8.5})", "partitions"},
      {R"({"partitions": 1025})", "partitions"},
      {R"({"partitions": "8"})", "partitions"},
      {R"({"routing": "random"})", "routing"},
      {R"({"topics": "a"})", "topics"},
      {R"({"topics": []})", "topics"},
      {R"({"topics": ["!a"]})", "topics"},
      {R"({"topics": [""]})", "topics[0]"},
      {R"({"topics": [")" + std::string(4097, 'a') + R"("]})", "topics[0]"},
      {R"({"topics": ["a", "$smart/a/#/b"]})", "topics[1]:10"},
      {R"({"topics": ["$SYS/#"]})", "topics[0]:1"},
      {R"({"topics": ["$smart/$su\\b/a"]})", "topics[0]:8"},
      {R"({"topics": ["$share/g/a"]})", "topics[0]:1"},
      {R"({"topics": ["$S*/>"]})", "topics[0]"},
      {R"({"topics": ["#", "$subway/>"]})", "accepted"},
      {R"({"key": ""})", "key"},
      {R"json({"key": "a${topic(0)}"})json", "key:10"},
      {R"({"retention": {"age": "1d"}})", "retention.age"},
      {R"({"retention": {"max_age": 7}})", "retention.max_age"},
      {R"({"retention": {"max_age": "0s"}})", "retention.max_age"},
      {R"({"retention": {"max_bytes": 0}})", "retention.max_bytes"},
      {R"({"retention": {"max_bytes": -1}})", "retention.max_bytes"},
      {R"({"retention": {"max_bytes": 1.5}})", "retention.max_bytes"}};
  for (const auto& [text, blame] : rows)
    EXPECT_EQ(blame_of(read_stream, "a/b", text), blame) << text;
  EXPECT_EQ(blame_of(read_stream, ".a/b", "{}"), "namespace");
  EXPECT_EQ(blame_of(read_stream, "a/b c", "{}"), "name");
  EXPECT_EQ(blame_of(read_stream, "a/b/c", "{}"), "");
}

TEST(StreamDocuments, AFaultInASubscriptionIsPlaced) {
  const std::pair<const char*, const char*> rows[] = {
      {R"({"type": "keyshared"})", "type"},
      {R"({"start": "2030-01-31"})", "start"},
      {R"({"topics": ["!a/>"]})", "accepted"},
      {R"({"topics": ["a+"]})", "topics[0]:2"},
      {R"({"filter": "attributes:a AND attributes:b OR attributes:c"})", "filter:31"},
      {R"({"ack_deadline": "2d"})", "ack_deadline"},
      {R"({"retry": {"min": "2s", "max": "1s"}})", "retry.max"},
      {R"({"dead_letter": {}})", "dead_letter.topic"},
      {R"json({"dead_letter": {"topic": "a/${topic()}/#"}})json", "dead_letter.topic:14"},
      {R"json({"dead_letter": {"topic": "a/${property(\"#\")}"}})json", "accepted"},
      {R"({"dead_letter": {"topic": "$SYS/a"}})", "dead_letter.topic:1"},
      {R"({"dead_letter": {"topic": "a", "max_attempts": 0}})", "dead_letter.max_attempts"}};
  for (const auto& [text, blame] : rows)
    EXPECT_EQ(blame_of(read_subscription, "a/b/c", text), blame) << text;
}

TEST(StreamDocuments, TimesAreReadAsRfc3339) {
  const std::pair<const char*, const char*> rows[] = {
      {"2030-01-31T08:00:00Z", "2030-01-31T08:00:00.000Z"},
      {"2030-01-31t08:00:00.5z", "2030-01-31T08:00:00.500Z"},
      {"2030-01-31 08:00:00.123999+01:30", "2030-01-31T06:30:00.123Z"},
      {"2028-02-29T23:00:00-02:00", "2028-03-01T01:00:00.000Z"},
      {"2016-12-31T23:59:60Z", "2017-01-01T00:00:00.000Z"},
      {"9999-12-31T23:59:59Z", "9999-12-31T23:59:59.000Z"},
      {"9999-12-31T23:59:59-01:00", ""},
      {"1969-12-31T23:59:59Z", ""},
      {"2030-02-29T08:00:00Z", ""},
      {"2030-01-31T24:00:00Z", ""},
      {"2030-01-31T08:00:00", ""},
      {"2030-01-31T08:00:00.Z", ""},
      {"2030-01-31T08:00:00+0130", "2030-01-31T06:30:00.000Z"},
      {"2030-01-31T08:00:00+01", ""}};
  for (const auto& [text, written] : rows) {
    const std::optional<WallTime> time = parse_time(text);
    EXPECT_EQ(time ? time_text(*time) : "", written) << text;
  }
}

}  // namespace
}  // namespace switchyard
