// The whole topic that a renamer has given.
#pragma once

#include "dataplane/views/renamer.h"

namespace switchyard::testing {

inline std::string renamed(const views::Renamer& renamer, Bytes source) {
  std::string topic(renamer.size(), '?');
  topic.resize(renamer.put_head(topic.data()) - topic.data());
  return topic.append(source.substr(source.size() - (renamer.size() - topic.size())));
}

}  // namespace switchyard::testing
