// Each rule, with topics that trip it and topics that do not.
#include "control/lint/lint.h"

#include <gmock/gmock.h>

#include <set>

#include "control/lint/documents.h"

namespace switchyard::lint {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Topics = std::vector<std::string>;

Options options_for(Rule rule) {
  return {rule >= Rule::dotted_shape ? Profile::dotted : Profile::hierarchy};
}

std::vector<Finding> lint_topics(const Topics& topics, const Options& options = {}) {
  std::vector<Subject> subjects;
  for (const std::string& topic : topics) subjects.push_back({topic});
  return check(subjects, options);
}

// Each as "rule: fix".
Topics fixes_for(const Topics& topics, const Options& options = {}) {
  Topics fixes;
  for (const Finding& finding : lint_topics(topics, options))
    fixes.push_back(std::string(name_of(finding.rule)) + ": " + finding.fix);
  return fixes;
}

std::string with_levels(std::size_t count) {
  std::string topic = "a/b/created/v1";
  for (std::size_t level = 4; level < count; ++level) topic += "/x";
  return topic;
}

struct Tripping {
  Rule rule;
  Topics topics;    // The first is at fault.
  std::string fix;  // The corrected topic, or where there is none a part of the advice.
};

const std::vector<Tripping>& tripping_cases() {
  using enum Rule;
  const std::string hex = "4bf92f3577b34da6a3ce929d0e0e4736";
  // clang-format off
  static const std::vector<Tripping> rows = {
      {missing_version, {"shop/order/created/nl/17"}, "shop/order/created/v1/nl/17"},
      {missing_version, {"shop/order/created/{id}"}, "shop/order/created/v1/{id}"},
      {missing_version, {"shop/order/created/version2/7"}, "shop/order/created/v2/7"},
      {missing_version, {"prod.shop.order"}, "dotted profile"},
      {short_root, {"order/created/v1/{id}"}, "DOMAIN/order/created/v1/{id}"},
      {short_root, {"sensors/17/heat"}, "DOMAIN/sensors/VERB/17/heat"},
      {short_root, {"shop/{country}/order/created/v1"}, "shop/order/created/v1/{country}"},
      {verb_tense, {"shop/order/create/v1"}, "shop/order/created/v1"},
      {verb_tense, {"shop/order/shipping/v1"}, "shop/order/shipped/v1"},
      {verb_tense, {"Shop/Order/Pay/v1"}, "Shop/Order/Paid/v1"},
      {verb_tense, {"hotel/guest/check-in/v1"}, "hotel/guest/checked-in/v1"},
      {verb_tense, {"fleet/van/speed/v1"}, "a verb such as"},
      {environment_name, {"prod/shop/order/created/v1"}, "shop/order/created/v1"},
      {environment_name, {"shop/order/created/v1/QA/7"}, "shop/order/created/v1/7"},
      {environment_name, {"shop/order/created/v1/{env}"}, "shop/order/created/v1"},
      {environment_name, {"production/shop/order/created/v1"}, "shop/order/created/v1"},
      {environment_name, {"shop-staging/order/created/v1"}, "shop/order/created/v1"},
      {trace_id, {"shop/order/created/v1/{traceId}"}, "shop/order/created/v1"},
      {trace_id, {"shop/order/created/v1/" + hex}, "shop/order/created/v1"},
      {trace_id, {"shop/order/created/v1/00-" + hex + "-00f067aa0ba902b7-01"}, "shop/order/created/v1"},
      {trace_id, {"shop/order/created/v1/span/81/nl"}, "shop/order/created/v1/nl"},
      {special_character, {"shop/order line/added/v1"}, "shop/orderLine/added/v1"},
      {special_character, {"shop/order/created/v1/*/>"}, "shop/order/created/v1/{level5}/{level6}"},
      {special_character, {"shop/order/created/v1/!urgent"}, "shop/order/created/v1/urgent"},
      {special_character, {"shop/order/created/v1/a\tb+"}, "shop/order/created/v1/aB"},
      {snake_case, {"shop/order_line/added/v1"}, "shop/orderLine/added/v1"},
      {snake_case, {"web-shop/order_line/added/v1"}, "web-shop/order-line/added/v1"},
      {snake_case, {"shop/order/moved/v1/in_transit"}, "shop/order/moved/v1/inTransit"},
      {mixed_case_style, {"webShop/order-line/added/v1"}, "webShop/orderLine/added/v1"},
      {mixed_case_style, {"shop/Order/created/v1"}, "shop/order/created/v1"},
      {mixed_case_style, {"shop/giftCard/sold/v1", "web-shop/order-line/added/v1"}, "shop/gift-card/sold/v1"},
      {empty_level, {"shop/order/created/v1//17"}, "shop/order/created/v1/_null_/17"},
      {empty_level, {"/shop//order/created/v1/"}, "shop/order/created/v1"},
      {empty_level, {""}, "name its levels"},
      {too_long, {"a/b/created/v1/" + std::string(236, 'x')}, "level 5, which has 236 bytes"},
      {too_long, {with_levels(129)}, "into the payload"},
      {cardinality_order, {"shop/order/created/v1/{orderId}/{country}"}, "shop/order/created/v1/{country}/{orderId}"},
      {cardinality_order, {"a/b/made/v1/1/nl", "a/b/made/v1/2/no", "a/b/made/v1/3/nl", "a/b/made/v1/4/no"}, "a/b/made/v1/nl/1"},
      {dotted_shape, {"prod.shop.order.created"}, "prod.shop.order-created"},
      {dotted_shape, {"prod/shop/order"}, "prod.shop.order"},
      {dotted_shape, {"prod..shop.order"}, "prod.shop.order"},
      {dotted_shape, {"shop.order"}, "ENV.shop.order"},
      {kebab_case, {"prod.webShop.order_created"}, "prod.web-shop.order-created"},
      {kebab_case, {"subscriptions/prod.shop.Mailer"}, "subscriptions/prod.shop.mailer"},
      {kebab_case, {"prod.shop.caf\xC3\xA9"}, "only a-z"},
      {unknown_environment, {"production.shop.order"}, "prod.shop.order"},
      {unknown_environment, {"eu.shop.order"}, "one of: dev qa staging prod"},
      {mixed_patterns, {"prod.shop.gift-card-sold", "prod.shop.gift-card"}, "prod.shop.gift-card"},
      {subscription_name, {"subscriptions/prod.mailer"}, "subscriptions/prod.mailer.MODULE"},
      {subscription_name, {"$sub/shop/orders/prod.mailer.send.receipt"}, "$sub/shop/orders/prod.mailer.send-receipt"},
      {subscription_name, {"projects/p/subscriptions/mailer"}, "ENV.mailer.MODULE"},
  };
  // clang-format on
  return rows;
}

std::vector<Finding> findings_of(Rule rule, const Topics& topics, const Options& options) {
  std::vector<Finding> findings = lint_topics(topics, options);
  std::erase_if(findings, [&](const Finding& finding) { return finding.rule != rule; });
  return findings;
}

TEST(Lint, EachRuleTripsAndOffersItsFix) {
  std::set<Rule> covered;
  for (const auto& [rule, topics, fix] : tripping_cases()) {
    SCOPED_TRACE(topics[0]);
    covered.insert(rule);
    const std::vector<Finding> findings = findings_of(rule, topics, options_for(rule));
    EXPECT_EQ(findings.size(), 1);
    if (findings.empty()) continue;
    EXPECT_EQ(findings[0].topic, topics[0]);
    EXPECT_THAT(findings[0].fix, HasSubstr(fix));
    if (!findings[0].corrected) continue;
    EXPECT_EQ(findings[0].corrected, fix);
    EXPECT_THAT(findings_of(rule, {fix}, options_for(rule)), IsEmpty());
  }
  EXPECT_EQ(covered.size(), kRuleNames.size());
}

TEST(Lint, ARuleThatIsSwitchedOffFindsNothing) {
  for (const auto& [rule, topics, fix] : tripping_cases()) {
    Options options = options_for(rule);
    options.disabled.set(static_cast<std::size_t>(rule));
    EXPECT_THAT(findings_of(rule, topics, options), IsEmpty()) << topics[0];
  }
}

TEST(Lint, NoRuleTripsOnWhatOnlyResemblesItsFault) {
  using enum Rule;
  // clang-format off
  const std::pair<Rule, Topics> rows[] = {
      {missing_version, {"logistics/port/ship/docked/v1/{country}/{berth}/{shipId}"}},
      {missing_version, {"shop/order/created/v12", "shop/order/created/v1.2", "$SYS/uptime"}},
      {short_root, {"shop/order/created/v1", "acme/retail/shop/order/created/v1/7"}},
      {verb_tense, {"shop/order/paid/v1", "shop/mail/sent/v1", "hotel/guest/checkedIn/v1"}},
      {environment_name, {"production/line/stopped/v1", "shop/product/added/v1/device/dev-7"}},
      {environment_name, {"air/flight/landed/v1/qa", "air/flight/landed/v1/nl"}},
      {trace_id, {"shop/order/created/v1/550e8400-e29b-41d4-a716-446655440000"}},
      {trace_id, {"road/span/inspected/v1/{spanLength}", "lab/traceMetal/found/v1/70b3d57ed0001234"}},
      {special_character, {"shop/order/created/v1/a-b.c:d@e/\xC3\xA9"}},
      {snake_case, {"shop/orderLine/added/v1/{order_id}", "plant/pump/started/v1/pump_7"}},
      {mixed_case_style, {"EU/webShop/order/created/v1/NL/New-York"}},
      {mixed_case_style, {"Shop/OrderLine/Added/v1/{orderId}", "HR/Person/Hired/v1"}},
      {empty_level, {"shop/order/created/v1/_null_/17"}},
      {too_long, {"a/b/created/v1/" + std::string(235, 'x'), "a/b/created/v1/{" + std::string(300, 'x') + '}'}},
      {cardinality_order, {"shop/order/created/v1/{tenantId}/{region}/{orderId}/{lineId}"}},
      {cardinality_order, {"a/b/made/v1/nl/1", "a/b/made/v1/no/2", "a/b/made/v1/nl/3", "a/b/made/v1/no/4"}},
      {dotted_shape, {"prod.shop.order", "projects/p/topics/dev.shop.order-created"}},
      {kebab_case, {"qa.web-shop.order-v2", "{env}.shop.order-{action}"}},
      {unknown_environment, {"dev.a.b", "qa.a.b", "staging.a.b", "prod.a.b"}},
      {mixed_patterns, {"prod.shop.order", "prod.shop.orders-paid", "prod.mail.order-paid", "dev.shop.order-paid"}},
      {mixed_patterns, {"prod.people.card-linked", "prod.people.card-linked-to-user"}},
      {subscription_name, {"subscriptions/prod.shop.mailer", "$sub/a/b/prod.shop.mailer-eu"}},
  };
  // clang-format on
  std::set<Rule> covered;
  for (const auto& [rule, topics] : rows) {
    covered.insert(rule);
    EXPECT_THAT(fixes_for(topics, options_for(rule)), IsEmpty()) << topics[0];
  }
  EXPECT_EQ(covered.size(), kRuleNames.size());
}

TEST(Lint, CountsOfValuesOutweighTheNamesOfVariables) {
  const auto order = [](std::size_t ships, std::size_t countries) {
    const Subject subject[] = {
        {"port/ship/docked/v1/{shipId}/{country}", {{"shipId", ships}, {"country", countries}}}};
    return check(subject, {});
  };
  EXPECT_THAT(order(4, 30), IsEmpty());
  EXPECT_THAT(order(40, 30), IsEmpty());
  EXPECT_THAT(order(60, 30).at(0).message, HasSubstr("has 60 values"));
}

TEST(Lint, FindingsComeByTopicAndRuleAndOnlyOnce) {
  EXPECT_THAT(fixes_for({"dev/a/made/", "a/b_c/made/v1", "dev/a/made/"}),
              ElementsAre("missing-version: write dev/a/made/v1/",
                          HasSubstr("environment-name: write a/made/"), HasSubstr("empty-level"),
                          "snake-case: write a/bC/made/v1"));
}

TEST(Lint, SnakeCaseIsAStyleLikeAnyOtherOnceItsRuleIsOff) {
  Options options;
  options.disabled.set(static_cast<std::size_t>(Rule::snake_case));
  EXPECT_THAT(fixes_for({"web_shop/order_line/added/v1", "web_shop/giftCard/sold/v1"}, options),
              ElementsAre("mixed-case-style: write web_shop/gift_card/sold/v1"));
}

TEST(Lint, OtherEnvironmentsReplaceTheUsualOnes) {
  const Options options{.profile = Profile::dotted, .environments = {"test", "live"}};
  EXPECT_THAT(fixes_for({"test.a.b", "live.a.b", "prod.a.c"}, options),
              ElementsAre("unknown-environment: write live.a.c"));
}

// Every short string of the pieces that the rules look for.
TEST(Lint, AnyTextGetsFindingsThatSaySomething) {
  const char* const pieces[] = {"/",  ".",   "-", "_", "{",    "}",
                                "v1", "dev", "A", " ", "\xFF", "span"};
  Topics texts = {""};
  for (std::size_t at = 0; texts.size() < 1900; ++at) {
    for (const char* const piece : pieces) texts.push_back(texts[at] + piece);
  }
  for (const Profile profile : {Profile::hierarchy, Profile::dotted}) {
    const std::vector<Finding> findings = lint_topics(texts, {profile});
    EXPECT_GT(findings.size(), texts.size() / 2);
    for (const Finding& finding : findings) {
      EXPECT_FALSE(finding.message.empty() || finding.fix.empty()) << finding.topic;
      EXPECT_NE(finding.corrected, finding.topic) << name_of(finding.rule);
      EXPECT_NE(finding.corrected, "") << finding.topic;
    }
  }
}

TEST(LintList, ReadsTheSameHoweverItWasSaved) {
  for (const char* const text : {"a/b\nc d\n", "a/b\nc d", "\uFEFFa/b\r\nc d\r\n", "a/b\rc d\r",
                                 "\n\n a/b\t\n \r\n# Note\nc d \n\n"}) {
    Result<std::vector<Subject>> list = read_list(text, 2);
    ASSERT_TRUE(list) << text;
    EXPECT_THAT(*list, ElementsAre(::testing::Field(&Subject::text, "a/b"),
                                   ::testing::Field(&Subject::text, "c d")));
  }
}

TEST(LintList, NamesTheLineThatItCannotTake) {
  const std::pair<std::string, const char*> rows[] = {
      {"a\r\n\r\ncaf\xE9\r\n", "3: this is not text in UTF-8"},
      {std::string("a\0/\0", 4), "1: this is not text in UTF-8"},
      {"a\n" + std::string(kLongestSubject + 1, 'x'), "2: a topic has at most"},
      {"a\nb\nc\n", "3: a file has at most 2 topics"}};
  for (const auto& [text, error] : rows)
    EXPECT_THAT(read_list(text, 2).error().message, HasSubstr(error));
}

}  // namespace
}  // namespace switchyard::lint
