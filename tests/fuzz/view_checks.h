// What must hold for any view and any message.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>

#include "dataplane/base/assert.h"
#include "dataplane/json/json.h"
#include "dataplane/mqtt/text.h"
#include "dataplane/views/mapper.h"

#include "matcher/scan.h"
#include "tests/support/renamed.h"

namespace switchyard::testing {

// Removes from `input` all up to its first `end`.
inline Bytes take_field(Bytes& input, char end) {
  const Bytes field = input.substr(0, input.find(end));
  input.remove_prefix(std::min(input.size(), field.size() + 1));
  return field;
}

// A second opinion on a text: whether it is JSON, and how deep.
struct JsonOpinion : nlohmann::json::json_sax_t {
  explicit JsonOpinion(Bytes text) {
    // nlohmann passes a byte order mark, and stops at a NUL.
    is_json = !text.starts_with('\xEF') && text.find('\0') == Bytes::npos &&
              nlohmann::json::sax_parse(text, this);
  }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }
  bool start_array(std::size_t) override { return deepest = std::max(deepest, ++depth), true; }
  bool start_object(std::size_t size) override { return start_array(size); }
  bool end_array() override { return --depth, true; }
  bool end_object() override { return end_array(); }
  bool parse_error(std::size_t, const std::string&,
                   const nlohmann::json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    is_unsure = error.id == kNumberOverflow;
    return false;
  }

  bool fits() const { return is_json && deepest <= json::kDeepestJson; }

  bool is_json = false;
  bool is_unsure = false;
  std::size_t depth = 0;
  std::size_t deepest = 0;
};

struct ViewTrial {
  Bytes within;
  Bytes payload;
  Bytes retained;  // Of every topic. Empty for none.
  Bytes topic;
  views::Bounds bounds;
};

inline void check_view_output(const views::View& view, const ViewTrial& trial, Bytes topic,
                              Bytes payload) {
  SWITCHYARD_ASSERT(!mqtt::check_topic(topic, trial.bounds.topic_levels));
  SWITCHYARD_ASSERT(topic.size() <= views::kLongestTopic && !topic.starts_with('$'));
  matcher::Filter within;
  if (!within.parse(trial.within, matcher::Dialect::smart))
    SWITCHYARD_ASSERT(matcher::matches(within.key(), topic));
  SWITCHYARD_ASSERT(payload.size() <= trial.bounds.payload_bytes);
  if (view.reads_payload()) {
    const JsonOpinion opinion(payload);
    SWITCHYARD_ASSERT(opinion.fits() || opinion.is_unsure);
  } else {
    SWITCHYARD_ASSERT(payload == trial.payload);
  }
}

inline void check_view(const views::View& view, const ViewTrial& trial) {
  using Step = views::Mapper::Step;
  using views::Skip;
  static views::Mapper mapper;
  const JsonOpinion source(trial.payload);
  std::set<std::string> topics;
  bool has_looked_up = false;
  mapper.load(trial.topic, trial.payload);
  mapper.begin(view, trial.bounds);
  for (Step step = mapper.next(); step != Step::done; step = mapper.next()) {
    if (step == Step::lookup) {
      SWITCHYARD_ASSERT(!mqtt::check_topic(mapper.topic(), trial.bounds.topic_levels));
      mapper.answer(trial.retained.empty() ? std::nullopt : std::optional(trial.retained));
      has_looked_up = true;
    } else if (step == Step::output) {
      SWITCHYARD_ASSERT(source.fits() || source.is_unsure || !view.reads_payload());
      SWITCHYARD_ASSERT(topics.emplace(mapper.topic()).second);
      check_view_output(view, trial, mapper.topic(), mapper.payload());
    } else if (step == Step::skipped && mapper.skip() == Skip::not_json) {
      SWITCHYARD_ASSERT(!source.is_json || (has_looked_up && !JsonOpinion(trial.retained).is_json));
    }
  }
  mapper.trim();
  if (view.reads_payload() || mqtt::check_topic(trial.topic, SIZE_MAX) ||
      trial.payload.size() > trial.bounds.payload_bytes)
    return;
  views::Renamer renamer;
  renamer.begin(view, 0, trial.bounds.topic_levels);
  if (!renamer.rename(trial.topic)) return;

  SWITCHYARD_ASSERT(view.selects(trial.topic) && topics.contains(renamed(renamer, trial.topic)));
}

}  // namespace switchyard::testing
