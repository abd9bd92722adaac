#include "control/catalog/search.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/text.h"

namespace switchyard {
namespace {

void add_word(std::string& words, Bytes word) { words += lower_case(word) + ' '; }

void add_field_names(std::string& words, const Json& schema) {
  if (const auto* const items = schema.as<Json::Array>()) {
    for (const Json& item : *items) add_field_names(words, item);
  }
  const auto* const keywords = schema.as<Json::Object>();
  if (keywords == nullptr) return;
  for (const auto& [keyword, value] : *keywords) {
    if (keyword == "properties" && value.as<Json::Object>() != nullptr) {
      for (const Json::Member& field : *value.as<Json::Object>()) {
        add_word(words, field.name);
        add_field_names(words, field.value);
      }
    } else if (keyword == "required" && value.as<Json::Array>() != nullptr) {
      for (const Json& name : *value.as<Json::Array>()) {
        if (const auto* const text = name.as<std::string>()) add_word(words, *text);
      }
    } else {
      add_field_names(words, value);
    }
  }
}

}  // namespace

std::string words_of(const EventDefinition& event, const Json& schema) {
  std::string words;
  for (const auto* text : {&event.name, &event.topic().text(), &event.description, &event.owner})
    add_word(words, *text);
  for (const auto& level : event.levels) {
    for (const std::string& value : level.second.values) add_word(words, value);
    if (level.second.null) add_word(words, *level.second.null);
  }
  add_field_names(words, schema);
  return words;
}

EventSearch::EventSearch(Bytes query) : terms_(split(lower_case(query), ' ')) {
  std::erase(terms_, "");
  if (terms_.size() > kMostTerms)
    throw Refusal(Status::invalid, fmt::format("it has over {} words", kMostTerms), "q");
}

bool EventSearch::finds(const EventDefinition& event) const {
  return std::all_of(terms_.begin(), terms_.end(), [&](const std::string& term) {
    return event.words.find(term) != std::string::npos;
  });
}

}  // namespace switchyard
