#include "dataplane/views/pointer.h"

#include <charconv>

namespace switchyard::views {
namespace {

std::optional<std::size_t> array_index(Bytes key) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(key.begin(), key.end(), index);
  if (error != std::errc() || end != key.end() || (key.size() > 1 && key[0] == '0')) return {};
  return index;
}

}  // namespace

std::optional<Pointer::Mistake> Pointer::parse(Bytes text) {
  if (!text.empty() && text[0] != '/') return Mistake{0, "a JSON pointer, which starts with '/'"};
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/') {
      parts.emplace_back();
    } else if (text[at] != '~') {
      parts.back().key += text[at];
    } else if (++at < text.size() && (text[at] == '0' || text[at] == '1')) {
      parts.back().key += text[at] == '0' ? '~' : '/';
    } else {
      return Mistake{at, "0 or 1 after '~' in a JSON pointer"};
    }
  }
  for (Part& part : parts) {
    part.quoted_key = json_string(part.key);
    part.index = array_index(part.key);
  }
  return {};
}

}  // namespace switchyard::views
