#include <gmock/gmock.h>

#include "dataplane/access/acl_context.h"
#include "dataplane/access/explain.h"

namespace switchyard::access {
namespace {

using ::testing::HasSubstr;

TEST(Substitution, GivesEachValueOfTheLanguage) {
  const User user{.name = "Ada", .attributes = {{"site", "Oslo"}, {"blank", ""}}};
  const Facts facts{
      &user, "dev-1", "a//c", R"({"id": "x\/y", "n": 1.50 , "on": true, "list": [7], "no": null})",
      [](Bytes name) { return name == "key" ? std::optional<Bytes>("k") : std::nullopt; }};
  const std::pair<const char*, std::optional<std::string>> rows[] = {
      {"${username}/${clientId}", "Ada/dev-1"},
      {R"(at ${ lower( attr("site") ) }.)", "at oslo."},
      {R"(${"$"}{username} ${"a\"}"})", "${username} a\"}"},
      {"${topic()} ${topic(1)} ${topic(-1)} ${topic(-3)}", "a//c a c a"},
      {R"(${property("key")})", "k"},
      {R"(${json("/id")} ${json("/n")} ${json("/on")} ${json("/list/0")})", "x/y 1.50 true 7"},
      // The start of FIPS 180's SHA-256 of "abc", and RFC 4648's "foob".
      {R"(${hash("abc")} ${base64(lower("FOOB"))})", "ba7816bf8f01cfea Zm9vYg=="},
      {"$client-id costs $5", "$client-id costs $5"},
      {R"(${attr("other")})", {}},
      {R"(${hash(attr("blank"))})", {}},
      {"${topic(2)}", {}},
      {"${topic(4)}", {}},
      {"${topic(-4)}", {}},
      {R"(${property("other")})", {}},
      {R"(${json("/list")})", {}},
      {R"(${json("/no")})", {}},
      {R"(${json("/absent")})", {}},
  };
  for (const auto& [text, value] : rows)
    EXPECT_EQ(std::get<Template>(Template::parse(text, Scope::message)).evaluate(facts), value)
        << text;
}

TEST(Profile, ABadRuleIsRefusedWithItsFieldAndColumn) {
  const std::tuple<std::string, std::size_t, const char*> rows[] = {
      {"a/${user}/b", 5, "expected username"},
      {"a/${username", 13, "expected '}'"},
      {"a/${attr(site)}", 10, "expected '\"'"},
      {"a/${attr(\"site)}", 10, "no closing quote"},
      {"${topic(1)}", 3, "cannot stand in an ACL"},
      {"${lower(json(\"/a\"))}", 9, "cannot stand in an ACL"},
      {"${username}/#/b", 13, "'#' must be"},
      {"a/${clientId}+", 14, "'+' must be"},
      {"logistics/*/crew/> ", 19, "white space"},
      {"${ username } /a", 14, "white space"},
      {"!a", 1, "under deny"},
      {"", 1, "empty"},
      {"${hash(hash(hash(hash(hash(hash(hash(hash(hash(username)))))))))}", 43, "too deeply"},
      {std::string(5000, 'a'), 4097, "at most 4096"},
  };
  for (const auto& [rule, column, message] : rows) {
    ProfileSource source;
    source.subscribe.first.deny = {"fine", rule};
    const RuleError error = std::get<RuleError>(Profile::compile("p", source));
    EXPECT_EQ(error.field, "subscribe.deny[1]");
    EXPECT_EQ(error.column, column) << rule;
    EXPECT_THAT(error.message, HasSubstr(message));
  }
}

TEST(Profile, SolacesSpellingsCountOnlyAsAWholeLevel) {
  const std::tuple<const char*, const char*, bool> rows[] = {
      {"a/$client-username/b", "a/abc/b", true},
      {"a/$client-id", "a/dev", true},
      {"$client-username-hash/>", "ba7816bf8f01cfea/a", true},
      {"a/$client-idx", "a/$client-idx", true},
      {"a/x$client-id", "a/xdev", false},
      {"a/\\$client-id", "a/$client-id", true},
      {"a/\\${username}", "a/${username}", true},
      {"${\"$\"}SYS/>", "$SYS/a", true},
  };
  for (const auto& [rule, topic, allowed] : rows) {
    ProfileSource source;
    source.subscribe.first.allow = {rule};
    const AclContext acl(std::get<0>(Profile::compile("p", source)),
                         std::make_shared<User>(User{"abc"}), "dev");
    EXPECT_EQ(acl.on_read(topic).allowed, allowed) << rule;
  }
}

TEST(Profile, AStoredFilterWithAStraySpaceFailsClosed) {
  const ProfileSource source{.publish = {{{"a/>", "b/> "}, {"a/${username} /> ", " "}}}};
  const AclContext acl(std::get<0>(Profile::compile("p", source, Profile::Origin::stored)),
                       std::make_shared<User>(User{"abc"}), "dev");
  for (const char* topic : {"a/abc/x", "a/abc /> ", "b/x"})
    EXPECT_FALSE(acl.on_publish(topic).allowed) << topic;
  EXPECT_TRUE(acl.on_publish("a/other/x").allowed);
}

TEST(Profile, FullListsTakeFewSteps) {
  for (const std::string value : {"", "${clientId}"}) {
    ProfileSource source;
    for (std::size_t number = 0; number < Profile::kMostFilters; ++number)
      source.subscribe.first.allow.push_back("t/" + std::to_string(number) + value + "/>");
    source.subscribe.first.deny = source.subscribe.first.allow;
    source.publish.first.allow = source.subscribe.first.allow;
    const AclContext acl(std::get<0>(Profile::compile("p", source)), nullptr, "x");
    const std::string level = value.empty() ? "9999" : "9999x";
    EXPECT_TRUE(acl.on_publish("t/" + level + "/a").allowed);
    EXPECT_LT(acl.publish_steps(), 100);
    for (const auto& [text, most] : {std::pair("t/" + level + "/#", 1000), {"#", 2'000'000}}) {
      matcher::Filter filter;
      ASSERT_FALSE(filter.parse(text, matcher::Dialect::smart));
      std::size_t steps = 0;
      EXPECT_EQ(acl.reach_of(filter.key(), steps), Reach::none);
      EXPECT_LT(steps, most) << text;
    }
  }
}

TEST(Profile, AListWhoseWildcardsOverlapTooMuchIsRefused) {
  ProfileSource source;
  for (unsigned number = 0; number < 256; ++number) {
    std::string& rule = source.publish.first.deny.emplace_back();
    for (unsigned bit = 0; bit < 8; ++bit) rule += (number >> bit & 1) != 0 ? "a/" : "*/";
    rule.append(2000, 'x');
  }
  EXPECT_THAT(std::get<RuleError>(Profile::compile("p", source)).message, HasSubstr("overlap"));
  EXPECT_EQ(Profile::compile("p", source, Profile::Origin::stored).index(), 0);
}

TEST(Profile, ValuesThatTakeTooLongToWorkOutFailClosed) {
  const std::string encoded = "base64(base64(base64(base64(base64(base64(base64(clientId)))))))";
  const ProfileSource source{
      .publish = {{{"${hash(clientId)}/>", "t/>"}, {"t/${hash(" + encoded + ")}"}}}};
  const auto profile = std::get<0>(Profile::compile("p", source));
  EXPECT_TRUE(AclContext(profile, nullptr, std::string(1000, 'x')).on_publish("t/a").allowed);
  const AclContext long_one(profile, nullptr, std::string(65'535, 'x'));
  EXPECT_FALSE(long_one.on_publish("t/a").allowed);
  EXPECT_TRUE(long_one.on_publish("09ab7495d3e61a76/a").allowed);
}

TEST(NetworkRange, HoldsJustItsAddresses) {
  const std::tuple<const char*, const char*, bool> rows[] = {
      {"192.0.2.0/24", "192.0.2.255:1883", true},
      {"192.0.2.0/25", "192.0.2.128", false},
      {"192.0.2.0/25", "192.0.2.127", true},
      {"192.0.2.1", "192.0.2.2:1", false},
      {"0.0.0.0/0", "[2001:db8::1]:1", false},
      {"2001:db8::/33", "[2001:db8:7fff::1]:1", true},
      {"2001:db8::/33", "2001:db8:8000::", false},
      {"192.0.2.0/24", "[::ffff:192.0.2.1]:1", true},
      {"::/0", "unknown", false},
  };
  for (const auto& [range, peer, holds] : rows)
    EXPECT_EQ(NetworkRange::parse(range)->contains(peer), holds) << range << " " << peer;
  for (const char* bad : {"", "host", "192.0.2.0/33", "192.0.2.0/", "::/129", "192.0.2.0/8x"})
    EXPECT_FALSE(NetworkRange::parse(bad)) << bad;
}

TEST(AclSnapshot, ChangingACopyLeavesTheOriginal) {
  AclSnapshot first;
  for (const char* name : {"a", "b"}) first.users.set(std::make_shared<User>(User{name, "old"}));
  AclSnapshot second = first;
  second.users.set(std::make_shared<User>(User{"a", "new"}));
  second.users.erase("b");
  EXPECT_EQ(first.users.find("a")->password_hash, "old");
  EXPECT_EQ(second.users.find("a")->password_hash, "new");
  EXPECT_NE(first.users.find("b"), nullptr);
  EXPECT_EQ(std::pair(first.users.size(), second.users.size()), std::pair(2UL, 1UL));
}

TEST(Explain, NamesTheRuleThatDecided) {
  ProfileSource source{.addresses = {{"192.0.2.0/24"}}, .client_id = "${username}"};
  source.subscribe.first = {{"news/>"}, {"news/internal/>"}};
  AclSnapshot acl_snapshot;
  acl_snapshot.has_had_users = true;
  acl_snapshot.profiles.set(std::get<0>(Profile::compile("reader", source)));
  acl_snapshot.users.set(std::make_shared<User>(User{"ada", "", "reader"}));
  const std::tuple<Question, bool, std::optional<std::string>> rows[] = {
      {{"ada", "ada", Action::receive, "news/a"}, true, "news/>"},
      {{"ada", "ada", Action::subscribe, "news/internal/a"}, false, "news/internal/>"},
      {{"ada", "ada", Action::subscribe, "#"}, true, {}},
      {{"ada", "ada", Action::subscribe, "news/internal/*"}, false, {}},
      {{"ada", "ada", Action::publish, "news/a"}, false, {}},
      {{"ada", "other", Action::connect}, false, "${username}"},
      {{"ada", "ada", Action::connect, "", "192.0.2.7"}, true, {}},
      {{"ada", "ada", Action::connect, "", "192.0.3.7"}, false, {}},
      {{"nobody", "ada", Action::publish, "a"}, false, {}},
      {{{}, "x", Action::publish, "a"}, true, "#"},
  };
  for (const auto& [question, allowed, rule] : rows) {
    const auto answer = std::get<Explanation>(explain(acl_snapshot, question));
    EXPECT_EQ(std::pair(answer.allowed, answer.rule), std::pair(allowed, rule)) << answer.reason;
  }
}

}  // namespace
}  // namespace switchyard::access
