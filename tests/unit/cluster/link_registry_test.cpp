// The links' registry, alone and as a node of a cluster uses it.
#include <gtest/gtest.h>

#include "control/links/registry.h"
#include "tests/unit/watched_store.h"

namespace switchyard::links {
namespace {

class LinkRegistryTest : public ::testing::Test, protected WatchedStore {
 protected:
  LinkRegistryTest() {
    registry_.install_with([this](const auto&) { steps_.emplace_back("install"); });
    steps_.clear();
  }

  EndpointId set(const char* body) {
    return registry_.set("me", "oslo", Field(Json::parse(body))).link->id;
  }

  LinkRegistry registry_{*this};
};

TEST_F(LinkRegistryTest, StoresAChangeBeforeItIsInForce) {
  const EndpointId id = set(R"({"url": "mqtt://a"})");
  EXPECT_EQ(set(R"({"url": "mqtt://a"})"), id);
  EXPECT_EQ(steps_, (Steps{"store", "install"}));
  failing_step_ = "store";
  EXPECT_THROW(set(R"({"url": "mqtt://b"})"), Refusal);
  EXPECT_EQ(registry_.snapshot()->links.at("oslo")->url, "mqtt://a");
}

TEST_F(LinkRegistryTest, ALinkKeepsItsSpoolUntilItsModeChanges) {
  const EndpointId id = set(R"({"url": "mqtt://a"})");
  EXPECT_EQ(set(R"({"url": "mqtt://b"})"), id);
  EXPECT_NE(set(R"({"url": "mqtt://b", "mode": "bridge"})"), id);
}

TEST_F(LinkRegistryTest, FollowsAnotherNodeWithoutCommitting) {
  LinkRegistry other(*store_);
  const Json body = Json::parse(R"({"url": "mqtt://a", "username": "u", "password": "p"})");
  const EndpointId id = other.set("me", "oslo", Field(body)).link->id;
  std::vector<Store::Write> writes = {{"view", "oslo", "not a link"}};
  ASSERT_TRUE(store_->read(LinkRegistry::kKind, [&](Bytes name, Bytes value) {
    writes.push_back({LinkRegistry::kKind, std::string(name), std::string(value)});
  }));

  registry_.set_active(false);
  ASSERT_TRUE(registry_.follow(writes));
  ASSERT_TRUE(registry_.follow(writes));
  EXPECT_EQ(steps_, (Steps{"install", "install"}));
  EXPECT_FALSE(registry_.snapshot()->is_active);
  EXPECT_EQ(registry_.snapshot()->links.at("oslo")->id, id);
  EXPECT_EQ(registry_.snapshot()->links.at("oslo")->password, "p");

  writes = {{LinkRegistry::kKind, "oslo", std::nullopt}, {LinkRegistry::kKind, "bad", "{}"}};
  EXPECT_FALSE(registry_.follow(writes));
  EXPECT_EQ(registry_.snapshot()->links.size(), 1);
  writes.pop_back();
  EXPECT_TRUE(registry_.follow(writes));
  EXPECT_TRUE(registry_.snapshot()->links.empty());
}

}  // namespace
}  // namespace switchyard::links
