#include "control/rules/registry.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <sstream>

#include "control/rules/passwords.h"
#include "control/rules/tokens.h"
#include "control/store/sqlite_store.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard {
namespace {

class StoredRules : public ::testing::Test {
 protected:
  void execute(const std::string& sql) {
    sqlite3* database = nullptr;
    sqlite3_open(path_.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
  }
  Result<> start(const std::string& initial_rules = "") {
    registry_ = nullptr;
    store_ = std::move(*open_sqlite_store(path_));
    registry_ = std::make_unique<AccessRegistry>(*store_);
    return registry_->load(initial_rules, [&](const std::string& actor, const Json& document) {
      Transaction transaction(*store_, {.actor = actor, .action = "config.apply"});
      registry_->apply(transaction, read_rules(document));
      transaction.commit();
    });
  }
  const access::User* user(Bytes name) {
    return registry_->snapshot()->acl_snapshot->users.find(name).get();
  }
  void add_user(const char* name) { registry_->set_user("test", {.user = {.name = name}}); }

  ScratchFolder folder_;
  std::string path_ = folder_ / "control.db";
  std::unique_ptr<Store> store_;
  std::unique_ptr<AccessRegistry> registry_;
};

TEST_F(StoredRules, AStoreOfSchemaVersionOneOpens) {
  std::ostringstream sql;
  sql << std::ifstream(SWITCHYARD_SOURCE_DIR "/tests/unit/fixtures/store_v1.sql").rdbuf();
  execute(sql.str());
  ASSERT_TRUE(start());
  const access::User* const pump = user("pump/1");
  ASSERT_NE(pump, nullptr);
  EXPECT_TRUE(password_matches(pump->password_hash, "password"));
  EXPECT_EQ(pump->attributes.at("site"), "s1");
  EXPECT_EQ(registry_->snapshot()->acl_snapshot->profile_of(pump)->limits.publishes_per_second,
            100);
  EXPECT_TRUE(registry_->snapshot()->acl_snapshot->has_had_users);
  Tokens tokens(*store_, "other");
  ASSERT_TRUE(tokens.load());
  EXPECT_EQ(tokens.identify("abc").value_or(Token()).name, "console");
  EXPECT_EQ(store_->audit(INT64_MAX, 10)->at(0).subject, "pump/1");
}

TEST_F(StoredRules, InitialRulesApplyOnlyToAStoreThatHasNeverChanged) {
  const std::string rules = folder_.write("rules", "\xEF\xBB\xBF{\r\n\"users\": {\"a\": {}}}\r\n");
  ASSERT_TRUE(start());
  ASSERT_TRUE(start(rules));
  ASSERT_NE(user("a"), nullptr);
  registry_->remove_user("test", "a");
  ASSERT_TRUE(start(rules));
  EXPECT_EQ(user("a"), nullptr);
}

TEST_F(StoredRules, BadInitialRulesNameTheFileAndTheCause) {
  const std::pair<std::string, const char*> rows[] = {
      {folder_.write("rules", R"({"users": {"a": {"profile": "p"}}})"), "users.a.profile"},
      {folder_ / "missing", "No such file"},
      {folder_ / ".", "Is a directory"}};
  for (const auto& [path, cause] : rows) {
    const std::string message = start(path).error().message;
    EXPECT_NE(message.find(path), std::string::npos) << message;
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
}

TEST_F(StoredRules, AChangeThatTheStoreRefusesLeavesNoTrace) {
  ASSERT_TRUE(start());
  int installs = 0;
  registry_->install_with([&](const auto&) {
    ++installs;
    return Result<>();
  });
  execute(
      "CREATE TRIGGER fault BEFORE INSERT ON audit WHEN NEW.subject = 'a'"
      " BEGIN SELECT RAISE(FAIL, 'disk full'); END");
  EXPECT_THROW(add_user("a"), Refusal);
  EXPECT_EQ(user("a"), nullptr);
  add_user("b");
  EXPECT_EQ(installs, 1);
  ASSERT_TRUE(start());
  EXPECT_EQ(user("a"), nullptr);
  EXPECT_NE(user("b"), nullptr);
}

TEST_F(StoredRules, NothingChangesOnceItIsClosed) {
  ASSERT_TRUE(start());
  registry_->close();
  EXPECT_THROW(add_user("a"), Refusal);
  EXPECT_TRUE(store_->audit(INT64_MAX, 1)->empty());
}

TEST_F(StoredRules, RoomIsReservedForChangesOnAFullDisk) {
  const Descriptor probe(open(folder_.write("probe", "").c_str(), O_WRONLY));
  if (fallocate(probe.get(), FALLOC_FL_KEEP_SIZE, 0, 1) != 0) GTEST_SKIP() << "no fallocate here";
  const auto spare_bytes = [&] {
    struct stat facts {};
    stat((path_ + "-wal").c_str(), &facts);
    return facts.st_blocks * 512 - facts.st_size;
  };
  ASSERT_TRUE(start());
  add_user("a");
  EXPECT_GE(spare_bytes(), kMiB);
  registry_ = nullptr;
  store_ = nullptr;
  ASSERT_TRUE(start());
  EXPECT_GE(spare_bytes(), kMiB);
}

TEST_F(StoredRules, TheAuditTrailDropsItsOldest) {
  ASSERT_TRUE(start());
  execute(
      "WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT 10000)"
      " INSERT INTO audit SELECT id, 0, '', '', '', '' FROM ids");
  add_user("a");
  Result<std::vector<AuditRecord>> records = store_->audit(INT64_MAX, 20'000);
  EXPECT_EQ(records->size(), Store::kMostAuditRecords);
  EXPECT_EQ(records->front().subject, "a");
  EXPECT_EQ(records->back().id, 2);
}

TEST_F(StoredRules, AFileThatIsNoStoreIsRefusedByName) {
  folder_.write("control.db", std::string(4096, 'x'));
  EXPECT_NE(open_sqlite_store(path_).error().message.find(path_), std::string::npos);
}

}  // namespace
}  // namespace switchyard
