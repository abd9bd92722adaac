#include "dataplane/mqtt/text.h"

#include <algorithm>

#include "dataplane/base/utf8.h"

namespace switchyard::mqtt {

bool is_valid_text(Bytes text) {
  std::size_t at = 0;
  // Words of ASCII without a NUL pass whole.
  for (constexpr std::uint64_t kOnes = 0x0101'0101'0101'0101; at + sizeof kOnes <= text.size();
       at += sizeof kOnes) {
    const auto word = load<std::uint64_t>(text.data() + at);
    if (((word | (word - kOnes)) & kOnes << 7) != 0) break;
  }
  while (at < text.size() && static_cast<signed char>(text[at]) > 0) ++at;
  return at == text.size() || (text.find('\0', at) == Bytes::npos && is_utf8(text.substr(at)));
}

Fault check_topic(Bytes topic, std::size_t max_levels) {
  if (topic.empty()) return protocol_error("the topic is empty");
  if (!is_valid_text(topic)) return malformed("the topic is not valid UTF-8, or holds a NUL");
  // MQTT-3.3.2-2
  if (topic.find('+') != Bytes::npos || topic.find('#') != Bytes::npos) {
    return {Reason::topic_name_invalid, "the topic holds a wildcard"};
  }
  if (static_cast<std::size_t>(std::count(topic.begin(), topic.end(), '/')) >= max_levels) {
    return {Reason::topic_name_invalid, "the topic has too many levels"};
  }
  return {};
}

bool misplaces_wildcard(Bytes filter) {
  for (std::size_t at = 0; (at = filter.find_first_of("+#", at)) != Bytes::npos; ++at) {
    const bool starts_level = at == 0 || filter[at - 1] == '/';
    const bool is_last = at + 1 == filter.size();
    if (!starts_level || !(is_last || (filter[at] == '+' && filter[at + 1] == '/'))) return true;
  }
  return false;
}

}  // namespace switchyard::mqtt
