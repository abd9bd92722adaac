#include "control/streams/expressions.h"

#include <fmt/core.h>

#include "matcher/relations.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostFilters = 256;
constexpr std::size_t kLongestSource = 4096;

const std::string& source_of(const Field& field) {
  const std::string& text = field.short_text();
  if (text.empty()) field.refuse("it is empty");
  if (text.size() > kLongestSource)
    field.refuse(fmt::format("it is longer than {} bytes", kLongestSource));
  return text;
}

template <typename T>
T or_blame(access::Parsed<T> parsed, const Field& field) {
  if (const auto* const error = std::get_if<access::RuleError>(&parsed))
    field.refuse(error->message, error->column);
  return std::get<T>(std::move(parsed));
}

void check_not_reserved(const Field& field, Bytes text, std::size_t column) {
  const Bytes level = text.substr(0, text.find('/'));
  if (level == "$SYS" || level == "$sub" || level == "$share")
    field.refuse(fmt::format("the topics under {} are the broker's own", level), column);
}

}  // namespace

stream::TopicSet read_topics(const Field& list) {
  constexpr Bytes kSmart = "$smart/";
  stream::TopicSet topics;
  for (const Field& item : list.items(kMostFilters)) {
    const Bytes whole = source_of(item);
    const std::size_t skipped = whole.starts_with(kSmart) ? kSmart.size() : 0;
    const std::size_t keys_before = topics.keys().size();
    if (const auto error = topics.add(whole.substr(skipped)))
      item.refuse(error->message, skipped + error->column);
    item.check_spaces(skipped);
    if (topics.keys().size() == keys_before) continue;
    // The key has no escapes, which could disguise a level.
    const matcher::Key key{topics.keys().back()};
    check_not_reserved(item, key.bytes, skipped + 1);
    if (!matcher::overlaps(key, key)) item.refuse("it can match no topic");
  }
  return topics;
}

stream::TopicSet read_stream_topics(const Field& list) {
  stream::TopicSet topics = read_topics(list);
  if (topics.keys().empty())
    list.refuse("it needs a filter that is not an exception; leave it out for the stream's name");
  return topics;
}

access::Template read_key(const Field& field) {
  return or_blame(access::Template::parse(source_of(field), access::Scope::message), field);
}

access::Template read_dead_letter_topic(const Field& field) {
  access::Template topic = read_key(field);
  const Bytes text = field.text();
  check_not_reserved(field, text, 1);
  for (std::size_t at = 0; at < text.size();) {
    if (text.substr(at).starts_with("${")) {
      or_blame(access::Expression::parse(text, at, access::Scope::message), field);
    } else if (const char byte = text[at++]; byte == '+' || byte == '#') {
      field.refuse("a topic holds no wildcard", at);
    }
  }
  return topic;
}

stream::AttributeFilter read_attribute_filter(const Field& field) {
  return or_blame(stream::AttributeFilter::parse(source_of(field)), field);
}

}  // namespace switchyard
