// Compiles a view and runs the mapper to its end, with each step as a line of text.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "dataplane/views/mapper.h"

namespace switchyard::testing {

using RetainedValues = std::map<std::string, std::string>;
// "TOPIC = PAYLOAD", or the name of a skip.
using ViewSteps = std::vector<std::string>;

inline std::shared_ptr<const views::View> compiled_view(Bytes spec, Bytes within = {},
                                                        std::size_t readers = 1) {
  views::View::Compiled compiled = views::View::compile(spec, within, readers);
  if (const auto* error = std::get_if<views::SpecError>(&compiled))
    throw std::invalid_argument(std::string(spec) + ": " + std::to_string(error->column) + ": " +
                                error->message);
  return std::get<0>(compiled);
}

// Of the message that is loaded.
inline ViewSteps steps_of(views::Mapper& mapper, const views::View& view,
                          const RetainedValues& retained = {}, views::Bounds bounds = {}) {
  using Step = views::Mapper::Step;
  ViewSteps steps;
  mapper.begin(view, bounds);
  for (Step step; (step = mapper.next()) != Step::done;) {
    if (step == Step::output) steps.emplace_back(mapper.topic()).append(" = ") += mapper.payload();
    if (step == Step::skipped) steps.emplace_back(name_of(mapper.skip()));
    if (step == Step::lookup) {
      const auto found = retained.find(std::string(mapper.topic()));
      mapper.answer(found == retained.end() ? std::nullopt : std::optional<Bytes>(found->second));
    }
  }
  return steps;
}

// The message is on the topic s/t/u.
inline ViewSteps steps_of(const std::string& after_to, const std::string& payload,
                          const RetainedValues& retained = {}, views::Bounds bounds = {}) {
  views::Mapper mapper;
  mapper.load("s/t/u", payload);
  return steps_of(mapper, *compiled_view("map s/t/u to " + after_to), retained, bounds);
}

inline std::string repeated(const std::string& text, std::size_t times, Bytes between = {}) {
  std::string all;
  for (std::size_t count = 0; count < times; ++count) all.append(count == 0 ? "" : between) += text;
  return all;
}

inline std::string nested_arrays(std::size_t depth) {
  return std::string(depth, '[') + std::string(depth, ']');
}

}  // namespace switchyard::testing
