// Finding events by the words in them. Any thread.
#pragma once

#include "control/catalog/documents.h"

namespace switchyard {

// The name, template, description and owner, the levels' values and the schema's field names.
std::string words_of(const EventDefinition& event, const Json& schema);

class EventSearch {
 public:
  static constexpr std::size_t kMostTerms = 16;

  // Spaces part the terms. Throws a Refusal when there are too many.
  explicit EventSearch(Bytes query);

  // Whether each term is somewhere in its words. A to Z match a to z.
  bool finds(const EventDefinition& event) const;

 private:
  std::vector<std::string> terms_;
};

}  // namespace switchyard
