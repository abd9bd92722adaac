#include <fmt/core.h>
#include <gtest/gtest.h>

#include "control/views/registry.h"
#include "tests/unit/watched_store.h"

namespace switchyard {
namespace {

// A real store, and shards that only note what they are asked.
class StoredViews : public ::testing::Test, public WatchedStore {
 protected:
  StoredViews() { restart(); }

  void restart() {
    views_ = std::make_unique<ViewRegistry>(*this, 2);
    streams_ = std::make_unique<StreamRegistry>(*this);
    rules_ = std::make_unique<AccessRegistry>(*this);
    ASSERT_TRUE(views_->load() && streams_->load() && rules_->load({}, {}));
    views_->install_with([this](const auto& directory) {
      installed_ = directory;
      return take_step("views");
    });
    streams_->attach({[this](const auto&) { return take_step("streams"); }});
    rules_->install_with([this](const auto&) { return take_step("rules"); });
  }
  Status attempt(const std::function<void()>& change) {
    steps_.clear();
    try {
      change();
      return Status::ok;
    } catch (const Refusal& refusal) {
      return refusal.status;
    }
  }
  Status set(const std::string& name, const char* spec = "map a to b") {
    return attempt([&] { views_->set("test", name, Field(Json::Object{{"spec", spec}})); });
  }
  // `others` are the document's other members, each followed by a comma.
  Status apply(const std::vector<std::string>& names, const char* others = "",
               bool is_dry_run = false) {
    Json::Array all;
    for (const std::string& name : names)
      all.emplace_back(Json::Object{{"name", name}, {"spec", "map a to b"}});
    const Json document = Json::parse(fmt::format(R"({{{}"views":{}}})", others, Json(all).dump()));
    return attempt([&] {
      Transaction transaction(*this, {.actor = "test", .action = "config.apply"}, is_dry_run);
      views_->apply(transaction, document, *streams_, *rules_);
      transaction.commit();
    });
  }
  // Each name and its id, in the order of precedence.
  std::string ranks() {
    std::string text;
    for (const auto* const view : views_->snapshot()->ranked())
      text += view->name + std::to_string(view->id);
    return text;
  }

  std::unique_ptr<ViewRegistry> views_;
  std::unique_ptr<StreamRegistry> streams_;
  std::unique_ptr<AccessRegistry> rules_;
  std::shared_ptr<const views::Directory> installed_;
};

TEST_F(StoredViews, AChangeIsStoredThenInstalledAndNoChangeIsNeither) {
  ASSERT_EQ(set("a"), Status::ok);
  EXPECT_EQ(steps_, (Steps{"store", "views"}));
  EXPECT_TRUE(installed_->at(1)->selects("a", 1));
  ASSERT_EQ(set("a"), Status::ok);
  EXPECT_EQ(steps_, Steps{});
  ASSERT_EQ(apply({"a"}), Status::ok);
  EXPECT_EQ(steps_, Steps{});
  failing_step_ = "store";
  EXPECT_EQ(set("b"), Status::failed);
  EXPECT_EQ(steps_, Steps{"store"});
  views_->close();
  EXPECT_EQ(set("b"), Status::unavailable);
  EXPECT_EQ(ranks(), "a1");
}

TEST_F(StoredViews, AChangeSharesTheViewsThatItDoesNotTouch) {
  apply({"a", "b"});
  const auto before = installed_;
  set("b", "map c to d");
  EXPECT_EQ(installed_->at(1), before->at(1));
  EXPECT_TRUE(installed_->at(2)->selects("c"));
  EXPECT_TRUE(before->at(2)->selects("a"));
  apply({"a", "b"});
  EXPECT_EQ(installed_->at(1), before->at(1));
}

TEST_F(StoredViews, TheOrderOfCreationOutlastsARestartAndNoIdIsUsedAgain) {
  for (const char* name : {"z", "a", "m"}) set(name);
  set("z", "map c to d");
  views_->remove("test", "m");
  restart();
  set("m");
  EXPECT_EQ(ranks(), "z1a2m4");
  EXPECT_TRUE(installed_->at(1)->selects("c", 1));
}

TEST_F(StoredViews, ADocumentGivesNewIdsOnlyWhereItsOrderNeedsThem) {
  const std::pair<std::vector<std::string>, const char*> rows[] = {{{"c", "b", "a"}, "c1b2a3"},
                                                                   {{"c", "a", "d"}, "c1a3d4"},
                                                                   {{"a", "d", "c"}, "a3d4c5"},
                                                                   {{"a", "e", "d"}, "a3e6d7"},
                                                                   {{}, ""},
                                                                   {{"a"}, "a8"}};
  for (const auto& [names, expected] : rows) {
    ASSERT_EQ(apply(names), Status::ok);
    EXPECT_EQ(installed_->size(), names.size());
    restart();
    EXPECT_EQ(ranks(), expected);
  }
}

TEST_F(StoredViews, ADocumentIsAppliedWholeOrNotAtAllAndItsViewsComeLast) {
  const char* const others = R"("users": {"u": {}}, "streams": {"a/b": {}},)";
  EXPECT_EQ(apply({"a"}, others, true), Status::ok);
  EXPECT_EQ(steps_, Steps{});
  EXPECT_EQ(apply({"a"}, R"("subscriptions": {"a/b/c": {}},)"), Status::invalid);
  EXPECT_EQ(apply({"a", "a"}, others), Status::invalid);
  failing_step_ = "store";
  EXPECT_EQ(apply({"a"}, others), Status::failed);
  EXPECT_EQ(ranks(), "");
  // What is stored stands, even if the shards never hear of some of it.
  failing_step_ = "streams";
  EXPECT_EQ(apply({"a"}, others), Status::unavailable);
  EXPECT_EQ(steps_, (Steps{"store", "streams", "rules", "views"}));
  for (int round = 0; round < 2; ++round, restart()) EXPECT_EQ(ranks(), "a1");
}

TEST_F(StoredViews, ADocumentHasOneAuditRecordThatTellsOfEachPart) {
  ASSERT_EQ(apply({"a"}, R"("users": {"u": {}}, "streams": {"a/b": {}},)"), Status::ok);
  const std::vector<AuditRecord> records = *store_->audit(INT64_MAX, 10);
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].detail, "added 1 user; added 1 stream; added 1 view");
}

TEST_F(StoredViews, TheLimitHolds) {
  std::vector<std::string> names(kMostViews);
  for (std::size_t index = 0; index < names.size(); ++index) names[index] = std::to_string(index);
  ASSERT_EQ(apply(names), Status::ok);
  EXPECT_EQ(set("another"), Status::conflict);
  EXPECT_EQ(set("7", "map c to d"), Status::ok);
  views_->remove("test", "7");
  EXPECT_EQ(set("another"), Status::ok);
}

TEST_F(StoredViews, AnEntryWithAnothersIdStopsTheStart) {
  set("a");
  const Store::Write twin{"view", "twin", R"({"id": 1, "definition": {"spec": "map a to b"}})"};
  ASSERT_TRUE(store_->commit({&twin, 1}, {}));
  const std::string message = ViewRegistry(*store_, 1).load().error().message;
  EXPECT_NE(message.find(R"(the view "twin": id)"), std::string::npos) << message;
}

}  // namespace
}  // namespace switchyard
