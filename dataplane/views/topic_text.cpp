#include "dataplane/views/topic_text.h"

#include <charconv>

#include "dataplane/views/json.h"

namespace switchyard::views {

void TopicText::append(Bytes text, const std::optional<std::string>& separator) {
  while (separator && size_ <= kLongestTopic) {
    const std::size_t slash = text.find('/');
    if (slash == Bytes::npos) break;
    append(text.substr(0, slash));
    append(*separator);
    text.remove_prefix(slash + 1);
  }
  append(text);
}

void TopicText::append_number(std::size_t number) {
  char digits[20];
  append({digits, std::to_chars(digits, std::end(digits), number).ptr});
}

bool TopicText::is_valid(std::size_t most_levels) {
  using Block = signed char __attribute__((vector_size(kBlock)));
  if (size_ == 0 || size_ > kLongestTopic) return false;
  std::memset(bytes_.get() + size_, 'a', kBlock);
  Block forbidden{};
  Block all{};
  for (std::size_t at = 0; at < size_; at += kBlock) {
    const auto block = load<Block>(bytes_.get() + at);
    forbidden |= (block == '+') | (block == '#') | (block == 0);
    all |= block;
  }
  const auto any_of = [](Block flags) {
    const char* bytes = bytes_of(flags).data();
    return (load<std::uint64_t>(bytes) | load<std::uint64_t>(bytes + kBlock / 2)) != 0;
  };
  if (any_of(forbidden) || (any_of(all < 0) && !is_utf8(text()))) return false;
  return size_ < most_levels ||
         static_cast<std::size_t>(std::ranges::count(text(), '/')) < most_levels;
}

}  // namespace switchyard::views
