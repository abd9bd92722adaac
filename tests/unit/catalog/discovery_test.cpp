// Folding, on synthetic fleets whose templates are known.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "control/discovery/adoption.h"
#include "control/discovery/fold.h"
#include "control/lint/words.h"

namespace switchyard::discovery {
namespace {

using ::testing::ElementsAre;
using Samples = std::vector<catalog::SampledTopic>;

// A level is a literal, "a|b|c" for one of some words, or <KIND> for the device's id. With "@" in
// front, the choice of word belongs to the device.
struct Source {
  std::string topic;
  std::string payload = "1";
};

std::uint64_t scrambled(std::uint64_t number) {
  number = (number + 1) * 0x9E3779B97F4A7C15;
  number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9;
  return number ^ number >> 27;
}

std::string letters_of(std::uint64_t bits, std::string_view alphabet, std::size_t count) {
  std::string text;
  for (; text.size() < count; bits /= alphabet.size()) text += alphabet[bits % alphabet.size()];
  return text;
}

std::string level_of(const std::string& recipe, std::uint64_t device, std::mt19937& random) {
  const std::uint64_t bits = scrambled(device);
  if (recipe == "<number>") return std::to_string(device);
  if (recipe == "<serial>") return fmt::format("pump-{:03}", device);
  if (recipe == "<hex>") return fmt::format("{:012x}", bits >> 16);
  if (recipe == "<word>") return letters_of(bits, "abcfghiklmnoprstu", 7);
  if (recipe == "<key>") return letters_of(bits, "ABCDEFGHJKabcdefghjk0123456789", 10);
  if (recipe == "<uuid>") {
    return fmt::format("{:08x}-{:04x}-4000-8000-{:012x}", bits >> 32, bits & 0xFFFF,
                       scrambled(bits) >> 16);
  }
  const bool is_owned = recipe.starts_with('@');
  const lint::Texts words = split(recipe.substr(is_owned ? 1 : 0), '|');
  return words[(is_owned ? device : random()) % words.size()];
}

// What a sampler would hold after so many messages, each from any device and source.
Samples sample_fleet(const std::vector<Source>& sources, std::size_t devices, std::size_t messages,
                     unsigned seed = 1) {
  std::mt19937 random(seed);
  std::map<std::string, catalog::SampledTopic> seen;
  for (std::size_t message = 0; message < messages; ++message) {
    const Source& source = sources[random() % sources.size()];
    const std::uint64_t device = seed * devices + random() % devices;
    lint::Texts levels = split(source.topic, '/');
    for (std::string& level : levels) level = level_of(level, device, random);
    catalog::SampledTopic& sample = seen[lint::join(levels, '/')];
    ++sample.sightings;
    sample.rate += 0.5;
    sample.payload = source.payload;
  }
  Samples samples;
  for (auto& [topic, sample] : seen) samples.emplace_back(sample).topic = topic;
  return samples;
}

Samples samples_of(const lint::Texts& topics) {
  Samples samples;
  for (const std::string& topic : topics) samples.push_back({topic, 1, 3});
  return samples;
}

lint::Texts folded(const Samples& samples, std::string Discovered::*field = &Discovered::filter) {
  lint::Texts texts;
  for (const Discovered& found : fold(samples)) texts.push_back(found.*field);
  return texts;
}

struct Fleet {
  const char* name;
  std::vector<Source> sources;
  lint::Texts filters;
};

constexpr std::size_t kMessages = 400;

TEST(Discovery, RecoversTemplatesFromFewDevicesOrFromMoreThanItSees) {
  // clang-format off
  const Fleet fleets[] = {
      {"kinds of id", {{"a/<number>"}, {"b/<serial>"}, {"c/<hex>"}, {"d/<uuid>"}},
       {"a/+", "b/+", "c/+", "d/+"}},
      {"properties after a version", {{"port/ship/docked/v1/nl|no/in|out/<hex>"}},
       {"port/ship/docked/v1/+/+/+"}},
      {"words as ids after a version", {{"hr/person/hired/v1/<word>"}}, {"hr/person/hired/v1/+"}},
      {"versions side by side", {{"a/b/made/v1|v2|v3/<number>"}},
       {"a/b/made/v1/+", "a/b/made/v2/+", "a/b/made/v3/+"}},
      {"roots that end in a version", {{"shop/cart|order|stock/level/v1/<number>"}},
       {"shop/cart/level/v1/+", "shop/order/level/v1/+", "shop/stock/level/v1/+"}},
      {"verbs without a version", {{"order/@created|paid|shipped/<number>/data"}},
       {"order/created/+/data", "order/paid/+/data", "order/shipped/+/data"}},
      {"object types before a verb", {{"shop/bill|cart|order/created/<number>"}},
       {"shop/bill/created/+", "shop/cart/created/+", "shop/order/created/+"}},
      {"measures that share their devices", {{"m/heat|load|wind/<number>"}},
       {"m/heat/+", "m/load/+", "m/wind/+"}},
      {"literals after a variable", {{"things/<hex>/air/co2|pm10|pm25"}},
       {"things/+/air/co2", "things/+/air/pm10", "things/+/air/pm25"}},
      {"an enum before a literal", {{"site/north|south|west/meter/<serial>"}}, {"site/+/meter/+"}},
      {"payloads that differ",
       {{"car/door/<number>/state", R"({"open":1})"}, {"car/fuel/<number>/state", R"({"litres":1})"},
        {"car/gear/<number>/state", "3"}},
       {"car/door/+/state", "car/fuel/+/state", "car/gear/+/state"}},
      {"varying depth", {{"d/<serial>"}, {"d/<serial>/up"}, {"d/<serial>/port/1|2|3/rx"}},
       {"d/+", "d/+/port/+/rx", "d/+/up"}},
      {"a name among ids", {{"d/<number>/state"}, {"d/all/state"}, {"d/config"}},
       {"d/+/state", "d/config"}},
      {"a version as a prefix", {{"v1/things/<number>/attributes|telemetry"}},
       {"v1/things/+/attributes", "v1/things/+/telemetry"}},
      {"an id first, and an empty level", {{"<hex>//up"}, {"/x/<number>"}}, {"+//up", "/x/+"}},
  };
  // clang-format on
  for (const Fleet& fleet : fleets) {
    for (const std::size_t devices : {6, 100, 1'000'000}) {
      for (const unsigned seed : {1, 2}) {
        EXPECT_EQ(folded(sample_fleet(fleet.sources, devices, kMessages, seed)), fleet.filters)
            << fleet.name << ", with " << devices << " devices and seed " << seed;
      }
    }
  }
}

TEST(Discovery, TakesWordsForIdsWhenThereAreManyAlike) {
  const Fleet fleets[] = {
      {"last", {{"users/<word>"}}, {"users/+"}},
      {"first", {{"<word>/status"}, {"news/today"}}, {"+/status", "news/today"}},
      {"random keys", {{"carts/<key>/total"}}, {"carts/+/total"}},
      {"under an enum", {{"fleet/@east|north|west/<word>/state"}}, {"fleet/+/+/state"}},
  };
  for (const Fleet& fleet : fleets) {
    for (const std::size_t devices : {90, 1'000'000})
      EXPECT_EQ(folded(sample_fleet(fleet.sources, devices, kMessages)), fleet.filters)
          << fleet.name;
  }
}

TEST(Discovery, TakesWordsThatDivideTheDevicesForAVariable) {
  EXPECT_THAT(folded(sample_fleet({{"fleet/@east|north|west/<serial>"}}, 30, kMessages)),
              ElementsAre("fleet/+/+"));
}

TEST(Discovery, LeavesALevelThatDoesNotVaryButForAUuid) {
  EXPECT_THAT(folded(samples_of({"a/550e8400-e29b-41d4-a716-446655440000", "plant/pump1/flow"})),
              ElementsAre("a/+", "plant/pump1/flow"));
  EXPECT_THAT(folded({}), testing::IsEmpty());
}

TEST(Discovery, NamesVariablesAfterWhatItCanSee) {
  const std::pair<const char*, const char*> rows[] = {
      {"plant/<serial>/flow", "plant/{pumpId}/flow"},
      {"batteries/<hex>", "batteries/{batteryId}"},
      {"rooms/hall|loft|study/heat", "rooms/{room}/heat"},
      {"shop/order/paid/v1/nl|no/1|2/<uuid>", "shop/order/paid/v1/{level5}/{number}/{orderId}"},
      {"app/dev|prod|qa/log", "app/{environment}/log"},
      {"<hex>/<uuid>", "{id}/{id2}"}};
  for (const auto& [recipe, text] : rows)
    EXPECT_THAT(folded(sample_fleet({{recipe}}, 20, 100), &Discovered::text), ElementsAre(text));

  Samples samples = samples_of({"a/b/made/v1/nl/17", "a/b/made/v1/no/7"});
  samples[0].payload = R"({"n": 170, "home_country": "nl", "berth":17})";
  samples[1].payload = R"({"n": 17, "home_country": "no", "berth":7, "cut":"7)";
  EXPECT_THAT(folded(samples, &Discovered::text), ElementsAre("a/b/made/v1/{homeCountry}/{berth}"));
}

TEST(Discovery, EstimatesTheValuesThatItDidNotSee) {
  for (const unsigned seed : {1, 2, 3}) {
    const std::vector<Discovered> found =
        fold(sample_fleet({{"a/b/made/v1/x|y|z/<number>"}}, 10'000, 2000, seed));
    const std::vector<Variable>& variables = found.at(0).variables;
    EXPECT_EQ(variables.at(0).values, 3);
    EXPECT_LT(variables.at(1).values_seen, 2000);
    EXPECT_NEAR(static_cast<double>(variables[1].values), 10'000, 2500) << "seed " << seed;
    EXPECT_DOUBLE_EQ(found[0].rate, 1000);
  }
}

TEST(Discovery, PutsTheBusiestAndTheCommonestFirst) {
  Samples samples = samples_of({"a/1", "a/2", "a/3", "a/4", "a/5", "a/6", "b"});
  samples[5] = {.topic = "a/6", .rate = 9, .sightings = 90};
  samples[6].is_reference = true;
  const std::vector<Discovered> found = fold(samples);
  EXPECT_THAT(found.at(0).examples, ElementsAre("a/6", "a/1", "a/2", "a/3", "a/4"));
  EXPECT_THAT(found[0].variables.at(0).examples, ElementsAre("6", "1", "2", "3", "4"));
  EXPECT_FALSE(found[0].is_reference);
  EXPECT_TRUE(found.at(1).is_reference);
}

TEST(Discovery, CountsEverySampleOnceWhateverTheTopics) {
  const std::string any = "|a|b|c|made|v1|v2|1|2|x-1|x-2|x-3|{a}|\xFF";
  const Samples samples = sample_fleet(
      {{any}, {any + '/' + any}, {"a|b/c/" + any + '/' + any + '/' + any}, {std::string(255, '/')}},
      1, 1500);
  std::size_t topics = 0;
  std::string last_filter;
  for (const Discovered& found : fold(samples)) {
    EXPECT_TRUE(topics == 0 || found.filter > last_filter) << found.filter;
    for (const std::string& example : found.examples) EXPECT_TRUE(has_shape(example, found.text));
    topics += found.topics;
    last_filter = found.filter;
  }
  EXPECT_EQ(topics, samples.size());
}

TEST(Discovery, InfersOnlyWhatManyValuesHaveInCommon) {
  using Type = catalog::ValueSpace::Type;
  const std::string text = "a/{place}/{n}/{uuid}/{hex}/{name}";
  const std::string topic = "a/x|y/<number>/<uuid>/<hex>/<serial>";
  Samples samples = sample_fleet({{topic}, {"a/x/_null_/<uuid>/<hex>/b"}, {"a/b"}}, 50, 200);
  const Evidence evidence = weigh(text, samples);
  EXPECT_EQ(evidence.topics, samples.size() - 1);
  EXPECT_THAT(evidence.spaces,
              ElementsAre(testing::Key("hex"), testing::Key("n"), testing::Key("uuid")));
  EXPECT_EQ(evidence.spaces.at("n"),
            (catalog::ValueSpace{.type = Type::integer, .null = "_null_"}));
  Result<catalog::Template> compiled = catalog::Template::compile(text, evidence.spaces, 1);
  for (const catalog::SampledTopic& later : sample_fleet({{topic}}, 1000, 100, 2))
    EXPECT_TRUE(compiled->accepts(later.topic, 0)) << later.topic;
  EXPECT_THAT(weigh(text, sample_fleet({{topic}}, 15, 200)).spaces, testing::IsEmpty());
}

}  // namespace
}  // namespace switchyard::discovery
